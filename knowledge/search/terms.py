"""Splitting text into the terms that both database engines index.

The default model reads no Chinese, so without these a question about 老婆 would miss a fact about 妻子.

The engines' own tokenisers differ from each other and neither splits Chinese, so they only ever see these
terms. No term holds a space, a quote or a backslash.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import Stemmer

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and any anything are aren't as at be because been before
    being below between both but by can can't cannot could couldn't did didn't do does doesn't doing don't
    done down during each ever for from had hadn't has hasn't have haven't having he her here hers herself him
    himself his how i if in into is isn't it its itself just me might mine more most much must my myself no
    nor not of off on once only or other our ours ourselves out over own please shall she should shouldn't so
    some something such than that the their theirs them themselves then there these they this those through to
    too under until up us very was wasn't we were weren't what when where which while who whom whose why will
    with won't would wouldn't you your yours yourself yourselves
    """.split()  # noqa: SIM905
)

# Questions use a verb's base form ("what did I buy?") and answers its past ("I bought"), which a stemmer
# cannot connect. Forms that are common words in their own right (left, rose, bit) are not listed.
_IRREGULAR = """
    become:became begin:began,begun bite:bitten blow:blew,blown break:broke,broken bring:brought build:built
    buy:bought catch:caught child:children choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn
    drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought
    find:found fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen get:got,gotten
    give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept
    know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met mouse:mice
    pay:paid person:people ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold send:sent
    shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen swim:swam,swum take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    tooth:teeth understand:understood wake:woke,woken wear:wore,worn wife:wives win:won woman:women
    write:wrote,written
"""
_BASE_FORMS = {
    form: base
    for base, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

# What people ask about themselves, and the words in which they told it. A small model misses these:
# it finds "Where do I live?" and "I moved to Lisbon" unrelated.
_RELATED = """
    live:move,relocate,reside,settle address:live,move work:job,employ,employer,join,hire
    job:work,career,profession,hire employer:work,join,hire name:call birthday:born age:old,born
    wife:spouse,marry husband:spouse,marry spouse:wife,husband,marry partner:wife,husband,girlfriend,boyfriend
    mother:mom,mum mom:mother,mum mum:mother,mom father:dad dad:father parent:mother,father,mom,mum,dad
    child:kid,son,daughter kid:child,son,daughter sibling:brother,sister boss:manager manager:boss
    allergy:allergic allergic:allergy favourite:favorite favorite:favourite pet:dog,cat,puppy,kitten
    travel:trip,visit,fly trip:travel,visit,fly
"""


@lru_cache(maxsize=30_000)
def stem(word: str) -> str:
    # A stemmer keeps the word in hand as its state, so threads cannot share one.
    return str(Stemmer.Stemmer("english", 0).stemWord(_BASE_FORMS.get(word, word)))


# For a word's stem: itself, and the stems that may stand for it.
RELATED_STEMS = {
    stem(word): [stem(one) for one in (word, *others.split(","))]
    for word, others in (entry.split(":") for entry in _RELATED.split())
}


QUESTION_WORDS = re.compile(
    "什么时候|什么时间|为什么|怎么样|是不是|有没有|告诉我|还记得|什么|怎么|怎样|如何|哪[里儿个些一种位]?|多少|多久"
    "|请问|我们|你们|他们|应该|可以|现在|目前|平时|平常|通常|一般|一下|来着|[吗呢吧啊呀谁啥]"
)
PARTICLES = frozenset("的了是在我你他她它有和与也都就还要把被给着过个这那么们得地之很会去来几")

# Any word of a group finds the others. After a colon, the word before it finds these, but not the reverse.
# Chinese words that are looked for have at most two characters, as the index's terms do.
_RELATED_CHINESE = """
    妻子,老婆,太太,媳妇,夫人,爱人 丈夫,老公,先生,爱人 配偶:妻子,老婆,太太,丈夫,老公 对象:男友,女友
    男朋友:男友 女朋友:女友 爸爸,父亲,老爸,我爸 妈妈,母亲,老妈,我妈 父母,爸妈 父母:爸,妈,父亲,母亲
    爷爷,祖父 奶奶,祖母 外婆,姥姥 外公,姥爷 女儿,闺女 孩子,小孩,娃,宝宝 孩子:儿子,女儿
    兄弟:哥哥,弟弟 姐妹:姐姐,妹妹 家人:爸,妈,父亲,母亲,妻子,丈夫,儿子,女儿 朋友,好友,闺蜜,发小,哥们
    上司,领导,老板,主管,经理,上级 同事,搭档 老师,导师,教练 医生,大夫 客户,甲方
    工作,上班,任职,就职,职业,供职,办公 职业:师,员,经理 公司,单位,企业 工资,薪水,薪资,收入,月薪,年薪
    辞职,离职,跳槽 升职,晋升 会议,开会,例会,周会 假期,休假,年假,请假,放假 截止,期限,到期,过期
    上线,发布,发版,部署 故障,事故,宕机,报错 代码,编程,程序,开发 电脑,笔记,主机 手机,电话,号码 邮箱,邮件
    住,住址,地址,搬到,定居 老家,家乡,故乡,籍贯,出生 房子,公寓,住房 房租,租金 房贷,月供,按揭
    名字,姓名,名叫,叫 年龄,年纪,多大,岁 生日,出生,生于 身高,多高 体重,多重,公斤 结婚,婚礼,领证
    大学,本科,母校,毕业 专业,主修 学校,上学,读书,就读 学习,自学,在学 语言,外语 外语:英语,日语,法语,德语,韩语
    喜欢,喜爱,最爱,偏爱,偏好,爱吃,爱喝 讨厌,不喜,不爱,反感,受不 害怕,恐惧,怕,恐高 爱好,兴趣,业余
    擅长,拿手,精通 打算,计划,准备,安排 想要,愿望,心愿,希望,梦想 目标,计划 习惯:每天,每周,总是,经常
    过敏,皮疹 忌口:过敏,不吃,不能,素食 生病,疾病,患有,确诊,毛病 健康:病,体检,血压,过敏 药,服用 手术,开刀
    体检,检查 视力,近视,眼镜,眼睛 牙医,牙齿,牙科 睡觉,入睡,睡眠,失眠 起床,醒 减肥,减重,瘦 抽烟,吸烟,戒烟
    运动,锻炼,健身 运动:跑步,游泳,球,瑜伽,骑行,爬山 乐器:琴,吉他,二胡,笛,鼓,古筝,琵琶
    音乐,歌,乐队 电影,影片,导演 书,小说,阅读,在读,读完 电视,剧,追剧 游戏,玩 摄影,拍照,相机
    宠物:猫,狗,犬,兔,鹦鹉,仓鼠,乌龟,养了 狗,犬 植物:花,绿萝,多肉,种了 颜色:色
    早餐,早饭 午餐,午饭,中饭 晚餐,晚饭 餐厅,饭店,餐馆,馆子 做饭,做菜,下厨,烹饪 食物:吃 饮料:喝,茶,咖啡
    水果:果,瓜,莓,桃,橙,梨,蕉 口味:辣,甜,酸,咸,清淡 吃素,素食 酒,喝酒
    旅行,旅游,出行,出游,度假,游玩 飞机,航班,机票 火车,高铁,动车 酒店,宾馆,民宿,住宿 汽车,车,座驾
    通勤:上班,地铁,公交,骑车,开车 停车,车位 驾照,驾驶 过年,春节,除夕 周末:周六,周日 星期,周,礼拜
    买,购买,入手,购入 钱,元,费用,价格 欠,借 存款,积蓄,储蓄,存了 投资,理财,基金,股票 保险,保单,投保
    礼物,送 尺码,码,尺寸 衣服,衬衫,外套,穿 修理,维修,坏了 打扫,保洁,清洁,家务
    公公,婆婆,岳父,岳母,丈人,公婆 舅舅,舅妈 姑姑,姑妈 叔叔,伯伯,大伯 阿姨,姨妈,小姨 侄子,侄女,外甥
    亲戚:舅,姑,叔,伯,姨,表,堂,侄,外甥 长辈:爷爷,奶奶,外婆,外公,父亲,母亲 老人:爷爷,奶奶,外婆,外公
    同学,同窗,校友 室友,舍友,合租 邻居,隔壁,对门,楼上,楼下 下属,手下,组员 保姆,阿姨,钟点,月嫂,家政
    认识,相识,结识,相遇,介绍 恋爱,交往,约会 分手,离婚 怀孕,预产,产检 去世,过世,离世,走了 退休,养老
    小名,昵称,外号,绰号,乳名 生肖,属相,属 星座:座 性格,脾气,内向,外向 信仰,宗教,信佛 学历:本科,硕士,博士,大专
    硕士,研究,读研 考试,备考,考证,报考 证书,资格,认证,考过 成绩,分数,考了 课程,课,培训,网课 留学,出国,海外
    幼儿园:幼儿,小班,中班,大班 年级:小学,初中,高中 辅导班:补习,培训,课 兴趣班:课,学
    职位,岗位,职务,担任,头衔 团队,小组,部门 负责,主管,分管,牵头 奖金,年终,分红 加班,下班 远程,居家,在家
    出差,差旅 面试,招聘,应聘 合同,协议,签约 汇报,报告,述职,周报 绩效,考核,考评 副业,兼职 创业,开店,生意
    以前,之前,曾经,从前,过去 小时候:童年,小学,儿时,从小 将来,以后,未来,打算 早上,早晨,清晨,上午 晚上,夜里,睡前
    数据库:sql,mysql,redis,库 编辑器:vim,emacs,code,ide 编程语言:python,java,go,rust,c++,语言
    操作系统:系统,linux,windows,macos,ubuntu 服务器:主机,集群,云 软件,应用,工具,app 备份,存档,同步
    密码,口令 账号,账户 网络,宽带,路由,wifi 耳机,音箱 平板,ipad 显示器:屏,显示 手表,腕表,手环
    牌子,品牌 型号:款 家电:冰箱,空调,洗衣,电视,烤箱 家具:沙发,床,桌,椅,柜 装修,翻新 搬家,搬到,搬进
    面积,平米,平方 楼层:楼,层 小区,社区 物业,水电,电费,水费,燃气 放在,存放,收在,藏在 丢,遗失,弄丢
    证件:护照,身份,驾照,签证 快递,包裹,收货,驿站 会员,订阅,续费,年卡 贷款,房贷,车贷,还款,月供
    银行:卡 开销,花费,支出,消费,花了 预算,限额 捐款,捐,公益,慈善 志愿,义工,公益 购物,网购,超市,买菜
    不舒服:疼,痛,晕,病,炎,酸 疼,痛 受伤,伤,骨折,扭,摔 身体:病,体检,血压,血糖,疼,痛,炎 慢性病:血压,糖尿,哮喘,炎
    肠胃,胃,肚子,腹泻,消化 牙,齿 腿:膝,脚,踝 腰,背,颈椎 皮肤:疹,痘,癣 心脏,心率,冠心 鼻子,鼻炎 感冒,发烧,咳嗽
    看病,就医,医院,门诊,复查,复诊 疫苗,接种,打针 保健品:维生,鱼油,钙,补 心情,情绪,焦虑,抑郁,压力
    放松,解压,减压,冥想 作息:起床,睡 午休,午睡 理发,剪发,头发,发型 鞋,靴 穿着,穿,衣 戴,佩戴
    饮食:吃,喝,餐 爱吃:喜欢,最爱,吃 不能吃:过敏,不吃,忌,不耐 菜,菜肴 海鲜:虾,蟹,鱼,贝,蚝 肉:牛,羊,猪,鸡,鸭
    蔬菜:菜,瓜,茄,椒,萝卜 主食:米饭,面,馒头,粥,饺 甜点,甜品,甜食,蛋糕 零食:薯片,坚果,饼干,巧克,糖
    坚果:花生,核桃,杏仁,腰果 牛奶,奶,乳糖 咖啡,拿铁,美式 茶,龙井,普洱,乌龙 酒量:酒,杯,醉 外卖,点餐 夜宵,宵夜
    体育:球,跑,游泳,赛 球队:队,球迷 支持,球迷,粉丝 比赛,赛,马拉 跑步,慢跑,晨跑,夜跑,跑 爬山,登山,徒步
    户外:露营,徒步,爬山,钓鱼,骑行 骑车,骑行,单车,自行 跳舞,舞 画画,绘画,水彩,素描,油画 书法,练字,毛笔 下棋,棋
    唱歌,合唱,唱 歌手,歌,演唱 作家,作者,小说 演员,明星,偶像 节目,综艺,播客 动漫,动画,漫画 收藏,收集,集邮
    演出,话剧,演唱,音乐 展览,博物,美术 消遣:爱好,业余,周末,喜欢 动物:猫,狗,兔,鸟,鱼,蛇,虫 养,饲养
    国家:国,日本,欧洲 国外,出国,海外,境外 蜜月,新婚 座位,靠窗,过道 交通:地铁,公交,开车,骑,打车,高铁
    打车,出租,网约 车牌,牌照 保养,维护,年检 加油,充电 晕车,晕船,晕机 行李,箱子
    节日:春节,中秋,国庆,端午,元旦,圣诞 纪念日:纪念,周年 聚会,聚餐,饭局 季节:春,夏,秋,冬 天气:雨,雪,晴,冷,热
    联系,联络,电话,微信,视频 提醒,通知,记得 回复,回答,答复 风格,方式,语气 称呼:叫 原因,因为,由于
    担心,担忧,发愁,烦恼,焦虑 后悔,遗憾 骄傲,自豪,得意 获奖,奖,冠军,荣誉 频率:每,次
"""


def _read_related() -> dict[str, list[str]]:
    related: dict[str, list[str]] = {}
    for entry in _RELATED_CHINESE.split():
        head, _, tail = entry.rpartition(":")
        words = [stem(word) if word.isascii() else word for word in tail.split(",")]
        for word in [head] if head else words:
            related.setdefault(word, [word[-2:]]).extend(words)
    return {word: list(dict.fromkeys(words)) for word, words in related.items()}


_GROUPS = _read_related()
_KNOWN_WORD = re.compile("|".join(sorted(_GROUPS, key=len, reverse=True)))


def related_words(text: str) -> list[list[str]]:
    """For each everyday word in the text: itself, and the words that may stand for it."""
    return [_GROUPS[word] for word in dict.fromkeys(_KNOWN_WORD.findall(text))]


EITHER = "|"  # joins the terms of which any one will do, in a question
MAX_WORD_LENGTH = 64
MAX_INDEXED_LENGTH = 200_000  # keeps a record within the megabyte that a tsvector can hold

# Han, kana, Hangul and Thai: scripts in which spaces, if there are any, do not mark off the words.
_UNSPACED = (
    "\u0e01-\u0e4e\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
# Vowel signs of Indic scripts are part of a word, though `\w` does not match them.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+(?:'{_LETTER}+)*(?:(?:\+\+|#)(?!\w))?)")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"’": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_CODE = re.compile(r"\b[A-Z]{1,10}-[0-9]")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")


def fold(text: str) -> str:
    """Drop the differences that people do not type: case, accents and character width."""
    if text.isascii():
        return text.lower()
    unaccented = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", unaccented).translate(_PLAIN_LETTERS)


def index_terms(text: str) -> list[str]:
    """Every term of a record, in order and with repeats."""
    terms: list[str] = []
    for run, word in _PIECE.findall(fold(text)):
        terms.extend(_characters_and_pairs(run) if run else [_word_term(word)])
    return terms


def distinct_terms(text: str) -> list[str]:
    """What the index holds of a record."""
    return " ".join(dict.fromkeys(index_terms(text)))[:MAX_INDEXED_LENGTH].split()


def query_terms(text: str) -> list[str]:
    """The distinct terms that say what a question is about; all of them if it has only stop words."""
    terms: list[str] = []
    for run, word in _PIECE.findall(QUESTION_WORDS.sub(" ", fold(text))):
        if run:
            terms.extend(term for term in _characters_and_pairs(run) if not set(term) <= PARTICLES)
            terms.extend(EITHER.join(words) for words in related_words(run))
        elif _CLITIC.sub("", word) not in STOP_WORDS:
            terms.append(term := _word_term(word))
            if related := RELATED_STEMS.get(term):
                terms.append(EITHER.join(related))
    return list(dict.fromkeys(terms or index_terms(text)))


def count_words(text: str) -> int:
    """Less the stop words. Two characters of an unspaced script count as one."""
    pieces = _PIECE.findall(QUESTION_WORDS.sub(" ", fold(text)))
    characters = sum(character not in PARTICLES for run, _ in pieces for character in run)
    return characters // 2 + sum(_CLITIC.sub("", word) not in STOP_WORDS for _, word in pieces if word)


def words_behind(terms: list[str], text: str) -> list[str]:
    """The words of `text` that gave these terms. Pieces of unspaced text may be no words, so are left out."""
    words = (word for _, word in _PIECE.findall(fold(text)) if word and _word_term(word) in terms)
    bare = (_CLITIC.sub("", word) for word in words)
    return list(dict.fromkeys(word for word in bare if word not in STOP_WORDS))


def without_terms(text: str, terms: list[str]) -> str:
    """`text` less its capitalised words that give these terms, unless nothing of substance would be left."""
    unwanted = set(terms)
    kept = " ".join(
        word
        for word in text.split()
        if not (any(capitalised_terms(word)) and set(index_terms(word)) <= unwanted)
    )
    return kept if any(word and word not in STOP_WORDS for _, word in _PIECE.findall(fold(kept))) else text


def capitalised_terms(text: str) -> Iterator[str]:
    """The terms of the words that may be names. The letters of a code, such as INV-204, are none."""
    for match in _PIECE.finditer(_CODE.sub(" ", text)):
        if (word := match[2]) and word[0].isupper() and _CLITIC.sub("", fold(word)) not in STOP_WORDS:
            yield _word_term(fold(word))


def is_unspaced(term: str) -> bool:
    return bool(_UNSPACED_CHARACTER.match(term))


def is_mostly_latin(text: str) -> bool:
    """Whether an English model can read the text. A Han character counts for as much as three letters."""
    if text.isascii():
        return True
    letters = [character for character in fold(text) if character.isalpha()]
    latin = sum(character.isascii() for character in letters)
    return latin >= 3 * (len(letters) - latin)


def _word_term(word: str) -> str:
    word = _CLITIC.sub("", word).replace("'", "")[:MAX_WORD_LENGTH]
    return stem(word) if word.isascii() and word.isalpha() else word


def _characters_and_pairs(run: str) -> list[str]:
    """A word of any length is found by its characters and their overlapping pairs, with no dictionary."""
    return [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
