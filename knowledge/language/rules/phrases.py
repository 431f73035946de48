"""English and Chinese wordings, by the plain words that they come to. English ones match in any inflection.

`@now` marks a change, `@also` an addition, `@new` what may be either, `@maybe` what is not asserted, `@past`
what is over, `@brief` what will soon be, and `@vague` a wording with a second sense. `a=b` is a state that
excludes the other states of `a`.
"""

from knowledge.language.dates import WEEKDAY
from knowledge.language.rules.vocabulary import CHINESE_RELATIONS, SINGULAR

ENGLISH = {
    "": (
        "a|an|the|please|really|very|quite|just|still|actually|definitely|do|always|absolutely|truly|his|her"
        "|their|its|some|any|these|those|of course|remember that|note that|fyi|btw|by the way|o'clock|where"
        "|already|both|fully|completely"
    ),
    "self": "i|me|user|myself|we|us",
    "self 's": "my|our",
    "not": "never|no|neither",
    "not @now": "no longer|not anymore|no more",
    "@now": (
        "now|anymore|any more|any longer|nowadays|these days|from now on|going forward|as of now|as of today"
        "|again|after all|recently|lately|actually no|correction|it turns out|turns out|instead|finally"
        "|officially|effective immediately"
    ),
    "@new": "new",
    "@also": (
        "also|too|as well|another|additionally|in addition|on the side|second|sometimes|occasionally|besides"
        "|extra|additional|on top of"
    ),
    "@maybe": (
        "might|maybe|perhaps|could|would|should|will|if|whether|probably|possibly|think|consider|hope|wish"
        "|plan to|plan on|want to|going to|about to|intend|dream|wonder|almost|nearly|claim|say|suggest"
        "|pretend|someday|?"
    ),
    "@past": (
        "used to|formerly|previously|once|as a child|as a kid|back then|growing up|originally|at the time"
    ),
    "@brief": (
        "temporarily|for now|for the moment|for the summer|for the winter|for a week|for a month|for a few"
        "|for a while|on vacation|on holiday"
    ),
    "@present": "currently|at the moment|at present|right now",
    ";": "but|because|so|however|although|though|whereas|,|.|!|:|—|(|)",
    "and": "&|or|plus",
    "be": (
        "be called|be named|be known as|work as|serve as|fall on|be set to|be set at|be scheduled for"
        "|be scheduled|be located|be held|take place|happen"
    ),
    "be @now": "become|take over as|be hired as",
    "promote @now": "be promoted to|get promoted to|get a promotion to",
    "be from": "come from",
    "have": "own|have got|hold|possess",
    "have @now": "adopt",
    "have @new": "bought|purchased",
    "like": "love|enjoy|adore|be fond of|be a fan of|be a big fan of|be a huge fan of|be into|be keen on",
    "not like": "hate|dislike|detest|loathe|can not stand|despise",
    "not like @now": "lose interest in|go off|be tired of|be sick of|get tired of",
    "prefer": "would rather|favour|favor|have a preference for",
    "favourite": "favorite",
    "colour": "color",
    "licence": "license",
    "over": "rather than",
    "instead-of @now": "instead of|in place of|in favour of|in favor of",
    "named": "named|called|whose name is|by the name of",
    "self go-by": "call me|address me as|refer to me as",
    "go-by": "go by|prefer to be called|like to be called|want to be called",
    "self drive": "my car be",
    "drive": "'s car be",
    "self 's name be": "i be called|i be named|user be called|user be named",
    "live": "reside|be based|be living",
    "live in": "'s home be in|'s home be",
    "self live in": "my home be in",
    "live in @now": "relocate to|settle in|emigrate to|move house to",
    "move @now": "move|move back|move over",
    "work at @vague": "work for",
    "work at": (
        "be employed by|be employed at|have a job at|'s employer be|be an employee of|be an employee at"
    ),
    "self work at": "my employer be",
    "at": "employed by|employed at",
    "work at @now": (
        "accept an offer from|accept an offer at|start at|start working at|start working for|start work at"
        "|start a job at|start a new job at|get a job at|get a new job at|take a job at|accept a job at"
        "|be hired by|get hired by|new job at|start a new role at|start my new job at"
    ),
    "not work @now": (
        "quit my job|leave my job|lose my job|quit their job|leave their job|quit her job|quit his job"
        "|leave her job|leave his job|be laid off|get laid off|be fired|get fired|resign|retire"
    ),
    "join @now": "join",
    "change @now": (
        "change|switch|migrate|upgrade|downgrade|update|rename|reschedule|postpone|delay|push|push back"
        "|bring forward|extend|raise|lower|increase|decrease|reduce|bump|cut|shorten|shift|go up|go down"
        "|be down|be up|rise|drop down|convert|transition|rewrite|port over|slip|double|transfer"
    ),
    "change from @now": "replace|swap|trade|trade in",
    "lead @now": "take over",
    "end @now": (
        "heal|recover|clear up|stop|quit|give up|sell|cancel|drop|ditch|abandon|get rid of|uninstall"
        "|unsubscribe from|recover from|outgrow|step down as|step down from|drop out of|pay off|remove"
        "|discontinue|shut down|come off|be off|be done with|be done|retire from"
    ),
    "leave @now": "leave|move out of|move away from|break up|split up|break up with|split up with",
    "finish @now": "finish|complete|graduate|graduate from|graduate with|wrap up",
    "die @now": "die|pass away",
    "@now start": "start to|begin to|take up",
    "start": "begin|kick off",
    "use": (
        "run on|be built with|be built on|be written in|rely on|be powered by|code in|be deployed on"
        "|be hosted on"
    ),
    "take": "be taking|be prescribed",
    "study": "learn|major in",
    "speak": "can speak|be fluent in|speak fluent",
    "allergic": "allergic to|have an allergy to",
    "wake": "wake up|get up",
    "sleep": "go to bed|go to sleep",
    "expire on": "ends on",
    "depart at": "leaves at|departs at",
    "depart on": "leaves on|departs on",
    "let-fall self 's": "drop my",  # not the "drop" that gives something up
    "smoke": "be a smoker",
    "not smoke": "be a non-smoker",
    "allow": "permit",
    "not allow": "forbid|forbidden|ban|prohibit",
    "require": "mandatory|compulsory",
    "deadline be": "be due|be due by|be due on|due date be",
    "email": "e-mail|email address",
    "phone number": "mobile number|cell number|telephone number",
    "timezone": "time zone",
    "age": "years old|year old|years of age",
    "mother": "mom|mum",
    "father": "dad",
    "manager": "boss|supervisor|leader",
    "colleague": "coworker|co-worker",
    "child": "kid|children",
    "film": "movie",
    "flat": "apartment",
    "repo": "repository",
    "database": "db",
    "postgresql": "postgres",
    "per": "each|every",
    "per day": "daily|a day",
    "per night": "nightly",
    "per sec": "per second",
    "per week": "weekly|a week",
    "per month": "monthly|a month",
    "per year": "yearly|annually|a year",
    "weekdays": "every weekday|on weekdays",
    "full-time": "full time",
    "part-time": "part time",
    "remote": "remotely|from home",
    "onsite": "on-site|on site|in the office|from the office|in person",
    "enabled": "turned on|switched on",
    "disabled": "turned off|switched off",
    "concise": "brief|terse",
    "detailed": "verbose|thorough",
    "fixed": "repaired|resolved",
    "be marriage=single": "be single",
    "be marriage=engaged": "be engaged to|be engaged .",
    "be marriage=engaged @now": "get engaged|get engaged to",
    "be marriage=married": "be married|be married to",
    "be marriage=married @now": "get married|get married to|marry",
    "be marriage=divorced": "be divorced",
    "be marriage=divorced @now": "get divorced|get a divorce|divorce",
    "be diet=vegetarian": "be vegetarian|be a vegetarian|follow a vegetarian diet|eat vegetarian",
    "be diet=vegan": "be vegan|be a vegan|follow a vegan diet",
    "be diet=pescatarian": "be pescatarian|be a pescatarian",
    "be diet=vegetarian @now": "go vegetarian|become vegetarian|become a vegetarian",
    "be diet=vegan @now": "go vegan|become vegan|become a vegan",
    "be pregnancy=expecting": "be pregnant|be expecting a baby",
    "be pregnancy=over @now": "give birth|give birth to",
    "be presence=away": (
        "be on leave|be on parental leave|be on maternity leave|be on paternity leave|be on sick leave"
        "|be on medical leave|be on sabbatical|be off sick"
    ),
    "be presence=back @now": (
        "be back at work|return to work|be back from|return from leave|come back to work"
    ),
    "be with": "be dating|be in a relationship with|be going out with",
    "be job=none": (
        "be unemployed|be out of work|be between jobs|be looking for a job|be job hunting|be looking for work"
    ),
}

