"""Classes of words that the rules refer to."""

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

OCCUPATIONS = words(
    "engineer developer programmer designer manager director analyst scientist researcher nurse doctor "
    "teacher professor lawyer accountant consultant architect chef student intern lead officer assistant "
    "editor journalist barista cto ceo vp tester writer pilot"
)

# "I'm Swedish" gives no name.
QUALITIES = words(
    "good great bad nice old young big small long short cheap expensive hard easy fast slow spicy sweet hot "
    "cold rare popular famous unusual common american british canadian chinese dutch english french german "
    "greek indian irish italian japanese korean mexican polish russian scottish spanish swedish thai "
    "turkish australian brazilian portuguese vietnamese arabic danish norwegian"
)

PRODUCTS = words(
    "android angular apple_music arch asana aws azure bash bitbucket black brave bun c# c++ chrome "
    "circleci cloudflare cockroachdb conda cursor debian digitalocean discord django docker dynamodb edge "
    "emacs esbuild evernote express fastapi fedora firefox fish flake8 flask fly.io galaxy gcp github "
    "github_actions gitlab gitlab_ci go google_cloud graphql grpc helix heroku hetzner intellij ios "
    "iphone java javascript jenkins jest jira kafka kotlin kubernetes laravel linear linux mac macbook "
    "macos mariadb memcached mocha mongodb mysql nats neovim netlify nixos nomad notion npm obsidian "
    "oracle php pip pipenv pixel pnpm podman poetry postgres postgresql pycharm pytest python rabbitmq "
    "rails react redis rest rollup ruby ruff rust safari slack spotify sql_server sqlite sqs sublime "
    "sublime_text svelte swift teams thinkpad travis trello typescript ubuntu unittest uv valkey vercel "
    "vim visual_studio_code vite vitest vs_code vscode vue webpack windows yarn zed zsh 华为 安卓 小米 "
    "腾讯云 钉钉 "
    "阿里云 飞书"
)

PAST_FORMS = words(
    "ate became been began begun bought broke brought built came did drank driven drove eaten fell felt "
    "flew found gave given gone got gotten grew had held kept knew learnt led left lost made met outgrew "
    "outgrown paid ran rewritten rewrote risen rode rose said saw sent slept sold spent spoke swam taken "
    "taught thought told took was went were woke won wore written wrote"
)
# What an assistant can be told to do. They tell "Never run it" from "Never works".
COMMANDS = words(
    "add address adopt allow annotate answer append apply ask assume avoid be begin branch build bump "
    "call change check choose cite clean close comment commit communicate confirm consider copy create "
    "declare decorate define delete deploy describe disable display do document drop edit enable end "
    "ensure escape evaluate explain export expose fetch fix follow force format generate get give go "
    "guess handle hardcode have hide implement import include incorporate indent install keep label leave "
    "let limit link lint list log look maintain make mark mention merge mock modify move name open "
    "override overwrite pass pin place prefer prefix preserve print prioritize provide publish pull push "
    "put quote raise read rebase record refer regenerate release rely remove rename replace reply report "
    "reset resolve respond restart return reuse revert review rewrite run save say send set share ship "
    "show sign skip sort speak specify split squash stage start stick stop store suffix suggest summarize "
    "switch tag take tell test throw touch translate treat try update upgrade use validate verify wait "
    "work wrap write"
)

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


def is_place(name: str) -> bool:
    return name_key(name) in _cities() or name_key(name) in REGIONS
