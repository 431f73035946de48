"""Classes of words that the rules refer to. English words stand for their Chinese equivalents too."""

from functools import cache
from zoneinfo import available_timezones

from knowledge.text import name_key


def words(text: str) -> frozenset[str]:
    """Split on spaces; an underscore stands for a space within a name."""
    return frozenset(word.replace("_", " ") for word in text.split())


RELATIONS = words(
    "wife husband spouse partner girlfriend boyfriend fiance fiancee mother mom mum father dad parent son "
    "daughter child children kid baby sister brother sibling aunt uncle cousin niece nephew grandmother "
    "grandma grandfather grandpa grandson granddaughter friend colleague coworker teammate boss manager "
    "mentor neighbour neighbor roommate flatmate landlord doctor dentist therapist teacher coach dog cat "
    "puppy kitten pet"
)
CHINESE_RELATIONS = {
    word: relation
    for relation, spellings in {
        "wife": "妻子 老婆 太太",
        "husband": "丈夫 老公",
        "girlfriend": "女朋友 女友",
        "boyfriend": "男朋友 男友",
        "mother": "妈妈 母亲",
        "father": "爸爸 父亲",
        "son": "儿子",
        "daughter": "女儿",
        "child": "孩子",
        "elder sister": "姐姐",
        "younger sister": "妹妹",
        "elder brother": "哥哥",
        "younger brother": "弟弟",
        "grandmother": "奶奶",
        "maternal grandmother": "外婆",
        "grandfather": "爷爷",
        "maternal grandfather": "外公",
        "friend": "朋友 闺蜜",
        "colleague": "同事",
        "classmate": "同学",
        "manager": "经理 老板 上司 领导 主管",
        "mentor": "导师",
        "neighbour": "邻居",
        "roommate": "室友",
        "landlord": "房东",
        "doctor": "医生",
        "teacher": "老师",
    }.items()
    for word in spellings.split()
}
# The same, as alternatives for a pattern.
KIN, CHINESE_KIN = "|".join(sorted(RELATIONS)), "|".join(CHINESE_RELATIONS)

# Things of which their owner has one at a time, so that a new value replaces the old.
SINGULAR = words(
    "favourite default current primary preferred name nickname surname address email number birthday age "
    "timezone deadline due date version port limit quota timeout budget rent salary price fee cost rate "
    "weight height size room floor title status editor manager lead owner ceo cto wife husband girlfriend "
    "boyfriend landlord dentist therapist employer username domain url capacity threshold retention dose "
    "goal target wedding launch"
)
# Words that say little about which thing is meant.
GENERIC = words(
    "project app application service repo system deadline due date time day week month year every per "
    "version room number dollar currency"
)
OCCUPATIONS = words(
    "engineer developer programmer designer manager director analyst scientist researcher nurse doctor "
    "teacher professor lawyer accountant consultant architect chef student intern lead officer assistant "
    "editor journalist barista cto ceo vp tester writer pilot"
)

# Words that describe a thing, where another word in their place would name it.
QUALITIES = words(
    "good great bad nice old young big small long short cheap expensive hard easy fast slow spicy sweet hot "
    "cold rare popular famous unusual common american british canadian chinese dutch english french german "
    "greek indian irish italian japanese korean mexican polish russian scottish spanish swedish thai "
    "turkish australian brazilian portuguese vietnamese arabic danish norwegian"
)

PREPOSITIONS = words(
    "in on at to of as for from with by over instead-of before after during about when while"
)
VERBS = words(
    "be have like prefer use run live work join move change start end finish leave drive take eat drink "
    "smoke play study speak know support allow listen cost weigh earn pay wake sleep allergic go-by report "
    "deploy host store require need want meet visit buy teach manage lead commute go wear read write ride "
    "train attend open close expire die retire make get follow subscribe rent promote depart"
)
# With these a second object is one more, never a replacement.
CUMULATIVE_VERBS = words("have like speak know support allergic visit buy want need read play meet make get")
# With these a different number is a replacement.
MEASURING_VERBS = words("be use listen cost weigh earn pay wake start expire")
# These end when their object is given up; liking or knowing it does not.
ONGOING_VERBS = words(
    "be have use run live work drive take eat drink smoke play study attend ride go wear read write train "
    "subscribe rent lead manage teach join host deploy follow"
)

