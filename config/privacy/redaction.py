"""Removes secrets and private text before anything is stored, logged or sent to a model.

A secret is known by its shape, by its position, or by its name (see `names`). Every repeat that a match can
fail after is bounded, which keeps a scan linear in the length of the text.
Standard library only: the hook client imports this when it has to spool.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from config.privacy.names import (
    BARE,
    QUOTED,
    Kind,
    Span,
    find_named,
    fits,
    is_secret_literal,
    kind_of,
    unquoted,
)
from config.privacy.private import PRIVATE_MARK, UNCLOSED_MARK, remove_private, remove_private_lines
from config.privacy.values import could_be_password, is_ordinary, is_random, is_stand_in, looks_chosen

MARK = "[REDACTED]"
# Raise it whenever the rules find more than they did: stored text is then checked again.
EDITION = 2
CUT_MARK = "\n[cut]\n"


def gettext_noop(text: str) -> str:
    """Mark a text for translation, without Django."""
    return text


# What each mark stands for, in reports.
HIDDEN_PARTS = {
    MARK: gettext_noop("secrets"),
    PRIVATE_MARK: gettext_noop("private parts"),
    UNCLOSED_MARK: gettext_noop("all that follows a <private> tag which is never closed"),
    CUT_MARK: gettext_noop("the middle of very long texts"),
}

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]{0,60}-----|\Z)", re.DOTALL
)
# `tail` shows the end of a key without its beginning.
_HEADLESS_KEY = re.compile(
    r"(?m)^(?:[A-Za-z0-9+/=]{1,100}\r?\n){1,120}(?=-----END [A-Z0-9 ]{0,40}PRIVATE KEY)"
)
_COLOUR = re.compile(r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[0-9;]{0,20}[mK]")
_LONE_WORD = re.compile(r"(?m)^[!-~]{8,2000}(?=\r?$)")
_SECRET_HEADERS = ("authorization", "cookie", "set-cookie")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Framed(str):
    """Familiar's own wording around stored texts, each of which has been through `scrub` by itself.

    `withhold` does not apply the rules to it again. They would read across the end of a text into the frame.
    """


def scrub(text: str, limit: int | None = None) -> str:
    """The text without secrets or `<private>` parts. Past `limit` characters its middle is cut."""
    # Blocks go first, since a cut could take away the line that marks where one starts.
    text = _remove_keys(remove_private(storable(text)))
    if limit is not None and len(text) > limit + len(CUT_MARK):
        text = _cut_middle(text, limit)
    return _hide_secrets(text)


def scrub_json(value: Any, limit: int | None = None) -> Any:
    """`scrub` every string of a JSON value, and hide those under a key such as "password"."""
    if isinstance(value, str):
        return scrub(value, limit)
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            value = remove_private_lines(value)
        return [
            MARK if _follows_its_name(before, item) else scrub_json(item, limit)
            for before, item in pairwise([None, *value])
        ]
    if isinstance(value, dict):
        label = next((value[key] for key in ("name", "key", "Name", "Key") if key in value), "")
        names = dict.fromkeys(("value", "Value"), label) if isinstance(label, str) else {}
        return {
            storable(key) if key.isidentifier() and len(key) < 24 else scrub(key, limit): (
                MARK if _is_secret(names.get(key) or key, item) else scrub_json(item, limit)
            )
            for key, item in value.items()
        }
    return value


def count_marks(text: str) -> Counter[str]:
    """How many parts of each kind were taken out of a text, by their mark."""
    return +Counter({mark: text.count(mark) for mark in HIDDEN_PARTS})


def about_hidden_parts(text: str) -> str:
    """Say what `scrub` leaves out of a text, for whoever asked to store it. Empty if nothing is."""
    counts = count_marks(scrub(text))
    return "; ".join(f"Left out: {HIDDEN_PARTS[mark]} ({count})" for mark, count in counts.items())


def without_marks(text: str) -> str:
    """What a scrubbed text still says."""
    return text.replace(MARK, "").replace(PRIVATE_MARK, "").replace(UNCLOSED_MARK, "").strip()


def hide_answer(command: str, output: Any) -> Any:
    """`gh auth token` prints a secret with no name beside it: only the command says what it is."""
    kinds = {kind_of(word) for word in re.findall(r"[\w-]{2,60}", command[:500])}
    if kinds.isdisjoint({Kind.PASSWORD, Kind.KEY}) and not re.match(r"\s*pass ", command):
        return output

    def hide(word: re.Match[str]) -> str:
        return MARK if is_random(word[0]) and not re.search(r"[=:][^=]|\.\w{1,4}$", word[0]) else word[0]

    return map_texts(output, lambda text: _LONE_WORD.sub(hide, text))


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A text or a JSON value, with each text in it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [map_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {map_texts(key, change): map_texts(item, change) for key, item in value.items()}
    return value


def storable(text: str) -> str:
    """Replace what databases refuse: NUL, and halves of surrogate pairs."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def secrets_in(text: str) -> list[str]:
    """What `scrub` would take out as secrets."""
    keys = [*_PRIVATE_KEY.findall(text), *_HEADLESS_KEY.findall(text)] if "PRIVATE KEY" in text else []
    text = _COLOUR.sub("", _remove_keys(text))
    return keys + [text[start:end] for start, end in find_secrets(text)]


