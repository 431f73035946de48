"""The people, organisations, places, projects and products that a fact names."""

import re
from itertools import pairwise

from knowledge.language.dates import MONTH, WEEKDAY
from knowledge.language.meaning import Graph, Link, Name
from knowledge.language.rules.vocabulary import (
    CHINESE_KIN,
    CHINESE_PLACES,
    CHINESE_RELATIONS,
    KIN,
    PAST_FORMS,
    PRODUCTS,
    RELATIONS,
    is_place,
    words,
)
from knowledge.text import name_key

MOST_NAMES = 12
LONGEST_READ = 2000


def find_names(text: str) -> Graph:
    text = text[:LONGEST_READ].replace("’", "'")
    graphs = [_find_english(text), *([] if text.isascii() else [_find_chinese(text)])]
    names: dict[str, Name] = {}
    for name in (name for graph in graphs for name in graph.names):
        if name_key(name.text):
            names.setdefault(name_key(name.text), name)
    return Graph(tuple(names.values())[:MOST_NAMES], tuple(link for graph in graphs for link in graph.links))


_WORD = r"[A-ZÀ-ÖØ-ÞĀ-Ž](?:[a-zA-Z0-9À-ɏ]|[-.&](?=[A-Z0-9]|js\b)|'(?=[A-Z]))*[+#]*|i(?:Phone|Pad|OS)|macOS"
_RUN = re.compile(
    rf"(?<![A-Za-z0-9À-ɏ@/._'-])(?:{_WORD})(?: (?:(?:of|de|van|von|da|&) )?(?:{_WORD})){{0,5}}(?![A-Za-z@/_])"
)
_TITLE = re.compile(r"\b(Dr|Mr|Mrs|Ms|Prof|St)\. ")
_NUMBERED_PLACE = re.compile(
    r"\b(?:room|building|gate|suite|office|floor|terminal) [A-Z]?\d{1,5}[A-Z]?\b", re.IGNORECASE
)
_CALENDAR = re.compile(rf"{MONTH}|{WEEKDAY}s?", re.IGNORECASE)
_NOT_NAMES = RELATIONS | words(
    "i user a an the my our your his her their its he she it we they you this that these those there "
    "here what who when where why how if in on at to for from with by of as and but or so not no yes ok "
    "please call always never use do don last next every each all some most many both one two three "
    "after before since during while today yesterday tomorrow tonight now recently currently also "
    "actually however sometimes usually remember note maybe everyone someone nobody people team work "
    "life music art nature family coffee tea lunch dinner breakfast standup production am pm utc tv id "
    "api cli ci pr ui url sql http json english chinese french spanish german japanese italian mandarin "
    "portuguese project app application service repo system deadline date time day week month year "
    "version room number default name address email birthday port budget rent price"
)
_ORGANISATION = re.compile(
    r"\b(?:Inc|Ltd|LLC|GmbH|Corp|Corporation|Company|Labs?|Group|University|College|School|Institute|Hospital"
    r"|Clinic|Bank|Foundation|Agency|Studios?|Systems|Technologies|Club)\b"
)
_PLACE = re.compile(
    r"\b(?:Street|Road|Avenue|Park|Lake|River|Mount|Mountains|Beach|Island|City|Canyon|Valley|Bay|Airport)\b"
)
_ROLE_BEFORE = re.compile(
    rf"(?:\b(my|user's|our|i have an?|user has an?) (?:\w+ )?)?\b({KIN})(?:'s name is|,| is| named| called"
    r"| is called| is named)? $",
    re.IGNORECASE,
)
_ROLE_AFTER = re.compile(rf"(?: is|,) (?:my|(?:the )?user's|our) (?:\w+ )?({KIN})\b(?!')", re.IGNORECASE)
_ALIAS = re.compile(
    r",? \(?(?:also known as|known as|aka|a\.k\.a\.|(?:who )?goes by|nicknamed|is also called"
    r"|is also known as|is short for|or just) [\"']?| \(",
    re.IGNORECASE,
)
_ACTS = re.compile(
    rf"(?: \w+ly| also| now| just| often| never| always| still)? (?:\w{{2,}}ed"
    rf"|{'|'.join(sorted(PAST_FORMS - {'was', 'were', 'been'}))}|has|read|lent|quit|"
    r"(?:like|love|hate|dislike|enjoy|prefer|live|work|think|believe|feel|want|plan|play|own|know|speak"
    r"|manage|lead|find|value|hope|say|appreciate|teache|studie|drink|eat|goe|drive|report|see|consider"
    r"|encourage|admire|expresse|mention|ask|suggest|recommend|acknowledge|advise|agree|tell|share|spend"
    r"|visit|take|need|read|write|watche|practice|volunteer|wishe|remind|thank)s|(?:is|was) (?:\w+ing|an? "
    r"|allergic|married|from|my |born|on \w+ leave|interested|passionate|excited|grateful))|'s | and [A-Z]"
)
_TYPE_BY_LEAD = {
    "organisation": (
        r"\b(?:work(?:s|ed|ing)? (?:as [\w ]{1,30} )?(?:at|for)|job at|employed (?:by|at)|joined|started at"
        r"|stud(?:y|ies|ied) at|company|employer is|(?:engineer|manager|designer|developer|nurse|ceo|cto) at)"
    ),
    "place": (
        r"\b(?:(?:liv(?:e|es|ed|ing)|based|born|grew up|located|is|was|am|stay(?:s|ed|ing)?) in"
        r"|(?:moved?|relocated|flew|fly(?:ing)?|travell?(?:ed|ing)?|trip|went) to|visit(?:s|ed|ing)?)"
    ),
    "project": r"\b(?:project|work(?:s|ed|ing)? on)",
    "product": (
        r"\b(?:us(?:e|es|ed|ing)|runs?(?: on)?|drives? an?|bought an?|written in"
        r"|(?:switched|upgraded|migrated) to)"
    ),
    "person": (
        r"\b(?:with|met|told|asked|thanked|married|name is|named|call me|go(?:es)? by|reports to|manages"
        r"|encourages?|supports)"
    ),
}
_LEADS = {
    kind: re.compile(rf"{pattern} (?:the )?$", re.IGNORECASE) for kind, pattern in _TYPE_BY_LEAD.items()
}
_LINKS = {
    "works_at": r"(?:work(?:s|ed)?|is an? [\w ]+) (?:as [\w ]+ )?(?:at|for)|joined",
    "lives_in": r"lives in|moved to|is based in",
    "works_with": r"works with",
    "works_on": r"works on|leads|maintains",
    "manages": r"manages",
    "reports_to": r"reports to",
    "married_to": r"(?:is )?married(?: to)?",
    "uses": r"uses|runs on",
    "located_in": r"is (?:located )?in",
}
_LINK = re.compile(
    " (?:now |also )?(?:"
    + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _LINKS.items())
    + ") (?:the )?(?:[Pp]roject )?"
)
_KIN_LINK = re.compile(rf"'s ({KIN})(?:,| is)? ")


