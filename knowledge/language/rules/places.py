"""Enough geography to know that Lisbon is a place, and that Portugal is not a rival to it."""

from functools import cache
from zoneinfo import available_timezones

from knowledge.language.rules.vocabulary import words
from knowledge.text import name_key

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
