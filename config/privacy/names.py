"""Finds a secret by its name: a telling word, what links it to a value, and a value that fits.

The looser the link, the more the value must look like a secret. After `password=` any literal will do,
after "the password is" a likely password, and merely near the word only a random string.
Every look to either side of a name is bounded, which keeps a scan linear. Standard library only.
"""

import re
from collections.abc import Iterator
from itertools import islice

from config.privacy.kinds import (
    DESCRIBING,
    DESCRIBING_CHINESE,
    IDENTIFYING,
    TELLING,
    Kind,
    is_issued,
    kind_of,
)
from config.privacy.values import (
    could_be_password,
    is_code,
    is_made_up,
    is_name,
    is_ordinary,
    is_phrase,
    is_place,
    is_random,
    is_stand_in,
    is_term,
    looks_chosen,
    pieces,
)

Span = tuple[int, int]


_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_REST_OF_NAME = re.compile(r"(?:[.-]?[A-Za-z0-9_]){0,60}")
_LAST_WORD = re.compile(r"([A-Za-z]+) \Z")
_NEXT_WORD = re.compile(r" [A-Za-z]{2,15}\b")

QUOTED = r"""\\"(?:[^"\\\n]|\\[^"\n])+(?:\\")?|"(?:[^"\\\n]|\\.)+"?|'[^'\n]+'?"""
BARE = r"""(?:[^\s"'`;&|<>\\，。；]|\\[^"\n]|[;&|<>](?=[^\s=;&|<>"']{1,64}(?:[\s"']|\Z)))+"""
_ASSIGNMENT = re.compile(
    r"""[\\"'`*\]]{0,5}(?:(?:\??: ?| )[\w.&\[\]|]{1,40}(?: \| \w{1,9})?(?= = ))?"""  # closers, and a type
    r"(?P<sign>[ \t]{0,40}(?::=|=>|\?=|=(?![=~])|:-|:(?![:?])|>(?=[^<\n]{1,500}</))(?:\*\* )?[ \t]{0,40}+)"
    rf"""(?:(?:[bru@]|r#{{1,3}})(?=["']))?(?=(?P<value>{QUOTED}|`[^`\n]+`|<[\w -]{{1,40}}>|{BARE}))"""
)
_WORD = re.compile(r"[!#-&*+\-./0-9?-Z^_a-z~]+(?:=+(?![\w\"'$]))?")
_REST_OF_WORD = re.compile(r"(?:(?!</|[;&,][\w ]{1,30}=)[!#-&(-\[\]-_a-{}~]){0,500}")
# What stands right before a value that is being given.
_POINTER = re.compile(
    r"""(?:\b(?:is|was|be|to|as|now|use|try|value|default|or|string)|'s"""
    r"""|[:=|,，(是为為成用→]|[-=]>|\?\?| [-—–])[\s\\"'`*:=>,(]{0,12}\Z""",
    re.IGNORECASE,
)
_SAID = re.compile(r"(?:\b(?:is|was|to|value)|'s|[是为為成])\W*\Z|: \Z")
_COPULA = re.compile(
    r"""(?: (?:for|to|of|on|at|in)(?: [\w.'-]{1,30}){1,5}?)?"""
    r"""(?: is| was|'s| will be)(?: now| still| just)?:? """
    r"""|(?: has been| was| is)?(?: changed| set| reset)? to (?=["'`]|[a-z]{9})"""
    r"""|\((?=["'])| ?(?:就?是|[改设設换換]?[为為成])了?[: ]{0,3}"""
)
_SPOKEN = re.compile(
    r"""(["'`])(?P<quoted>[^"'`\n]{4,200})\1"""
    r"""|(?P<bare>[A-Za-z-]{6,60})(?=[.!]?(?:\n|\Z)|[.,] |[，。])"""
)
_OWN_LABEL = re.compile(r"""([A-Za-z_-]{2,30})(?:\\?["']?(?P<sign>[:=]) ?\\?["']?| is | )\Z""")
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_SHORT_HASH = re.compile(r"[0-9a-f]{7,15}")
# Ids whose own form says that they are public: digests with their algorithm, content ids, wallets' addresses.
_PUBLIC_ID = re.compile(r"sha\d+-\S+|(?:baf[a-z]|k51q)[a-z0-9]{12,}|Qm[A-Za-z0-9]{44}|0x[0-9a-fA-F]{40}")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_CELL_BORDER = re.compile(r" *[|│,\t] *| {2,}")
NEAR_WORDS, NEAR_CHARACTERS, NEAR_LINES, LONGEST_ROW = 14, 1500, 3, 600