_PERSON = r"((?:the )?user|(?-i:[A-Z]\w*))"
# Applied in order, before the wordings are looked up.
ENGLISH_REWRITES = {
    r"\bcan(?:'t|not)\b": "can not",
    r"\bwon't\b": "will not",
    r"n't\b": " not",
    r"'m\b": " am",
    r"'re\b": " are",
    r"'ve\b": " have",
    r"'ll\b": " will",
    r"'d\b": " would",
    r"(?<=s)'(?=\s)": "'s",
    r"\bturn(?:ed|s) (\d\d?)\b": r"is now \1 years old",
    r"\b(is|are)( now)? on(?=\W*(?:now\W*)?$)": r"\1\2 enabled",
    r"\b(is|are)( now)? off(?=\W*(?:now\W*)?$)": r"\1\2 disabled",
    r"^(?:I|we|user) (?:have |has )?made ([\w ]{1,40}) (public|private|optional|mandatory)\b": (
        r"\1 is now \2"
    ),
    r"^(?:I|we|user) (?:have |has )?(?:turned|switched) (on|off) ([\w -]{1,40})": r"\2 is now turned \1",
    r"^(?:I|we|user) (?:have |has )?(enabled|disabled) ([\w -]{1,40})": r"\2 is now \1",
    r"\b(?:has|have) an? (\w+) allergy\b": r"is allergic to \1",
    r"\b(?:(?:has|have) )?(?:quits?|stopp?(?:ed|s)|g[ai]ven? up) (?=\w{2,}ing\b)": "no longer ",
    r"\b(?:(?:has|have) )?(?:started|begun|began) (?=\w+ing\b)(?!working (?:at|for))": "new ",
    r"(?<=\d) ?(?:secs?|seconds?)\b|(?<=\d)s\b": " sec",  # not the "second" of "a second job"
    r"\$ ?(\d(?:[\d,.]*\d)?k?)": r"\1 dollars",
    r"\b(am|is|are) (not|no longer) ": r"\2 \1 ",  # which leaves "be vegan" in one piece
    r"\b(drink(?:s|ing)?)(?=\W*$| any ?more| again)": r"\1 alcohol",
    r"^his ": "he's ",
    r"^her ": "she's ",
    r"^(their|its) ": "they's ",
    r"^we are based\b": "our team is based",  # which is not where the user lives
    rf"^(?:the )?({'|'.join(sorted(SINGULAR))}) (?:for|of) ([\w' -]{{1,30}}?) (is|are)\b": r"the \2 \1 \3",
    rf"\b(?:every|each) ({WEEKDAY})\b": r"on \1",
    r"^(?-i:([A-Z]\w+)), (my|(?:the )?user's) (\w+(?: \w+)?), ": r"\2 \3 \1 ",
    r"^(my|(?:the )?user's) (\w+(?: \w+)?), (?-i:([A-Z]\w+)), ": r"\1 \2 \3 ",
    rf"^{_PERSON}( now)? reports? to\b": r"\1's manager is\2",
    r"^(I am|(?:the )?user is)( now)? (\d\d)(?=\W*$)": r"\1\2 \3 years old",
    r"^((?:(?!not |never |longer )\w+ ){0,3}?\w+(?<!not)(?<!never)(?<!longer))( now)? uses? (.{1,30}?)"
    r" as (?:my|our|its|their|the) (\w+(?: \w+)?)(?=\W*$)": r"\1's \4 is\2 \3",
    r"^(\w+) (?:has )?(?:took over from|taken over from|replaced) (\w+) as ([\w' ]{1,40})": (
        r"\2 no longer is \3; \1 is now \3"
    ),
    r"\bstart(s?) at (?=\d|noon|midnight|half)": r"begin\1 at ",  # not the "start at" of a new job
}