def _hide_secrets(text: str) -> str:
    """Colour codes part a name from its value, so a text that holds a secret loses them."""
    plain = _COLOUR.sub("", text)
    kept, position = [], 0
    for start, end in find_secrets(plain):
        kept += [plain[position:start], MARK]
        position = end
    return "".join(kept) + plain[position:] if kept else text


def _is_secret(name: str, value: Any) -> bool:
    if not isinstance(value, str | int) or isinstance(value, bool):
        return False
    if name.lower() in _SECRET_HEADERS:
        return bool(value)
    kind = kind_of(name[-60:])
    return kind is not None and is_secret_literal(name, kind, str(value))


def _follows_its_name(before: Any, item: Any) -> bool:
    """As in a list of arguments."""
    kind = kind_of(before) if isinstance(before, str) and len(before) < 40 and " " not in before else None
    return kind is not None and isinstance(item, str) and fits(kind, item)


def _remove_keys(text: str) -> str:
    if "PRIVATE KEY" not in text:
        return text
    text = _PRIVATE_KEY.sub(MARK, text)
    return _HEADLESS_KEY.sub(MARK + "\n", text) if "PRIVATE KEY" in text else text


def _cut_middle(text: str, limit: int) -> str:
    """Keep both ends, less the lines that the cut splits: they may hold a secret without its name."""
    head, tail = text[: limit // 2], text[-(limit // 2) :]
    margin = min(2000, limit // 8)
    head = head[: max(head.rfind("\n"), len(head) - margin)]
    line_end = tail.find("\n", 0, margin)
    return head + CUT_MARK + tail[margin if line_end < 0 else line_end + 1 :]


# Shapes and positions. Each rule's pattern marks the secret as its group `secret`.

# Other ways to write what the rules look for. Each has the length of its replacement, so positions hold.
_RESPELLED = {"\\\n": "  ", "\r\n": " \n", "İ": "I", "：": ":", "＝": "=", "\u3000": " ", "\xa0": " "}
_RESPELLED |= dict.fromkeys("“”「」『』【】", '"') | dict.fromkeys("‘’", "'")


class Rule:
    """Patterns are slow to compile and to run, so one reads only the lines that hold a lower-case cue."""

    def __init__(
        self, cues: str, pattern: str, judge: Callable[[str], object] = bool, lines: int = 1
    ) -> None:
        self.cues, self.pattern, self.judge, self.lines = cues.split(), pattern, judge, lines

    def find(self, text: str, lowered: str, cue: str) -> Iterator[Span]:
        end = 0
        while (at := lowered.find(cue, end)) >= 0:
            start, end = text.rfind("\n", 0, at) + 1, at
            for _ in range(self.lines):
                end = text.find("\n", end) + 1 or len(text)
            for match in re.compile(self.pattern, re.ASCII).finditer(text, start, end):
                span = unquoted(text, match.span("secret"))
                if not is_stand_in(secret := text[slice(*span)]) and self.judge(secret):
                    yield span


def _is_no_port(value: str) -> bool:
    return not re.fullmatch(r"[\d.]*:?\d{1,5}:\d{1,5}(?:/\w+)?|\d{1,5}|-.*", value)


def _stands_alone(value: str) -> bool:
    """Surely a secret, with no name before it to say so."""
    is_chosen = could_be_password(value) and re.search(r"[A-Z].*\d\d", value) is not None
    return (is_chosen or is_random(value)) and not re.search(r"[(=].", value.rstrip("="))


def _is_login(value: str) -> bool:
    """Beside a user's name stand hashes and versions too, which are in one case."""
    value = value.rstrip(".,")
    is_token = is_random(value) and not (value.islower() or value.isupper() or re.search("[(.]", value))
    return is_token or looks_chosen(value)


_VALUE = rf"(?P<secret>{QUOTED}|{BARE})"
_WORD = r"""(?P<secret>[!#-&(-_a-~]{6,300}+)"""
_SAME_COMMAND = r"[^\n|;&]{0,400}?"

_TOKEN_SHAPES = {
    "akia asia": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"(?:gh[pousr]|github_pat)_\w{20,}",
    "glpat- pypi-": r"glpat-[\w-]{16,}|pypi-Ag[\w-]{30,}",
    "sk-": r"sk-(?=[\w-]{0,100}?[A-Za-z0-9]{16})[\w-]{20,}",
    "k_live_ k_test_ whsec_": r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}",
    "xox xapp-": r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    "aiza ya29. gocspx-": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    "npm_ hf_ fam_ gsk_ xai- dop_v1_ shpat_": r"(?:npm_|hf_|fam_|gsk_|xai-|dop_v1_|shpat_)[A-Za-z0-9]{30,}",
    "pplx- r8_ lin_api_ ntn_ sbp_ dckr_pat_ glsa_ tvly- pcsk_ figd_ dapi atatt": (
        r"(?:pplx-|r8_|lin_api_|ntn_|sbp_|dckr_pat_|glsa_|tvly-|pcsk_|figd_|dapi(?=[0-9a-f]{32})|ATATT)"
        r"(?=[\w-]{0,40}\d)[\w=-]{24,}"
    ),
    "sg. hvs.": r"SG\.[\w-]{16,32}\.[\w-]{16,}|hvs\.[\w-]{20,}",
    "eyj": r"eyJ[\w-]{8,2000}\.[\w-]{8,20000}\.[\w-]*",
    "age-secret-key-": r"AGE-SECRET-KEY-1\w{20,}",
    "ltai akid": r"LTAI[A-Za-z0-9]{12,20}\b|AKID[A-Za-z0-9]{32}\b",
    "$2 $6$ $y$ $argon2 $apr1$": r"\$(?:2[aby]|6|y|argon2id?|apr1)\$[\w$./+=,]{24,}",
    ":aa": r"(?:bot)?\d{8,10}:AA[\w-]{30,}",
}

RULES = [
    *(
        Rule(cues, rf"(?:(?<![A-Za-z0-9])|(?<=%3D))(?P<secret>{shape})")
        for cues, shape in _TOKEN_SHAPES.items()
    ),
    # Addresses and connection strings
    Rule("://", r"://[^\s/:\"']{0,200}:(?P<secret>[^\s/\"']{1,300})@"),
    Rule("://", r"://[^\s/:@\"']{1,200}:(?!\d{1,5}/)(?P<secret>[^\s@\"']{1,300})@\w"),
    Rule("://", r"://(?P<secret>[\w-]{24,300})@"),
    Rule("@tcp( @unix( @(", r"\w:(?P<secret>[^\s:\"']{1,300})@(?:tcp|unix)?\("),
    Rule(
        "@",
        r"""(?:^|[\s"'=]|thin:)\w{1,40}[:/](?P<secret>[^\s:/"']{6,100})@(?!sha\d)[A-Za-z/\d]""",
        is_random,
    ),
    Rule("sqlplus expdp impdp", r"\b(?:sqlplus|expdp|impdp) (?:-\w+ )?\w{1,40}/(?P<secret>[^\s@]+)"),
    Rule(
        "hooks.slack.com /api/webhooks/ /bot/v2/hook/",
        r"(?:hooks\.slack\.com/services|/api/webhooks/\d{1,30}|/bot/v2/hook)/(?P<secret>[\w/-]{16,})",
    ),
    Rule("sig= code= key=", r"(?i:[?&](?:key|sig|code))=(?P<secret>[\w%./+-]{16,})"),
    # Headers
    Rule(
        "authorization",
        r"""(?i:authorization)\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\\?["']?"""
        r"""(?i:bearer|basic|token|bot|apikey)[ \t]{1,4}"""
        r"""(?![a-z]{1,20}(?: [a-z]|\b[.,]?$))(?P<secret>[^\s"'`\\]+)""",
        lambda value: not re.fullmatch("[A-Z_]+", value),
    ),
    Rule(
        "cookie",
        r"""(?i:cookie)(?:\\?["']?:[ \t]{0,4}| )\\?["']?"""
        r"""(?=[\w.-]{1,100}=)(?P<secret>[^\n"'\\]+)""",
        lambda cookies: any(map(could_be_password, re.split("[=; ]", cookies))),
    ),
    Rule("curl", rf"""\bcurl\s{_SAME_COMMAND}(?<!\S)-b ["']?[\w.-]{{1,100}}=(?P<secret>[^\s"']+)"""),
    # Files and languages that give a password a place instead of a name
    Rule(
        ":5432: :5433: :6432: :*:",
        r"(?m)^\s?[\w.*-]{1,100}:(?:\d{4,5}|\*):[\w*-]{1,64}:[\w.*-]{1,64}:(?P<secret>\S+)\s*$",
    ),
    Rule(
        "login",
        rf"\blogin\s{{1,9}}\S{{1,100}}\s{{1,9}}password[ \t]{_VALUE}",
        lambda value: len(value) > 5,
        lines=2,
    ),
    Rule(
        "password identified",
        r"""(?i:identified (?:with \w{1,40} )?by|(?:with|encrypted|login) password) """
        r"""(?P<secret>'[^'\n]{1,500}'|"[^"\n]{1,500}")""",
    ),
    # A user and then a password
    Rule(
        "auth login cred connect",
        rf"""(?i:auth|login|cred|connect)\w{{0,20}} ?[=:]? ?[(\[]"""
        rf"""(?:[^,()\n]{{1,100}}, ?){{1,3}}?(?=["']){_VALUE}\s?[,)\]]""",
        could_be_password,
    ),
    Rule(
        "log sign cred account user 账 帳 帐 登",
        r"(?:(?i:\b(?:log ?in|sign ?in|creds|credentials?|account|user(?:name)?)\b)"
        r"|[账帳帐][号號户戶]|登[录錄陆入])"
        rf"""[^\n/]{{0,40}}?[\w`"](?: / |/|:)[`"]?(?![^\s/]{{0,300}}/){_WORD}""",
        lambda value: could_be_password(value) and not value.islower(),
    ),
    Rule(
        "log sign 登",
        rf"""(?:(?i:\b(?:log|sign)(?:ged|ed)?[ -]?(?:in|on)(?:to)?\b)[^\n]{{0,60}}? (?:with|using|and) """
        rf"""|用(?=[^\n，。]{{6,300}}?登[录錄陆入]) ?)["'`]?{_WORD}""",
        _is_login,
    ),
    Rule(
        "admin root -u /p:",
        r"(?:(?<![\w/-])(?:admin|root)(?: and | ?[和/,，] ?| )|(?:-u |/u:)\S{1,100}?(?:,| /p:))" + _WORD,
        _is_login,
    ),
    # Programs whose short options take a password
    Rule(
        "mysql mariadb 7z rar",
        rf"\b(?:mysql|mariadb|7z|rar|unrar)\w{{0,10}}\b{_SAME_COMMAND} -p{_VALUE}",
        lambda value: value.isdigit() or _is_no_port(value),
    ),
    Rule("sshpass", rf"\bsshpass(?: -[^p\s]\S{{0,100}}){{0,4}} -p ?{_VALUE}"),
    Rule("login mongo", rf"(?: login|\bmongo\w{{0,10}})\b{_SAME_COMMAND} -p ?{_VALUE}", _is_no_port),
    Rule("-cli", rf"\b(?:redis|valkey)-cli\b{_SAME_COMMAND} (?:-a|(?i:auth)) {_VALUE}"),
    Rule(
        "sqlcmd zip bcp mosquitto ipmitool",
        rf"\b(?:sqlcmd|zip|unzip|bcp|mosquitto_\w+|ipmitool)\b{_SAME_COMMAND} -P ?{_VALUE}",
    ),
    Rule("ldap security", rf"\b(?:ldap[a-z]{{3,10}}|security add-\S{{1,30}})\b{_SAME_COMMAND} -w ?{_VALUE}"),
    Rule("openssl", rf"\bopenssl\b{_SAME_COMMAND} (?:-k |-pass(?:in|out)? pass:){_VALUE}"),
    Rule("ssh-keygen", rf"\bssh-keygen\b{_SAME_COMMAND} -[NP] {_VALUE}"),
    Rule("storepass keypass", rf"-(?:store|key)pass {_VALUE}"),
    Rule("secret", rf"\bgh secret set\b{_SAME_COMMAND} (?:-b|--body)[ =]{_VALUE}"),
    Rule("htpasswd", rf"\bhtpasswd -\w{{0,4}}b\w{{0,4}} (?:\S{{1,200}} ){{1,2}}{_VALUE}"),
    Rule("securestring", rf"(?i:ConvertTo-SecureString(?: -String)?) {_VALUE}"),
    Rule("secret", rf"\bsecrets? (?:set|create|put|add)\b{_SAME_COMMAND}\w={_VALUE}", is_random),
    Rule("user", rf"\b(?:add_user|net user) \S{{1,100}} {_VALUE}", could_be_password),
    Rule("login", rf"\w login(?: [\w.@-]{{1,60}})?? (?=\S{{10}}){_VALUE}", is_random),
    Rule("smbclient", rf"\bsmbclient\b{_SAME_COMMAND} -U ?[^\s%]{{1,100}}%{_VALUE}"),
    Rule(
        "curl http",
        rf"""\b(?:curl|https?)\s{_SAME_COMMAND}(?<!\S)(?:-[a-zA-Z]{{0,4}}u ?|-a |--(?:proxy-)?user[ =])"""
        r"""["']?[^\s:"']{0,200}:(?P<secret>[^\s"']+)""",
    ),
    Rule(
        "-pass",
        rf"(?<![\w-])--(?:[a-z]{{1,20}}-)?(?<!no-)(?<!ask-)pass(?:word|phrase)? (?!-){_VALUE}",
        lambda value: not is_ordinary(value) and not re.fullmatch("flag|option|argument", value),
    ),
    # Any other program that is given a user, and a likely password
    Rule("-u", rf" (?:-[uU]|--user(?:name)?)\b{_SAME_COMMAND} -[pP] ?{_VALUE}", is_random),
    Rule(
        "-stdin --with-token sudo chpasswd",
        rf"\b(?:echo|printf)(?: -n| '%s')? (?=[^\n|]{{1,500}}\|[^\n|]{{0,300}}?"
        rf"(?:-stdin|--with-token|sudo -S|chpasswd)){_VALUE}",
    ),
    # The value first: "… is my token", "用…作为密码", `echo … > token.txt`
    Rule(
        "pass pw secret token key cred 密 钥 鑰 令",
        rf"""(?<![!#-&(-_a-~]){_WORD}["'`]?"""
        r"(?:,? (?:- |— )?(?:is|was|as|for|that's|that is) (?:my|the|our|an?|your) "
        r"| (?:in|into|to)(?: [\w.-]{1,20}){1,3} as "
        r"| ?(?:是|就是|作[为為]|[当當]|[这這那][个個串把组組])| (?:>>?|\|) | (?:#|//) | \()"
        r"[^\n,，。]{0,30}?(?i:pass(?:w|ph|c)|pw|secret|token|key|cred|密[码碼]|[钥鑰]|口令|令牌)",
        _stands_alone,
    ),
]


# Every entry of a Kubernetes secret is one, whatever its name.
_MANIFEST_ENTRY = Rule(
    "data:", r"(?m)^ {2,8}[\w.-]{1,100}: (?P<secret>[A-Za-z0-9+/]{8,}+={0,2}) ?$", is_random, 30
)
_CUED = [(cue, rule) for rule in RULES for cue in rule.cues]


def find_secrets(text: str) -> list[Span]:
    """In order, and not overlapping."""
    for written, read in _RESPELLED.items():
        text = text.replace(written, read)
    if "\\n" in text:
        text = re.sub(r"""\\n(?=[^\n]{0,300}?(?:\\n|["']))""", " \n", text)  # lines inside a quoted string
    lowered = text.lower()
    cued = [(cue, rule) for cue, rule in _CUED if cue in lowered]
    cued += [("data:", _MANIFEST_ENTRY)] * ("kind: Secret" in text)
    found = [span for cue, rule in cued for span in rule.find(text, lowered, cue)]
    spans: list[Span] = []
    for start, end in sorted([*found, *find_named(text, lowered)]):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans
