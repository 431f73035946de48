"""What search knows about Chinese: words that carry no subject, and everyday words that go together.

The default model reads no Chinese, so without these a question about 老婆 would miss a fact about 妻子.
"""

import re

QUESTION_WORDS = re.compile(
    "什么时候|什么时间|为什么|怎么样|是不是|有没有|告诉我|还记得|什么|怎么|怎样|如何|哪[里儿个些一种位]?|多少|多久"
    "|请问|我们|你们|他们|应该|可以|现在|目前|平时|平常|通常|一般|一下|来着|[吗呢吧啊呀谁啥]"
)
PARTICLES = frozenset("的了是在我你他她它有和与也都就还要把被给着过个这那么们得地之很会去来几")

# Any word of a group finds the others. After a colon, the word before it finds these, but not the reverse.
# Words that are looked for have at most two characters, as the index's terms do.
_RELATED = """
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
"""


def _read_related() -> dict[str, list[str]]:
    related: dict[str, list[str]] = {}
    for entry in _RELATED.split():
        head, _, tail = entry.rpartition(":")
        words = tail.split(",")
        for word in [head] if head else words:
            related.setdefault(word, [word[-2:]]).extend(words)
    return {word: list(dict.fromkeys(words)) for word, words in related.items()}


_GROUPS = _read_related()
_KNOWN_WORD = re.compile("|".join(sorted(_GROUPS, key=len, reverse=True)))


def related_words(text: str) -> list[list[str]]:
    """For each everyday word in the text: itself, and the words that may stand for it."""
    return [_GROUPS[word] for word in dict.fromkeys(_KNOWN_WORD.findall(text))]