def find_named(text: str, lowered: str) -> Iterator[Span]:
    position = covered = 0
    while hit := TELLING.search(lowered, position):
        start, position = hit.span()
        if hit[0].isascii():
            lead = text[max(0, start - 60) : start]
            start -= len(lead) - len(lead.rstrip(_NAME_CHARACTERS))
            position += len(_take(_REST_OF_NAME, text, position))
            before = _LAST_WORD.search(text, max(0, start - 16), start)
            after = _take(_NEXT_WORD, text, position).strip()
            kind = kind_of(text[start:position], before=before[1] if before else "", after=after)
            if kind and text.endswith("/", 0, start) and not text.endswith(" /", 0, start):
                kind = Kind.HINT  # a file's name
        else:
            kind = Kind.HINT if DESCRIBING_CHINESE.match(text, position) else kind_of(hit[0])
        if kind and position > covered:
            for span in _values_of(text, (start, position), kind):
                if not _is_an_example(text[start:position], kind, text[slice(*span)]):
                    covered = span[1] if span[0] - position < 50 else covered
                    yield span


def _is_an_example(name: str, kind: Kind, value: str) -> bool:
    """Is it a test's or a manual's value? A setting in capitals may really be `my-admin-token`."""
    names_itself = not name.isupper() and "token" in pieces(value[:200]) and is_phrase(value)
    return is_issued(name, kind) and (names_itself or is_made_up(value))


def _take(pattern: re.Pattern[str], text: str, position: int) -> str:
    return match[0] if (match := pattern.match(text, position)) else ""


def _values_of(text: str, name: Span, kind: Kind) -> list[Span]:
    if assignment := _ASSIGNMENT.match(text, name[1], name[1] + 20 * NEAR_CHARACTERS):
        if _ends_a_string(text, assignment.start("value")):
            return []
        if span := _assigned(text, name, kind, assignment):
            return [span]
        value = text[slice(*unquoted(text, assignment.span("value")))]
        if is_stand_in(value) or _is_an_example(text[slice(*name)], kind, value):
            return []
    elif kind == Kind.PASSWORD and (span := _spoken(text, name[1])):
        return [span]
    return [*_nearby(text, name, kind), *_column(text, name, kind)]


def _ends_a_string(text: str, at: int) -> bool:
    """In `input("Password: ")` the quote after the name closes a text, and opens no value."""
    if not re.match(r'"(?:[ ,)]|$)', text[at : at + 2]):
        return False
    line = text[max(at - LONGEST_ROW, 0) : at].rpartition("\n")[2]
    return len(re.findall(r'(?<!\\)"', line)) % 2 == 1


def unquoted(text: str, span: Span) -> Span:
    """Quotes stay, so that a command or JSON still parses."""
    start, end = span
    quote = next((mark for mark in ('\\"', '"', "'", "`") if text.startswith(mark, start)), "")
    start += len(quote)
    return start, end - len(quote) * text.endswith(quote, start, end)


# name = value


def _assigned(text: str, name: Span, kind: Kind, assignment: re.Match[str]) -> Span | None:
    start, end = unquoted(text, assignment.span("value"))
    label, value = text[slice(*name)], text[start:end]
    if start > assignment.start("value"):
        is_command = text[start - 1] == "`" and " " in value
        return (start, end) if not is_command and is_secret_literal(label, kind, value) else None
    if is_stand_in(value) or is_code(value):
        return None
    if value[0].isascii() and max(value) >= "⺀":  # Chinese goes on without a space
        value = re.split(r"[^!-~]", value)[0]
    value = value.rstrip(",") if "(" in value or "{" in value else value.rstrip(",)}]")
    end = start + len(value)
    if not value or is_place(value):
        return None
    is_in_code = is_issued(label, kind) and not label.isupper() and value.isidentifier()
    if is_in_code and is_name(value) and (kind_of(value) or is_term(value)):
        return None  # a type or a variable, as in `key: Ed448PrivateKey`
    if fits(kind, value):
        return start, end
    if kind in (Kind.HINT, Kind.PIN) or not value.isascii() or (kind == Kind.KEY and value.isdigit()):
        return None
    # Plain words are left, which may as well be a variable, a type or a message.
    rest = text[end : end + 300].partition("\n")[0].partition(" #")[0].rstrip()
    is_setting = kind == Kind.PASSWORD or label.isupper() or re.search("(?i)secret|key", label)
    if assignment["sign"] in ("=", ":-", ">"):
        is_variable = rest[:1] in (",", ")") or (kind_of(value) and "_" in value and not label.isupper())
        is_long = is_setting or len(value) >= 8
        return (start, end) if is_long and not (is_variable or is_ordinary(value) or value == label) else None
    words = (value + rest).split()
    if not is_setting or len(value + rest) < 5 or not re.fullmatch(r"[\w -]*", rest) or not rest.isascii():
        return None
    if len(words) == 1:
        is_variable = kind_of(value) and (len(pieces(value)) > 1 or "=" in assignment["sign"])
        is_variable = is_variable or label.startswith(("self.", "this."))
        return None if is_variable or is_ordinary(value) else (start, end)
    is_sentence = 3 * sum(map(is_ordinary, words)) > len(words) or any(len(word) < 3 for word in words)
    is_sentence = is_sentence or words[-1].lower() in DESCRIBING | IDENTIFYING
    is_passphrase = kind == Kind.PASSWORD and (not is_sentence or any(map(is_random, words)))
    return (start, end + len(rest)) if is_passphrase else None