def _find_english(text: str) -> Graph:
    text = _TITLE.sub(r"\1 ", text)
    found = [spot for match in _RUN.finditer(text) if (spot := _read(text, match))]
    names, links = [name for name, _, _ in found], []
    for position, ((first, _, end), (second, start, _)) in enumerate(pairwise(found)):
        between = text[end:start]
        is_bracketed = (
            between == " ("
            and text[start + len(second.text) :].startswith(")")
            and second.text[0] == first.text[0]
        )
        if _ALIAS.fullmatch(between) and (between != " (" or is_bracketed):
            kind = "person" if first.type == "other" and " " in first.text and between != " (" else first.type
            names[position] = first._replace(aliases=(second.text,), certain=True, type=kind)
            names[position + 1] = names[position]
        elif link := _LINK.fullmatch(between):
            links.append(Link(first.text, link.lastgroup or "", second.text))
        elif link := _KIN_LINK.fullmatch(between):
            links.append(Link(second.text, f"{link[1]}_of", first.text))
    names += [Name(match[0], "place") for match in _NUMBERED_PLACE.finditer(text)]
    return Graph(tuple(names), tuple(links))


def _read(text: str, match: re.Match[str]) -> tuple[Name, int, int] | None:
    parts, start = match[0].split(" "), match.start()
    while parts and (
        parts[0].lower() in _NOT_NAMES
        or _CALENDAR.fullmatch(parts[0])
        or (parts[0].islower() and parts[0] in ("de", "van", "von", "da"))
    ):
        start += len(parts.pop(0)) + 1
    while parts and (parts[-1] in ("I", "of", "Project") or _CALENDAR.fullmatch(parts[-1])):
        parts.pop()
    name = " ".join(parts)
    end = start + len(name)
    if len(name) < 2 or text.startswith("'t", end):
        return None
    before, after = text[max(start - 80, 0) : start], text[end : end + 80]
    role = _ROLE_BEFORE.search(before)
    if role or (told := _ROLE_AFTER.match(after)):
        relation = (role[2] if role[1] else "") if role else (told[1] if told else "")
        return Name(name, "person", relation.lower()), start, end
    opens_sentence = re.search(r"(?:^|[.!?:\n\"]\s*)$", before) is not None
    kind = _type(name, before, after)
    return (
        Name(
            name,
            kind,
            certain=kind != "other" or not opens_sentence or " " in name or name[1:] != name[1:].lower(),
        ),
        start,
        end,
    )


