"""What kind of secret a name announces, as `DB_PASSWORD` and "API key" do. Standard library only."""

import re
from enum import Enum, auto
from functools import lru_cache

from config.privacy.values import is_ordinary, pieces, vocabulary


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
TELLING = re.compile(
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
IDENTIFYING = vocabulary(
    "id ids uuid sha commit hash digest checksum fingerprint etag revision arn name ref version image branch"
)
DESCRIBING = vocabulary(
    """file path dir url uri endpoint type kind length len size count limit usage budget ttl timeout age
    expiry expires expiration lifetime policy rule rules regex pattern field input label prompt header param
    env var prefix format algorithm method mode provider manager store helper hasher encoder validator form
    page reset strength error required enabled stdin authentication user username email py js ts go rs txt"""
)
DESCRIBING_CHINESE = re.compile(
    "的?(?:[长長强強]度|[规規][则則]|策略|管理|文件|加密|算法|字段|有效期|[类類]型|[数數]量)"
)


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
        if words[at].startswith("pub") and kind == Kind.HINT:
            return None  # a public key, in one word
        if (previous in _NOT_SECRET and kind != Kind.PASSWORD) or (
            rest & IDENTIFYING and words[at] != "secret"
        ):
            return None
        if rest & (DESCRIBING | IDENTIFYING) or (words[0] == "test" and not name.isupper()):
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


def is_issued(name: str, kind: Kind) -> bool:
    """Does a machine make this kind of secret? A person may choose a password, a PIN or a "secret"."""
    return kind in (Kind.KEY, Kind.HINT) and not re.search("(?i)secret|cred|pass|pw|auth$|[^ -~]", name)