def is_secret_literal(name: str, kind: Kind, value: str) -> bool:
    """For a value that is surely text, and surely this name's: one in quotes, or in JSON."""
    if is_stand_in(value) or is_place(value) or _is_an_example(name, kind, value):
        return False
    words = value[:300].split()
    if fits(kind, value) and len(words) == 1:
        return True
    if kind in (Kind.HINT, Kind.PIN) or len(value) < 4 or not words:
        return False
    if kind == Kind.KEY and not (name.isupper() or "secret" in name.lower()):
        return any(map(is_random, words)) or (len(words) == 1 and len(value) >= 12 and not kind_of(value))
    is_caption = max(value) >= "⺀" or (len(words) > 1 and any(kind_of(word) for word in words))
    return not is_caption and 2 * sum(map(is_ordinary, words)) <= len(words)


def fits(kind: Kind, value: str) -> bool:
    """Is this a secret, given that something points from a name of this kind to it?"""
    if kind == Kind.HINT:
        return (len(value) >= 10 and is_random(value)) or looks_chosen(value)
    if value.replace("-", "").isdigit() and not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return len(value) >= (12 if kind == Kind.KEY else 4)
    if kind == Kind.PIN:
        return is_random(value) and not re.fullmatch("[0-9a-f]+", value)
    return could_be_password(value) and not is_stand_in(value)


# Speech, and every syntax that puts something between a name and its value


def _spoken(text: str, position: int) -> Span | None:
    """As in "the password is swordfish", but not "the password is wrong"."""
    copula = _COPULA.match(text, position)
    said = copula and _SPOKEN.match(text, copula.end())
    if not (copula and said):
        return None
    if said[0].startswith("`") and _is_quoted_code(said["quoted"], copula[0]):
        return None
    if said["quoted"]:
        return said.span("quoted") if is_secret_literal("", Kind.PASSWORD, said["quoted"]) else None
    return None if is_ordinary(said["bare"]) or is_stand_in(said["bare"]) else said.span("bare")


def _is_quoted_code(value: str, link: str) -> bool:
    """As in "the password is `config.password`", and "pass the password to `hashAndStore`"."""
    return is_code(value) or (link == " to " and is_name(value) and not could_be_password(value))


def _nearby(text: str, name: Span, kind: Kind) -> Iterator[Span]:
    """The values that stand within a few words of the name, and belong to it."""
    position = name[1]
    if text.startswith("@", position):
        return  # a host follows, as in user:password@host
    reach = NEAR_WORDS // 2 if kind in (Kind.HINT, Kind.PIN) else NEAR_WORDS
    for word in islice(_WORD.finditer(text, position, position + NEAR_CHARACTERS), reach):
        value = word[0].strip("*").rstrip(".?")
        if len(value) < 4 or (len(value) < 8 and value.isalpha()) or (value.islower() and kind_of(value)):
            continue
        start = word.start() + word[0].index(value)
        if fits(kind, value) and _belongs(text, name, start, value, kind):
            rest = _take(_REST_OF_WORD, text, start).rstrip(".,;:?)]}*")
            if not is_code(rest) and not is_place(rest):
                yield start, start + max(len(rest), len(value))