OPPOSITES = tuple(
    words(group)
    for group in (
        "dark light",
        "enabled disabled",
        "public private",
        "window aisle",
        "tab space",
        "open close",
        "optional require",
        "remote onsite hybrid",
        "full-time part-time",
        "metric imperial",
        "celsius fahrenheit",
        "concise detailed",
        "formal casual",
        "active paused deprecated",
        "broken fixed",
        "深色 浅色",
        "靠窗 靠过道",
    )
)

# Products of one kind do the same job, so that switching to one leaves another.
PRODUCT_KINDS = tuple(
    words(kind)
    for kind in (
        "vim neovim emacs vscode vs_code visual_studio_code sublime sublime_text intellij pycharm zed helix "
        "cursor",
        "postgresql postgres mysql mariadb sqlite mongodb dynamodb cockroachdb oracle sql_server",
        "redis memcached valkey",
        "kafka rabbitmq nats sqs",
        "npm yarn pnpm bun",
        "pip poetry uv pipenv conda",
        "windows macos mac macbook linux ubuntu debian fedora arch nixos thinkpad",
        "iphone android pixel galaxy ios 华为 小米 安卓",
        "chrome firefox safari edge brave",
        "aws gcp google_cloud azure heroku vercel netlify fly.io digitalocean hetzner cloudflare 阿里云 "
        "腾讯云",
        "react vue angular svelte",
        "django flask fastapi rails express laravel",
        "webpack vite rollup esbuild",
        "jest vitest mocha",
        "pytest unittest",
        "black ruff flake8",
        "jenkins circleci github_actions travis gitlab_ci",
        "github gitlab bitbucket",
        "jira linear trello asana",
        "slack teams discord 飞书 钉钉",
        "notion obsidian evernote",
        "bash zsh fish",
        "python java javascript typescript rust go ruby php kotlin swift c++ c#",
        "rest graphql grpc",
        "spotify apple_music",
        "docker podman",
        "kubernetes nomad",
    )
)
PRODUCTS = frozenset().union(*PRODUCT_KINDS)

_IRREGULAR = (
    "be:was,were,been have:had do:did go:went,gone get:got,gotten take:took,taken give:gave,given "
    "leave:left sell:sold buy:bought drive:drove,driven eat:ate,eaten drink:drank run:ran make:made "
    "meet:met say:said think:thought begin:began,begun become:became write:wrote,written "
    "rewrite:rewrote,rewritten speak:spoke know:knew teach:taught pay:paid lose:lost break:broke "
    "bring:brought rise:rose,risen hold:held wear:wore wake:woke fly:flew see:saw find:found feel:felt "
    "tell:told win:won come:came grow:grew outgrow:outgrew,outgrown spend:spent build:built ride:rode "
    "sleep:slept keep:kept swim:swam send:sent fall:fell lead:led learn:learnt"
)
PAST_FORMS = {
    form: base
    for entry in _IRREGULAR.split()
    for base, forms in [entry.split(":")]
    for form in forms.split(",")
}
PRESENT_FORMS = {
    "am": "be",
    "is": "be",
    "are": "be",
    "being": "be",
    "has": "have",
    "does": "do",
    "goes": "go",
}


