"""Finds a secret by its name: a telling word, what links it to a value, and a value that fits.

The looser the link, the more the value must look like a secret. After `password=` any literal will do,
after "the password is" a likely password, and merely near the word only a random string.
Every look to either side of a name is bounded, which keeps a scan linear. Standard library only.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import islice

from config.privacy.values import (
    could_be_password,
    is_code,
    is_ordinary,
    is_place,
    is_random,
    is_stand_in,
    looks_chosen,
    pieces,
    vocabulary,
)

Span = tuple[int, int]


class Kind(Enum):
    PASSWORD = auto()  # chosen by a person, so it may be a plain word
    KEY = auto()
    PIN = auto()
    HINT = auto()  # often names something else, as "key" does


_CHINESE = {
    Kind.PASSWORD: "密[码碼]|口令|助[记記][词詞]",
    Kind.KEY: "[密秘私金][钥鑰匙]|令牌|[权權]杖|[凭憑][证證据據]|(?:授[权權]|激活|恢[复復])[码碼]",
    Kind.PIN: "(?:[验驗][证證]|安全|解[锁鎖]|[门門]禁|[提存]取|[访訪][问問]|[备備]用|[动動][态態])[码碼]",
}
_STEMS = "pass|pw|psk|secret|token|key|cred|auth|cookie|sess|bearer|jwt|sign[ai]|mnemonic|phrase|licen[sc]e"
_TELLING = re.compile(
    "|".join([_STEMS, "(?:pin|pat|sid|salt|sign|cv[vc]|otp|code|[as]k)(?![a-z])", *_CHINESE.values()])
)
_ENDINGS = {
    Kind.PASSWORD: ("password", "passwords", "passwd", "passphrase", "passcode", "pwd", "mnemonic"),
    Kind.KEY: ("secret", "token", "credential", "credentials", "apikey", "accesskey", "secretkey", "authkey"),
    Kind.HINT: ("key", "keys", "tokens", "secrets", "auth", "cookies", "session", "sessid", "signature"),
}
_WHOLE_WORDS = {
    Kind.PASSWORD: vocabulary("pw psk requirepass masterauth dbpass rootpw bindpw userpass sshpass"),
    Kind.KEY: vocabulary("creds cookie sessionid jsessionid phpsessid bearer jwt privatekey appkey"),
    Kind.PIN: vocabulary("pin pincode cvv cvc otp totp"),
    Kind.HINT: vocabulary("pass pat sid salt sign signing ak sk authorization license licence"),
}
# Words that make a secret of the word after them.
_QUALIFIERS = {
    "key": (
        Kind.KEY,
        vocabulary(
            """api access private secret signing encryption master license licence account auth app client ssh
            deploy admin service subscription shared preshared recovery product activation my our new"""
        ),
    ),
    "phrase": (Kind.PASSWORD, vocabulary("pass seed recovery secret")),
    "code": (Kind.PIN, vocabulary("access door gate alarm lock unlock security recovery backup auth safe")),
}
_NOT_SECRET = vocabulary(
    """public pub publishable host cache sort partition foreign idempotency object row routing dedup gpg page
    max min num unexpected"""
)
# After a telling word, these name something about the secret. Those of the first kind look random too.
_IDENTIFYING = vocabulary(
    "id ids uuid sha commit hash digest checksum fingerprint etag revision arn name ref version image branch"
)
_DESCRIBING = vocabulary(
    """file path dir url uri endpoint type kind length len size count limit usage budget ttl timeout age
    expiry expires expiration lifetime policy rule rules regex pattern field input label prompt header param
    env var prefix format algorithm method mode provider manager store helper hasher encoder validator form
    page reset strength error required enabled stdin authentication user username email py js ts go rs txt"""
)
_DESCRIBING_CHINESE = re.compile(
    "的?(?:[长長强強]度|[规規][则則]|策略|管理|文件|加密|算法|字段|有效期|[类類]型|[数數]量)"
)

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
_OWN_LABEL = re.compile(r"""([A-Za-z_-]{2,30})(?:["']?(?P<sign>[:=]) ?["']?| is | )\Z""")
_CELL_BORDER = re.compile(r" *[|│,\t] *| {2,}")
NEAR_WORDS, NEAR_CHARACTERS, NEAR_LINES, LONGEST_ROW = 14, 1500, 3, 600


@lru_cache(maxsize=512)
def kind_of(name: str, *, before: str = "", after: str = "") -> Kind | None:
    """What a name such as `DB_PASSWORD_STAGING` says of its value. In speech its neighbours count too."""
    words = [word for word in pieces(name) if not word.isdigit()]
    if name.lower() == "1password" or name in ("PWD", "OLDPWD", "PASS"):
        return Kind.HINT
    for at in reversed(range(len(words))):
        previous = words[at - 1] if at else before.lower()
        kind = _kind_of_word(words[at], previous, is_compound=at > 0, is_constant=name.isupper())
        if kind is None:
            continue
        rest = {*words[at + 1 :], after.lower()}
        if (previous in _NOT_SECRET and kind != Kind.PASSWORD) or (
            rest & _IDENTIFYING and words[at] != "secret"
        ):
            return None
        if rest & (_DESCRIBING | _IDENTIFYING) or (words[0] == "test" and not name.isupper()):
            return Kind.HINT
        return kind
    return next(
        (kind for kind, pattern in _CHINESE.items() if not name.isascii() and re.search(pattern, name)), None
    )


def _kind_of_word(word: str, previous: str, *, is_compound: bool, is_constant: bool) -> Kind | None:
    if word in _QUALIFIERS and previous in _QUALIFIERS[word][1]:
        return _QUALIFIERS[word][0]
    if word == "pass" and is_compound and (is_constant or not is_ordinary(previous)):
        return Kind.PASSWORD
    return next(
        (kind for kind in Kind if word in _WHOLE_WORDS[kind] or word.endswith(_ENDINGS.get(kind, ()))), None
    )


def find_named(text: str, lowered: str) -> Iterator[Span]:
    position = covered = 0
    while hit := _TELLING.search(lowered, position):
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
            kind = Kind.HINT if _DESCRIBING_CHINESE.match(text, position) else kind_of(hit[0])
        if kind and position > covered:
            for span in _values_of(text, (start, position), kind):
                covered = span[1] if span[0] - position < 50 else covered
                yield span


def _take(pattern: re.Pattern[str], text: str, position: int) -> str:
    return match[0] if (match := pattern.match(text, position)) else ""


def _values_of(text: str, name: Span, kind: Kind) -> list[Span]:
    if assignment := _ASSIGNMENT.match(text, name[1], name[1] + 20 * NEAR_CHARACTERS):
        if span := _assigned(text, name, kind, assignment):
            return [span]
        if is_stand_in(text[slice(*unquoted(text, assignment.span("value")))]):
            return []
    elif kind == Kind.PASSWORD and (span := _spoken(text, name[1])):
        return [span]
    return [*_nearby(text, name[1], kind), *_column(text, name, kind)]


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
    is_passphrase = kind == Kind.PASSWORD and (not is_sentence or any(map(is_random, words)))
    return (start, end + len(rest)) if is_passphrase else None


def is_secret_literal(name: str, kind: Kind, value: str) -> bool:
    """For a value that is surely text, and surely this name's: one in quotes, or in JSON."""
    if is_stand_in(value) or is_place(value):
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
    if not said:
        return None
    if said["quoted"]:
        return said.span("quoted") if is_secret_literal("", Kind.PASSWORD, said["quoted"]) else None
    return None if is_ordinary(said["bare"]) or is_stand_in(said["bare"]) else said.span("bare")


def _nearby(text: str, position: int, kind: Kind) -> Iterator[Span]:
    reach = NEAR_WORDS // 2 if kind in (Kind.HINT, Kind.PIN) else NEAR_WORDS
    for word in islice(_WORD.finditer(text, position, position + NEAR_CHARACTERS), reach):
        value = word[0].strip("*").rstrip(".?")
        if len(value) < 4 or (len(value) < 8 and value.isalpha()) or (value.islower() and kind_of(value)):
            continue
        start = word.start() + word[0].index(value)
        if fits(kind, value) and _belongs(text, position, start, value, kind):
            rest = _take(_REST_OF_WORD, text, start).rstrip(".,;:?)]}*")
            if not is_code(rest) and not is_place(rest):
                yield start, start + max(len(rest), len(value))


def _belongs(text: str, name_end: int, start: int, value: str, kind: Kind) -> bool:
    """Is the value that of the name before it, or something else that happens to stand there?"""
    between = text[name_end:start]
    lines = between.count("\n")
    if lines > NEAR_LINES or value.startswith("--") or between.endswith(("[", "{", "\\")):
        return False
    label = _OWN_LABEL.search(between[-40:])
    own = pieces(label[1])[-1:] if label else []
    if own and own[0] in _IDENTIFYING:
        return False
    is_value = own in (["value"], ["default"], ["data"]) or between.endswith("<string>")
    if label and label["sign"] and not is_value and (lines or label["sign"] == "=" or '"' in label[0]):
        return False  # it has a name of its own
    following = text[start + len(value) : start + len(value) + 40]
    if following.startswith("=") or (lines and not is_value and re.match(r":|[ \t]+\w", following)):
        return False  # another name, or another row of a listing
    is_adjacent = len(between) < 50 and not between.strip(" \t\\\"'`*|│>-,()了")
    is_given = is_value or is_adjacent or _POINTER.search(between[-24:]) is not None
    if value.isdigit():
        is_counted = re.match(r" ?(?:[a-z]+s\b|[次个個位年])", following) or between.endswith((":", "(", ","))
        is_said = len(between) < 50 and _SAID.search(between)
        return bool(
            (is_said or (is_adjacent and len(value) >= 6 - 2 * (kind == Kind.PIN))) and not is_counted
        )
    if kind in (Kind.HINT, Kind.PIN):
        return is_given and (is_value or not lines or between.rstrip("` \n").endswith(":"))
    if is_random(value):
        is_short_hash = len(value) < 16 and re.fullmatch("[0-9a-f]+", value)
        return is_given if is_short_hash or "-" in value else True
    is_identifier = re.fullmatch(r"[a-z\d]+(?:[_.-][a-z\d]+)+|[A-Z\d_]+", value)
    is_close = len(between) < (60 if kind == Kind.PASSWORD else 10) and not lines
    return (is_given or looks_chosen(value)) and not is_identifier and (is_value or is_close)


# A table whose heading is the name


def _column(text: str, name: Span, kind: Kind) -> Iterator[Span]:
    floor = max(0, name[0] - LONGEST_ROW)
    line_start = text.rfind("\n", floor, name[0]) + 1
    line_end = text.find("\n", name[1], name[1] + LONGEST_ROW)
    if line_end < 0 or line_start < floor or kind == Kind.HINT:
        return
    headings = _CELL_BORDER.split(text[line_start:line_end].strip())
    column = len(_CELL_BORDER.split(text[line_start : name[1]].lstrip())) - 1
    if len(headings) < 2 or not re.fullmatch(r"""[\w "*-]{1,30}""", headings[column]):
        return
    misses = 0
    while misses < 3 and line_end < len(text):  # a rule under the headings is one miss
        row = text[line_end + 1 : line_end + 1 + LONGEST_ROW].partition("\n")[0]
        cells = _CELL_BORDER.split(row.strip())
        value = cells[column].strip("\"'`* ") if len(cells) == len(headings) else ""
        if value and fits(kind, value) and not is_code(value) and not kind_of(value):
            start = line_end + 1 + row.rindex(value)
            yield start, start + len(value)
        elif value != "[REDACTED]":
            misses += 1
        line_end += 1 + len(row)
