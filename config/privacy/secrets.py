"""What a secret looks like in commands, their output and conversation.

Each rule's pattern marks the secret as its group `secret`. Every repeat that a match can fail after
is bounded, which keeps a scan linear in the length of the text.
"""

import re
from functools import cached_property

MARK = "[REDACTED]"


class Rule:
    """A pattern, tried only on text that holds one of its lower-case cue words."""

    def __init__(self, cues: str, pattern: str, *, spans_lines: bool = False) -> None:
        self.cues = cues.split()
        self.spans_lines = spans_lines or _SAME_COMMAND in pattern
        self._source = pattern

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)


_NAME = (
    r"(?i:pass(?:word|wd|phrase|code)|[_.-](?:pass|pwd|pw|pat)|secret|token|credentials?|[_.-]auth"
    r"|(?:api|access|private|secret|signing|encryption|master|license|account|auth|app|client|ssh)[_.-]?key"
    r"|(?-i:(?<=[A-Z0-9])_KEY))(?i:[_-]?(?:key|base|value|data|prod|dev|\d{1,2})){0,2}"
)
_NAME_CUES = "pass pw _pat .pat -pat secret token credential auth key"
SECRET_NAME = re.compile(rf"(?:{_NAME}|(?i:^(?:authorization|cookie|set-cookie|pass|pwd)))\Z")

# A reference such as "$TOKEN" names a secret without holding it, and says why a command failed.
_NO_REFERENCE = (
    r"""(?!\\?["']?(?:\$\{|\$\(|\$[A-Z_][A-Z0-9_]{0,80}(?![^\s"'\\;&|)/@])|\[REDACTED\]|\[private\]))"""
)
_QUOTED = r"""\\"(?:[^"\\\n]|\\[^"\n])+(?:\\")?|"(?:[^"\\\n]|\\.)+"?|'[^'\n]+'?"""
_BARE = r"""(?:[^\s"'`;&|<>\\，。；]|\\[^"\n]|[;&|<>](?=[^\s=;&|<>"']{1,64}(?:[\s"']|\Z)))+"""
_VALUE = rf"{_NO_REFERENCE}(?P<secret>{_QUOTED}|{_BARE})"
# "API_TOKEN: unbound variable" and "token: string" are messages and code, not assignments.
_NO_PROSE = (
    r"(?![A-Za-z][a-z]{0,20},? [A-Za-z'`(]|[{\[(}\])]"
    r"|(?i:str|string|int|bool|true|false|null|none|undefined|required|missing|invalid|expired)\b(?![\w-]))"
)
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,400}?"  # a backslash continues a command

_TOKEN_SHAPES = {
    "akia asia": r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_": r"(?:gh[pousr]|github_pat)_\w{20,}",
    "glpat- pypi-": r"glpat-[\w-]{16,}|pypi-Ag[\w-]{30,}",
    "sk-": r"sk-(?=[\w-]{0,100}[A-Z0-9])[\w-]{20,}",
    "k_live_ k_test_ whsec_": r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}",
    "xox xapp-": r"(?:xox[a-z]|xapp)-[\w-]{10,}",
    "aiza ya29. gocspx-": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    "npm_ hf_ fam_ gsk_ xai- dop_v1_ shpat_": r"(?:npm_|hf_|fam_|gsk_|xai-|dop_v1_|shpat_)[A-Za-z0-9]{30,}",
    "sg. hvs.": r"SG\.[\w-]{16,32}\.[\w-]{16,}|hvs\.[\w-]{20,}",
    "eyj": r"eyJ[\w-]{8,2000}\.[\w-]{8,20000}\.[\w-]*",
    "age-secret-key-": r"AGE-SECRET-KEY-1\w{20,}",
    ":aa": r"(?:bot)?\d{8,10}:AA[\w-]{30,}",
}