_CITIES = words(
    "abu_dhabi albuquerque ankara antwerp atlanta austin baltimore bangalore barcelona basel beijing "
    "bengaluru bergen berkeley berlin bern bilbao birmingham bologna bonn bordeaux boston boulder brighton "
    "bristol busan calgary cambridge cape_town cardiff charlotte chengdu chennai chicago cincinnati "
    "cleveland cologne columbus cork dallas delhi denver dresden dublin dusseldorf edinburgh eindhoven "
    "florence frankfurt fukuoka gdansk geneva ghent glasgow gothenburg graz guadalajara guangzhou hamburg "
    "hangzhou hanoi houston hyderabad kansas_city krakow kyoto las_vegas leeds leipzig lille lisbon "
    "liverpool london lyon madison malaga malmo manchester marseille medellin memphis miami milan milwaukee "
    "minneapolis montreal mumbai munich nagoya nanjing nantes naples nashville new_delhi new_orleans "
    "new_york newcastle nottingham oakland orlando osaka oslo ottawa oxford paris philadelphia pittsburgh "
    "portland porto pune raleigh rio_de_janeiro rome rotterdam sacramento salt_lake_city san_antonio "
    "san_diego san_francisco san_jose seattle seville sheffield shenzhen stuttgart suzhou tampa tel_aviv "
    "the_hague toulouse tucson turin utrecht valencia venice warsaw wellington wuhan yokohama "
    "北京 上海 天津 重庆 广州 深圳 杭州 南京 苏州 成都 武汉 西安 长沙 郑州 济南 青岛 厦门 福州 合肥 南昌 "
    "昆明 贵阳 南宁 海口 三亚 沈阳 大连 长春 哈尔滨 石家庄 太原 兰州 西宁 银川 拉萨 乌鲁木齐 呼和浩特 宁波 "
    "无锡 常州 温州 佛山 东莞 珠海 烟台 泉州 洛阳 桂林 大理 徐州 扬州 绍兴 香港 澳门 台北 高雄 东京 大阪 "
    "京都 首尔 新加坡 曼谷 伦敦 巴黎 柏林 纽约 旧金山 洛杉矶 西雅图 波士顿 多伦多 温哥华 悉尼 墨尔本"
)
REGIONS = words(
    "africa america argentina asia australia austria belgium brazil canada chile china colombia croatia "
    "denmark egypt england europe finland france germany greece hungary iceland india indonesia ireland "
    "israel italy japan kenya korea malaysia mexico morocco netherlands new_zealand nigeria norway pakistan "
    "peru philippines poland portugal romania russia scotland south_africa south_korea spain sweden "
    "switzerland taiwan thailand turkey uk ukraine united_kingdom united_states usa vietnam wales alaska "
    "arizona bavaria california colorado florida hawaii illinois massachusetts michigan minnesota nevada "
    "new_jersey ohio ontario oregon pennsylvania quebec texas utah vermont washington "
    "中国 美国 英国 法国 德国 日本 韩国 泰国 加拿大 澳大利亚 新西兰 意大利 西班牙 荷兰 瑞士 欧洲 广东 广西 "
    "浙江 江苏 山东 山西 河南 河北 湖南 湖北 四川 云南 贵州 福建 安徽 江西 陕西 甘肃 辽宁 吉林 黑龙江 海南 "
    "新疆 西藏 内蒙古 青海 宁夏 台湾"
)
CHINESE_PLACES = frozenset(name for name in _CITIES | REGIONS if not name.isascii())
_CONTINENTS = ("Africa/", "America/", "Asia/", "Australia/", "Europe/", "Pacific/")


@cache
def _cities() -> frozenset[str]:
    """Time zones are named after some four hundred more."""
    zones = (zone.rpartition("/")[2] for zone in available_timezones() if zone.startswith(_CONTINENTS))
    return (
        (_CITIES | {zone.replace("_", " ").lower() for zone in zones})
        - REGIONS
        - words("north south west center")
    )


def is_city(name: str) -> bool:
    return name_key(name) in _cities()


def is_region(name: str) -> bool:
    return name_key(name) in REGIONS


def is_place(name: str) -> bool:
    return is_city(name) or is_region(name)