CHINESE = {
    "": (
        "了|很|非常|特别|真的|都|就|请|一直|还是|仍然|比较|挺|把|对|啦|呢|吧|一只|一个|一名|一位|一台|一辆"
        "|一条|一部|一家|作为|可以|总是"
    ),
    "self": "我|用户|本人|我们|咱们",
    "self 's": "我家的",
    "he": "他",
    "she": "她",
    "they": "他们|她们",
    "'s": "的",
    "not": "不|没|别|不要|从不|并不|从来不|不能",
    "not have": "没有",
    "not @now": "不再|再也不",
    "@now": "现在|如今|已经|已|以后|今后|从现在起|从今以后|最近|刚|刚刚|其实|重新|终于|又开始",
    "@new": "新|开始",
    "@also": "也|还|另外|另一|同时|偶尔|有时|兼职|又|第二",
    "@maybe": "可能|也许|打算|计划|准备|想|希望|考虑|如果|要是|或许|听说|据说|将要|即将|差点|吗|？",
    "@past": "以前|曾经|曾|之前|原来|过去|小时候|当时|从前",
    "@brief": "暂时|临时|出差|这几天",
    "@present": "目前|当前|正在",
    ";": "，|。|；|！|：|但是|但|不过|因为|所以|而是|发现|显示|（|）",
    "and": "和|、|以及|或者|还有",
    "from": "从",
    "in": "在",
    "to": "到",
    "be": "是|的职业是|为|定在|定于|位于|担任|设为|设置为",
    "be in": "放在",
    "be @now": "成为|当上",
    "promote @now": "升职为|晋升为|升为|升任|升职成",
    "have": "有|养|拥有|养着",
    "have @now": "拿到|考到|领养",
    "like": "喜欢|爱|喜爱|热爱|爱好是",
    "not like": "讨厌|受不了|厌恶",
    "prefer": "更喜欢|偏好|偏爱",
    "favourite": "最喜欢|最爱|最喜爱",
    "named": "名字叫|名叫|叫做|叫",
    "self 's name be": "我叫|用户叫|我的名字叫|用户的名字叫|用户名叫",
    "self go-by": "叫我|称呼我",
    "name": "名字|姓名",
    "live in": "住在|居住在|家住|家在|定居在|生活在|居住于|住",
    "live in @now": "搬到|搬去|搬家到|移居|移民到|搬回|定居到|搬来",
    "live @past": "住过",
    "visit @past": "去过",
    "work at": "任职于|就职于|供职于",
    "work at @now": "跳槽到|跳槽去|入职",
    "not work @now": "辞职|离职|退休|被裁|失业",
    "join @now": "加入",
    "change to @now": (
        "改成|改为|改到|改在|换成|换到|换为|改用|换用|转用|变成|变为|切换到|切换成|迁移到|迁到|升级到|升级为"
        "|升到|降到|降为|涨到|调到|调整为|调整到|延期到|推迟到|延到|延长到|提前到|挪到|移到|增加到|减到"
        "|减少到|提高到|降低到|改名为|改名叫|更新为|更新到|转到|加到"
    ),
    "change @now": "换|改",
    "end @now": "戒|戒掉|停止|停用|停掉|放弃|卖|卖掉|取消|退出|卸载|停",
    "leave @now": "离开|搬离",
    "finish @now": "完成|毕业|读完|写完|学完",
    "die @now": "去世|过世",
    "use": "用|用的是|使用的是|使用|采用|基于",
    "eat": "吃|服用",
    "drink": "喝",
    "drink alcohol": "喝酒|饮酒",
    "smoke": "抽烟|吸烟",
    "not smoke @now": "戒烟",
    "not drink alcohol @now": "戒酒",
    "drive": "开的是|开的车是",
    "study": "学|在读|在学|学习|读|攻读",
    "speak": "会说|会讲|能说|能讲",
    "support": "支持",
    "allow": "允许",
    "not allow": "禁止",
    "allergic": "过敏",
    "not allergic": "不过敏",
    "sleep": "睡觉",
    "date": "日期",
    "launch": "发布|上线",
    "timeout": "超时",
    "engineer": "工程师|程序员",
    "designer": "设计师",
    "nurse": "护士",
    "lawyer": "律师",
    "director": "总监",
    "student": "学生",
    "intern": "实习生",
    "wake": "起床",
    "listen": "监听",
    "deploy": "部署在|部署",
    "manage": "负责",
    "deadline": "截止日期|截止时间|截止",
    "due": "交|提交",
    "project": "项目",
    "database": "数据库",
    "default": "默认",
    "version": "版本",
    "port": "端口",
    "address": "地址|住址",
    "email": "邮箱|电子邮件",
    "phone number": "手机号|手机号码|电话号码|电话",
    "hometown": "老家|家乡|故乡",
    "hometown be": "老家在|家乡在|故乡在",
    "birthday": "生日",
    "rent": "房租|租金",
    "salary": "工资|月薪|薪水",
    "budget": "预算",
    "price": "价格",
    "limit": "上限|限额",
    "weight": "体重",
    "editor": "编辑器",
    "owner": "负责人",
    "time": "时间",
    "age": "岁",
    "currency": "元|块|块钱",
    "per": "每|每个",
    "per day": "每天|每日",
    "per week": "每周|每星期",
    "per month": "每月|每个月",
    "per year": "每年",
    "meat": "肉",
    "dog": "狗",
    "cat": "猫",
    "be marriage=single": "单身",
    "be marriage=engaged @now": "订婚",
    "be marriage=married": "已婚",
    "be marriage=married @now": "结婚|领证",
    "be marriage=divorced @now": "离婚",
    "be diet=vegetarian": "吃素|素食者|素食主义者",
    "be pregnancy=expecting": "怀孕",
    "be presence=away": "休产假|休假|休病假|请假",
    "be presence=back @now": "回来上班|返岗|复工",
    **{
        relation: "|".join(word for word in CHINESE_RELATIONS if CHINESE_RELATIONS[word] == relation)
        for relation in CHINESE_RELATIONS.values()
    },
}
# Words that hold one of the single characters above without its meaning.
WHOLE_WORDS = (
    "大学 小学 中学 数学 化学 医学 文学 科学 哲学 学校 学院 学位 学期 留学 费用 信用卡 应用 用品 用例 所有 "
    "有机 有限 不错 不锈钢 别墅 性别 级别 新闻 新疆 创新 更新 在线 在职 爱人 可爱 爱尔兰 交通 社交 外卖 "
    "停车 改进 住院 住房 住宿 小吃 牛肉 猪肉 羊肉 鸡肉 肌肉 和平 对象 派对 想法 理想 行为 认为 华为 为了 "
    "阅读 读书 养生 营养 到期 迟到 还款 还贷 目的 戒指 首都 成就 元旦 模块 申请 请求 "
    "吉他 其他 他汀"
)
# Puts the verb before its object, and tells a sentence's final 了, which marks a change, from the others.
CHINESE_REWRITES = {
    r"在([^，。；在]{1,20}?)(?:工作|上班|任职|就职)过": r"曾经任职于\1",
    r"在([^，。；在]{1,20}?)(?:工作(?![区室站日])|上班|任职|就职)": r"任职于\1",
    r"去了?([^，。；]{1,20}?)(?:工作|上班)了": r"入职\1",
    r"在([^，。；在]{1,12}?)(?:居住|生活|定居)(?=[了，。]|$)": r"住在\1",
    r"从([^，。；]{1,20}?)(?:离职|辞职)": r"离开\1",
    r"(现在)?(?:向([^，。；]{1,6})汇报|汇报给([^，。；]{1,6}))": r"的上司\1是\2\3",
    r"(?<=[点号天])以后": "之后",
    r"从([^，。；]{1,20}?)毕业": r"毕业\1",
    r"把([^，。；]{1,20}?)(卖|戒|停|取消)掉?了": r"\2\1",
    r"名?叫([^，。；的]{1,6})的([^，。；]{1,4})(?=[，。；]|$)": r"\2叫\1",
    r"(?<![没不])有([^，。；]{1,8})过敏": r"对\1过敏",
    r"今年(?=[\d一二三四五六七八九十]{1,3} ?岁)": "是",
    r"每个?(?=(?:周|星期|礼拜)[一二三四五六日天])": "每个",
    r"了(?=[，。；！]|$)": "现在",
}