def _type(name: str, before: str, after: str) -> str:
    if re.match(r"(?:Dr|Mr|Mrs|Ms|Prof) ", name):
        return "person"
    if _ORGANISATION.search(name):
        return "organisation"
    if re.match(r" (?:[Pp]roject|repo|codebase)\b", after) or before.lower().endswith("project "):
        return "project"
    lead = next((kind for kind, pattern in _LEADS.items() if pattern.search(before)), "")
    if name.lower() in PRODUCTS and lead != "organisation":
        return "product"
    acts = (
        _ACTS.match(after)
        and not re.search(r"\b(?:the|a|an) $", before, re.IGNORECASE)
        and not re.search(r"\w{4}ing$|tion$", name)
    )
    if (
        (is_place(name) or _PLACE.search(name))
        and lead not in ("organisation", "person")
        and (lead or before.strip() or not acts)
    ):
        return "place"
    return lead or ("person" if acts else "other")


_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钟"
    "谭陆汪范廖贾夏韦邹孟熊秦邱尹薛闫段雷侯陶贺顾郝龚邵"
)
# Characters that are grammar rather than part of a name.
CHINESE_LETTER = (
    r"(?:(?![的了是在和跟与也都很不没有会要把被对从到去说住搬叫我你他她们这那个每用喜负已最就还给让做当现目今"
    r"昨])[\u4e00-\u9fff])"
)
_FOLLOWER = (
    r"(?=[的了是在和跟与也都很不没有会要把被对从到去说住搬每用喜负已最就还给让做当，。、；！,. ]|一起|现在"
    r"|目前|今[天年]|昨天|上[个周]|下[个周]|$)"
)
CHINESE_NAME = rf"(?:[{_SURNAMES}]{CHINESE_LETTER}{{1,2}}?|[小老阿]{CHINESE_LETTER})"
_PLAIN_WORDS = re.compile(
    r"周[一二三四五六日天末会报年期边围]|程序|马[上路拉]|[黄金]色|黄[金瓜油]|罗马|陶[瓷艺]"
    r"|夏[天季]|余额|韩[国语剧]|杜绝|顾[客问]|曾经|许[多可]|何时|钟[头表]|段落|熊猫|胡[椒萝]|田径"
    r"|小[时说学区组米心孩吃猫狗女儿]|老[家板师婆公是人]|阿[姨里]|雷[雨达]|叶子|范围|谢谢|张[贴开]|林业"
)
_RELATED = re.compile(
    rf"(我|用户)?的?[大小]?({CHINESE_KIN}|猫|狗)(?:(?:，?名字叫|名叫|叫)({CHINESE_LETTER}{{1,4}}?)"
    rf"|是?({CHINESE_NAME})){_FOLLOWER}"
)
_CALLED = re.compile(rf"(?:叫|名字是)({CHINESE_LETTER}{{2,4}}?){_FOLLOWER}")
_PERSON = re.compile(
    rf"(?:^|(?<=[，。、；和跟与给是 ]))({CHINESE_NAME}){_FOLLOWER}(?:是(?:我|用户)的({CHINESE_KIN}))?"
)
_CHINESE_ORGANISATION = re.compile(
    rf"({CHINESE_LETTER}{{2,8}}(?:公司|集团|大学|学院|医院|银行|研究所))|(?:在|入职了?"
    rf"|跳槽到了?)({CHINESE_LETTER}{{2,8}}?)(?:工作|上班|任职|[当做]|了|。|$)(?<![^作班职当做])"
)
_PROJECT = re.compile(rf"(?:负责|参与)?({CHINESE_LETTER}{{2,4}})项目")
_CHINESE_PLACE = re.compile(
    "|".join(sorted(CHINESE_PLACES, key=lambda name: (-len(name), name)))
    + rf"|(?<=[在到去]){CHINESE_LETTER}{{2,3}}[市省县区镇]"
)
_CHINESE_ALIAS = r"[，（(]?(?:又名|又叫|也叫|小名叫?|外号叫?|昵称是?|简称)"
_CHINESE_LINKS = {
    "place": ("lives_in", "住在 搬到 搬到了"),
    "organisation": ("works_at", "在 入职 入职了"),
    "project": ("works_on", "负责 参与"),
}


