"""Finds the secrets in a text: by their shape or position here, and by their name in `names`.

Each rule's pattern marks the secret as its group `secret`. Every repeat that a match can fail after is
bounded, which keeps a scan linear in the length of the text. Standard library only.
"""

import re
from collections.abc import Callable, Iterator

from config.privacy.names import BARE, QUOTED, Span, find_named, unquoted
from config.privacy.values import (
    could_be_password,
    is_made_up,
    is_name,
    is_ordinary,
    is_random,
    is_stand_in,
    looks_chosen,
)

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
    value = value.strip("*")  # Markdown's bold
    if is_name(value) and not re.search(r"\d\d", value):
        return False
    is_chosen = could_be_password(value) and re.search(r"[A-Z].*\d\d", value) is not None
    return (is_chosen or is_random(value)) and not re.search(r"[(=].", value.rstrip("="))


def _is_login(value: str) -> bool:
    """Beside a user's name stand hashes and versions too, which are in one case."""
    value = value.rstrip(".,")
    is_other = value.islower() or value.isupper() or re.search("[(.]", value) or is_name(value)
    is_token = is_random(value) and not is_other
    return is_token or looks_chosen(value)


_VALUE = rf"(?P<secret>{QUOTED}|{BARE})"
_WORD = r"""(?P<secret>[!#-&(-_a-~]{6,300}+)"""
_AFTER_SCHEME = r"://(?!user(?:name)?:pass(?:word)?@)"  # but not a manual's example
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
    Rule("://", _AFTER_SCHEME + r"[^\s/:\"']{0,200}:(?P<secret>[^\s/\"']{1,300})@"),
    Rule("://", _AFTER_SCHEME + r"[^\s/:@\"']{1,200}:(?!\d{1,5}/)(?P<secret>[^\s@\"']{1,300})@\w"),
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
        lambda value: not re.fullmatch("[A-Z_]+", value) and not is_made_up(value),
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
        r"(?:(?i:(?<![/-])\b(?:log ?in|sign ?in|creds|credentials?|account|user(?:name)?)\b(?!-))"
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
_INSIDE_BASE64 = re.compile(r"(?<=[A-Za-z0-9+/]{20})[A-Za-z0-9+/]{300,}|(?m:^[A-Za-z0-9+/]{60,80} ?\n){4,}")
_CUED = [(cue, rule) for rule in RULES for cue in rule.cues]


def find_secrets(text: str) -> list[Span]:
    """Where the secrets of a text stand, in order and not overlapping."""
    for written, read in _RESPELLED.items():
        text = text.replace(written, read)
    if "\\n" in text:
        text = re.sub(r"""\\n(?=[^\n]{0,300}?(?:\\n|["']))""", " \n", text)  # lines inside a quoted string
    # By chance, a picture in base64 spells "pw", "key" and the starts of tokens. They name nothing there.
    lowered = _INSIDE_BASE64.sub(lambda blob: " " * len(blob[0]), text).lower()
    cued = [(cue, rule) for cue, rule in _CUED if cue in lowered]
    if "kind: Secret" in text:
        cued.append(("data:", _MANIFEST_ENTRY))
    found = [span for cue, rule in cued for span in rule.find(text, lowered, cue)]
    spans: list[Span] = []
    for start, end in sorted([*found, *find_named(text, lowered)]):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans
