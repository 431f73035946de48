"""Names in English: capitalised words, typed by the words around them."""

import re
from itertools import pairwise

from knowledge.language.rules.graph import Graph, Link, Name
from knowledge.language.rules.literals import MONTH, WEEKDAY
from knowledge.language.rules.phrases_english import PAST_FORMS
from knowledge.language.rules.places import is_place
from knowledge.language.rules.vocabulary import GENERIC, PRODUCTS, RELATIONS, SINGULAR, words

_WORD = r"[A-ZÀ-ÖØ-ÞĀ-Ž](?:[a-zA-Z0-9À-ɏ]|[-.&](?=[A-Z0-9]|js\b)|'(?=[A-Z]))*[+#]*|i(?:Phone|Pad|OS)|macOS"
_RUN = re.compile(
    rf"(?<![A-Za-z0-9À-ɏ@/._'-])(?:{_WORD})(?: (?:(?:of|de|van|von|da|&) )?(?:{_WORD})){{0,5}}(?![A-Za-z@/_])"
)
_TITLE = re.compile(r"\b(Dr|Mr|Mrs|Ms|Prof|St)\. ")
_NUMBERED_PLACE = re.compile(
    r"\b(?:room|building|gate|suite|office|floor|terminal) [A-Z]?\d{1,5}[A-Z]?\b", re.IGNORECASE
)
_CALENDAR = re.compile(rf"{MONTH}|{WEEKDAY}s?", re.IGNORECASE)
_NOT_NAMES = (
    RELATIONS
    | GENERIC
    | SINGULAR
    | words(
        "i user a an the my our your his her their its he she it we they you this that these those there "
        "here what who when where why how if in on at to for from with by of as and but or so not no yes ok "
        "please call always never use do don last next every each all some most many both one two three "
        "after before since during while today yesterday tomorrow tonight now recently currently also "
        "actually however sometimes usually remember note maybe everyone someone nobody people team work "
        "life music art nature family coffee tea lunch dinner breakfast standup production am pm utc tv id "
        "api cli ci pr ui url sql http json english chinese french spanish german japanese italian mandarin "
        "portuguese"
    )
)
_ORGANISATION = re.compile(
    r"\b(?:Inc|Ltd|LLC|GmbH|Corp|Corporation|Company|Labs?|Group|University|College|School|Institute|Hospital"
    r"|Clinic|Bank|Foundation|Agency|Studios?|Systems|Technologies|Club)\b"
)
_PLACE = re.compile(
    r"\b(?:Street|Road|Avenue|Park|Lake|River|Mount|Mountains|Beach|Island|City|Canyon|Valley|Bay|Airport)\b"
)
_KIN = "|".join(sorted(RELATIONS))
_ROLE_BEFORE = re.compile(
    rf"(?:\b(my|user's|our|i have an?|user has an?) (?:\w+ )?)?\b({_KIN})(?:'s name is|,| is| named| called"
    r"| is called| is named)? $",
    re.IGNORECASE,
)
_ROLE_AFTER = re.compile(rf"(?: is|,) (?:my|(?:the )?user's|our) (?:\w+ )?({_KIN})\b(?!')", re.IGNORECASE)
_ALIAS = re.compile(
    r",? \(?(?:also known as|known as|aka|a\.k\.a\.|(?:who )?goes by|nicknamed|is also called"
    r"|is also known as|is short for|or just) [\"']?| \(",
    re.IGNORECASE,
)
_ACTS = re.compile(
    rf"(?: \w+ly| also| now| just| often| never| always| still)? (?:\w{{2,}}ed"
    rf"|{'|'.join(sorted(PAST_FORMS.keys() - {'was', 'were', 'been'}))}|has|read|lent|quit|"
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
_KIN_LINK = re.compile(rf"'s ({_KIN})(?:,| is)? ")


def find(text: str) -> Graph:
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