def _find_chinese(text: str) -> Graph:
    names = [
        Name(match[3] or match[4], "person", CHINESE_RELATIONS.get(match[2], "pet") if match[1] else "")
        for match in _RELATED.finditer(text)
        if match[3] or not _PLAIN_WORDS.match(match[4])
    ]
    names += [
        Name(match[1], "person", CHINESE_RELATIONS.get(match[2], ""))
        for match in _PERSON.finditer(text)
        if not _PLAIN_WORDS.match(match[1]) and not _CHINESE_PLACE.match(match[1])
    ]
    aliases = {
        name.text: match[1]
        for name in names
        if (
            match := re.search(
                rf"{name.text}{_CHINESE_ALIAS}({CHINESE_LETTER}{{2,4}}?)(?:[）)]|{_FOLLOWER})", text
            )
        )
    }
    names = [name._replace(aliases=(aliases[name.text],)) if name.text in aliases else name for name in names]
    names += [Name(called, "person") for called in _CALLED.findall(text) if called not in aliases.values()]
    organisations = [match[1] or match[2] for match in _CHINESE_ORGANISATION.finditer(text)]
    names += [
        Name(name, "organisation")
        for name in organisations
        if name not in CHINESE_PLACES and not re.match("一家|公司|家里", name)
    ]
    names += [Name(match[1], "project") for match in _PROJECT.finditer(text)]
    names += [
        Name(place, "place")
        for place in _CHINESE_PLACE.findall(text)
        if not any(place in name != place for name in organisations)
    ]
    people = [name.text for name in names[:12] if name.type == "person"]
    links = [
        Link(person, _CHINESE_LINKS[other.type][0], other.text)
        for person in people
        for other in names[:12]
        if other.type in _CHINESE_LINKS
        and any(f"{person}{verb}{other.text}" in text for verb in _CHINESE_LINKS[other.type][1].split())
    ]
    return Graph(tuple(names), tuple(links))


def is_plain_word(word: str) -> bool:
    """Capitalised or not, or begun like a surname, it is no person's name."""
    return word.lower() in _NOT_NAMES or bool(_CALENDAR.fullmatch(word) or _PLAIN_WORDS.match(word))