def _belongs(text: str, name: Span, start: int, value: str, kind: Kind) -> bool:
    """Is the value that of the name before it, or something else that happens to stand there?"""
    gap = _Gap(text[name[1] : start], following=text[start + len(value) : start + len(value) + 40])
    if gap.lines > NEAR_LINES or value.startswith(("--", "//")) or gap.leads_elsewhere:
        return False
    if not gap.is_value_field and _is_something_else(text[slice(*name)], kind, value, gap):
        return False
    if value.isdigit():
        is_long = len(value) >= (4 if kind == Kind.PIN else 6)
        return (gap.is_said or (gap.is_adjacent and is_long)) and not gap.counts_something
    if kind in (Kind.HINT, Kind.PIN):
        return gap.points and (gap.is_value_field or not gap.lines or gap.text.rstrip("` \n").endswith(":"))
    if is_random(value):
        is_an_id = "-" in value and (len(value) < 20 or value.islower() or value.isupper())
        return gap.points or not is_an_id
    is_identifier = re.fullmatch(r"[a-z\d]+(?:[_.-][a-z\d]+)+|[A-Z\d_]+", value)
    is_close = len(gap.text) < (60 if kind == Kind.PASSWORD else 10) and not gap.lines
    return (gap.points or looks_chosen(value)) and not is_identifier and (gap.is_value_field or is_close)


class _Gap:
    """What stands between a name and a value near it, and what follows the value."""

    def __init__(self, text: str, *, following: str) -> None:
        self.text, self.following = text, following
        self.lines = text.count("\n")
        self._label = _OWN_LABEL.search(text[-40:])
        self._own_name = pieces(self._label[1])[-1] if self._label and pieces(self._label[1]) else ""
        # As in {"name": "DB_PASSWORD", "value": …}
        self.is_value_field = self._own_name in ("value", "default", "data") or text.endswith("<string>")
        self.is_adjacent = len(text) < 50 and not text.strip(" \t\\\"'`*|│>-,()了")
        self.is_said = len(text) < 50 and _SAID.search(text) is not None  # "… is", "changed to", "…是"
        self.points = self.is_value_field or self.is_adjacent or _POINTER.search(text[-24:]) is not None

    @property
    def leads_elsewhere(self) -> bool:
        """Has the value a name of its own, or is it an index, another name or another row of a listing?"""
        if self.text.endswith(("[", "{", "\\", ";base64,")) or self.following.startswith("="):
            return True
        if self._own_name in IDENTIFYING:
            return True
        if self.is_value_field:
            return False
        label = self._label
        if label and label["sign"] and (self.lines or label["sign"] == "=" or '"' in label[0]):
            return True
        return bool(self.lines and re.match(r":|[ \t]+\w", self.following))

    @property
    def counts_something(self) -> bool:
        is_amount = re.match(r" ?(?:[a-z]+s\b|[次个個位年])", self.following)
        return bool(is_amount) or self.text.endswith((":", "(", ","))

    @property
    def is_direct(self) -> bool:
        """Is the value said to be the name's, or does it stand right beside it or alone below it?"""
        if self.lines:
            return not re.search(
                r"\w", self.text[self.text.index("\n") :] + self.following.partition("\n")[0]
            )
        return self.is_said or not re.search(r"\w", self.text)


def _is_something_else(name: str, kind: Kind, value: str, gap: _Gap) -> bool:
    """Is it a name, a commit or an id? Talk about code is full of them, so they need a closer link."""
    if _PUBLIC_ID.fullmatch(value):
        return True
    if _SHORT_HASH.fullmatch(value) and not value.isdigit():
        return not gap.is_direct
    if _UUID.fullmatch(value):
        return kind == Kind.HINT and not (name.lower().endswith("key") and gap.is_direct)
    if not is_name(value):
        return False
    if not re.search(r"\d", value) or is_issued(name, kind):
        return True
    return kind != Kind.PASSWORD and not gap.is_direct


# A table whose heading is the name


def _column(text: str, name: Span, kind: Kind) -> Iterator[Span]:
    floor = max(0, name[0] - LONGEST_ROW)
    line_start = text.rfind("\n", floor, name[0]) + 1
    line_end = text.find("\n", name[1], name[1] + LONGEST_ROW)
    if line_end < 0 or line_start < floor or kind == Kind.HINT:
        return
    headings = _CELL_BORDER.split(text[line_start:line_end].strip())
    column = len(_CELL_BORDER.split(text[line_start : name[1]].lstrip())) - 1
    if len(list(filter(None, headings))) < 2 or not re.fullmatch(r"""[\w "*-]{1,30}""", headings[column]):
        return
    misses = 0
    while misses < 3 and line_end < len(text):  # a rule under the headings is one miss
        row = text[line_end + 1 : line_end + 1 + LONGEST_ROW].partition("\n")[0]
        cells = _CELL_BORDER.split(row.strip())
        value = cells[column].strip("\"'`* ") if len(cells) == len(headings) else ""
        names_something = value and (is_code(value) or kind_of(value) or _CONSTANT.fullmatch(value))
        if value and fits(kind, value) and not names_something:
            start = line_end + 1 + row.rindex(value)
            yield start, start + len(value)
        elif value != "[REDACTED]":
            misses += 1
        line_end += 1 + len(row)
