"""Names in Chinese, which has no capitals: known places, surnames, and the words that introduce a name."""

import re

from knowledge.language.rules.graph import Graph, Link, Name
from knowledge.language.rules.places import CHINESE_PLACES
from knowledge.language.rules.vocabulary import CHINESE_RELATIONS

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟"
    "谭陆汪范廖贾夏韦邹孟熊秦邱尹薛闫段雷侯陶贺顾郝龚邵"
)
# Characters that are grammar rather than part of a name.
_LETTER = (
    r"(?:(?![的了是在和跟与也都很不没有会要把被对从到去说住搬叫我你他她们这那个每用喜负已最就还给让做当现目今"
    r"昨])[\u4e00-\u9fff])"
)
_FOLLOWER = (
    r"(?=[的了是在和跟与也都很不没有会要把被对从到去说住搬每用喜负已最就还给让做当，。、；！,. ]|一起|现在"
    r"|目前|今[天年]|昨天|上[个周]|下[个周]|$)"
)
_FULL_NAME = rf"(?:[{_SURNAMES}]{_LETTER}{{1,2}}?|[小老阿]{_LETTER})"
_PLAIN_WORDS = re.compile(
    r"周[一二三四五六日天末会报年期边围]|程序|马[上路拉]|[黄金]色|黄[金瓜油]|罗马|陶[瓷艺]"
    r"|夏[天季]|余额|韩[国语剧]|杜绝|顾[客问]|曾经|许[多可]|何时|钟[头表]|段落|熊猫|胡[椒萝]|田径"
    r"|小[时说学区组米心孩吃猫狗女儿]|老[家板师婆公是人]|阿[姨里]|雷[雨达]|叶子|范围|谢谢|张[贴开]|林业"
)
_KIN = "|".join(CHINESE_RELATIONS)
_RELATED = re.compile(
    rf"(我|用户)?的?[大小]?({_KIN}|猫|狗)(?:(?:，?名字叫|名叫|叫)({_LETTER}{{1,4}}?)"
    rf"|是?({_FULL_NAME})){_FOLLOWER}"
)
_CALLED = re.compile(rf"(?:叫|名字是)({_LETTER}{{2,4}}?){_FOLLOWER}")
_PERSON = re.compile(
    rf"(?:^|(?<=[，。、；和跟与给是 ]))({_FULL_NAME}){_FOLLOWER}(?:是(?:我|用户)的({_KIN}))?"
)
_ORGANISATION = re.compile(
    rf"({_LETTER}{{2,8}}(?:公司|集团|大学|学院|医院|银行|研究所))|(?:在|入职了?"
    rf"|跳槽到了?)({_LETTER}{{2,8}}?)(?:工作|上班|任职|[当做]|了|。|$)(?<![^作班职当做])"
)
_PROJECT = re.compile(rf"(?:负责|参与)?({_LETTER}{{2,4}})项目")
_PLACE = re.compile(
    "|".join(sorted(CHINESE_PLACES, key=lambda name: (-len(name), name)))
    + rf"|(?<=[在到去]){_LETTER}{{2,3}}[市省县区镇]"
)
_ALIAS = r"[，（(]?(?:又名|又叫|也叫|小名叫?|外号叫?|昵称是?|简称)"
_LINKS = {
    "place": ("lives_in", "住在 搬到 搬到了"),
    "organisation": ("works_at", "在 入职 入职了"),
    "project": ("works_on", "负责 参与"),
}


def find(text: str) -> Graph:
    names = [
        Name(match[3] or match[4], "person", CHINESE_RELATIONS.get(match[2], "pet") if match[1] else "")
        for match in _RELATED.finditer(text)
        if match[3] or not _PLAIN_WORDS.match(match[4])
    ]
    names += [
        Name(match[1], "person", CHINESE_RELATIONS.get(match[2], ""))
        for match in _PERSON.finditer(text)
        if not _PLAIN_WORDS.match(match[1]) and not _PLACE.match(match[1])
    ]
    aliases = {
        name.text: match[1]
        for name in names
        if (match := re.search(rf"{name.text}{_ALIAS}({_LETTER}{{2,4}}?)(?:[）)]|{_FOLLOWER})", text))
    }
    names = [name._replace(aliases=(aliases[name.text],)) if name.text in aliases else name for name in names]
    names += [Name(called, "person") for called in _CALLED.findall(text) if called not in aliases.values()]
    organisations = [match[1] or match[2] for match in _ORGANISATION.finditer(text)]
    names += [
        Name(name, "organisation")
        for name in organisations
        if name not in CHINESE_PLACES and not re.match("一家|公司|家里", name)
    ]
    names += [Name(match[1], "project") for match in _PROJECT.finditer(text)]
    names += [
        Name(place, "place")
        for place in _PLACE.findall(text)
        if not any(place in name != place for name in organisations)
    ]
    people = [name.text for name in names[:12] if name.type == "person"]
    links = [
        Link(person, _LINKS[other.type][0], other.text)
        for person in people
        for other in names[:12]
        if other.type in _LINKS
        and any(f"{person}{verb}{other.text}" in text for verb in _LINKS[other.type][1].split())
    ]
    return Graph(tuple(names), tuple(links))