RULES = [
    *(Rule(cues, rf"(?:(?<![\w-])|(?<=\\n))(?P<secret>{shape})") for cues, shape in _TOKEN_SHAPES.items()),
    # URLs
    Rule("://", rf"://[^\s/:\"']{{0,200}}:{_NO_REFERENCE}(?P<secret>[^\s/\"']{{1,300}})@"),
    Rule("://", rf"://[^\s/:@\"']{{1,200}}:(?!\d{{1,5}}/){_NO_REFERENCE}(?P<secret>[^\s@\"']{{1,300}})@\w"),
    Rule("://", r"://(?P<secret>[\w-]{24,300})@"),
    Rule(
        "hooks.slack.com /api/webhooks/",
        r"(?:hooks\.slack\.com/services|/api/webhooks/\d{1,30})/(?P<secret>[\w/-]{16,})",
    ),
    Rule(
        "key= sig= signature= code=",
        r"(?i:[?&](?:key|sig|[\w-]{0,20}signature|code))=(?P<secret>[\w%./+-]{16,})",
    ),
    # Headers
    Rule(
        "authorization",
        r"""(?i:authorization)\\?["']?[ \t]{0,4}[:=][ \t]{0,4}\\?["']?"""
        r"(?:(?i:bearer|basic|token|digest|bot|apikey)[ \t]{1,4})?+"
        rf"""{_NO_REFERENCE}(?![a-z]{{1,20}} [a-z])(?P<secret>[^\s"'\\]+)""",
    ),
    Rule("bearer", r"(?i:bearer) (?=[\w.~+/-]{0,40}\d)(?P<secret>[\w.~+/=-]{12,})"),
    Rule("cookie:", rf"""(?i:cookie):[ \t]{{0,4}}(?=[\w.-]{{1,100}}=){_NO_REFERENCE}(?P<secret>[^\n"']+)"""),
    # Named values
    Rule(_NAME_CUES, rf"""{_NAME}\\?["']?\]?[ \t]{{0,20}}(?:=>|:=|=(?!=)){_VALUE}"""),
    Rule(_NAME_CUES, rf"""{_NAME}["']?\]?[ \t]{{1,20}}(?:=>|:=|=)[ \t]{{1,4}}{_NO_PROSE}{_VALUE}"""),
    Rule(
        _NAME_CUES,
        rf"""(?<![/])(?<!nexpected ){_NAME}\\?["']?:(?!:|\d{{1,6}}:)[ \t]{{0,20}}+{_NO_PROSE}{_VALUE}""",
    ),
    Rule(_NAME_CUES, rf"(?<![\w-])--?(?!no-)[\w-]{{0,40}}?{_NAME}[ \t]{{1,4}}(?!-){_VALUE}"),
    Rule(_NAME_CUES, rf"\b(?:set|setx|ENV|setenv)[ \t][\w./:@-]{{0,100}}?{_NAME}[ \t]{{1,4}}(?!-){_VALUE}"),
    Rule("<password> <token> <secret>", r"(?i:<(?:password|token|secret)>)(?P<secret>[^<\n]{1,500})</"),
    Rule(
        "password identified", r"(?i:identified (?:with \w{1,40} )?by|password) (?P<secret>'[^'\n]{1,500}')"
    ),
    Rule("login", rf"\blogin[ \t\n]{{1,9}}\S{{1,100}}[ \t\n]{{1,9}}password[ \t]{_VALUE}", spans_lines=True),
    # Programs whose short options take a password
    Rule("mysql mariadb 7z", rf"\b(?:mysql|mariadb|7z)\w{{0,10}}\b{_SAME_COMMAND} -p{_VALUE}"),
    Rule("sshpass", rf"\bsshpass(?: -[^p\s]\S{{0,100}}){{0,4}} -p ?{_VALUE}"),
    Rule("login mongo", rf"(?: login|\bmongo\w{{0,10}})\b{_SAME_COMMAND} -p ?{_VALUE}"),
    Rule("-cli", rf"\b(?:redis|valkey)-cli\b{_SAME_COMMAND} (?:-a|(?i:auth)) {_VALUE}"),
    Rule("sqlcmd zip", rf"\b(?:sqlcmd|zip|unzip)\b{_SAME_COMMAND} -P ?{_VALUE}"),
    Rule("ldap", rf"\bldap[a-z]{{3,10}}\b{_SAME_COMMAND} -w ?{_VALUE}"),
    Rule("openssl", rf"\bopenssl\b{_SAME_COMMAND} (?:-k |-pass(?:in|out)? pass:){_VALUE}"),
    Rule("storepass keypass", rf"-(?:store|key)pass {_VALUE}"),
    Rule("secret set", rf"\bgh secret set\b{_SAME_COMMAND} (?:-b|--body)[ =]{_VALUE}"),
    Rule("htpasswd", rf"\bhtpasswd -\w{{0,4}}b\w{{0,4}} (?:\S{{1,200}} ){{1,2}}{_VALUE}"),
    Rule(
        "curl wget http",
        rf"\b(?:curl|https?)\s[^|;&]{{0,600}}?(?<!\S)(?:-u ?|-a |--(?:proxy-)?user[ =])"
        rf"[\"']?[^\s:\"']{{0,200}}:"
        rf"""{_NO_REFERENCE}(?P<secret>[^\s"']+)""",
        spans_lines=True,
    ),
    Rule(
        "-stdin --with-token sudo chpasswd",
        rf"\b(?:echo|printf)(?: -n)? (?=[^\n|]{{1,500}}\|[^\n|]{{0,300}}?"
        rf"(?:-stdin|--with-token|sudo -S|chpasswd)){_VALUE}",
    ),
    # Conversation: "my password is hunter2", but not "the password is wrong".
    Rule(
        "pass key token secret",
        r"(?i:pass(?:word|phrase|code)|(?:api|access|secret) key|token|secret)"
        r"(?: (?:for|to|of)(?: [\w.-]{1,30}){1,3})?"
        r""" (?:is|was):? (?=["']|[^\s]{0,60}?(?:\d|[@#$%^*_+!]\w|[a-z][A-Z]))(?=\S{6})"""
        rf"{_NO_REFERENCE}(?P<secret>{_QUOTED}|\S*[^\s.,;])",
    ),
    Rule(
        "密码 口令 密钥 令牌",
        rf"(?:密码|口令|密钥|令牌)(?:是|为|改成了?)?[:： ]{{0,3}}{_NO_REFERENCE}(?P<secret>[!-~]{{6,}})",
    ),
]
CUES = frozenset(cue for rule in RULES for cue in rule.cues)
