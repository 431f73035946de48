"""Judges a value on its own: a stand-in, code, ordinary words, a likely password, or random.

Standard library only.
"""

import re
from functools import lru_cache
from itertools import pairwise

# The 300 commonest pairs of letters make 97% of English and of identifiers, and 44% of random letters.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxy baceijlorsuy cacehiklmorstuy dadeilnoprstu eabcdefghiklmnopqrstvwxy faefilorstu "
    "gaeghilnorsu haeiort iabcdefglmnoprstvxz ju kaeils lacdeilnopstuy mabdeimopsu nacdefgiklnopstuv "
    "oabcdfgiklmnoprstuvw padehiloprstuy qu rabcdefgiklmnoprstuvy sacefghiklmnopstuwy tabcdefhilmnoprstuwy "
    "uabcdefgilmnoprst vaeio waehinors xaceipt yeinpst ze"
)
_COMMON_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


# What sentences are held together with, what is said about a password, and what code puts in its place.
_ORDINARY = vocabulary(
    """a about above after again all also an and any are as at be because been before being below between both
    but by can cannot could did do does for from had has have here how i if in inside into is it its just
    least may me more most must my never no not now of off on once one only or other our out over same see
    shall she should since so some something somewhere still such than that the their them then there these
    they this those to too under unless until up us use very via was we were what whatever when where which
    who why will with within without would yes yet you your already always different elsewhere everywhere
    absent ask auto available bad blank broken case-sensitive complex confidential correct default denied
    done easy empty enter error fail failure false fine forgotten gone good great hard hidden important
    incorrect insecure invalid kept known long lost mandatory mismatch missing necessary new next ok okay old
    optional plain plaintext please present private prompt public random ready read-only reset right safe
    secure sensitive sent set short shown simple stale stolen strong success temporary text todo true
    unavailable unbound unique unknown unsafe unset valid visible weak written wrong
    bool boolean buffer bytes char include inherit int integer nil none null number object omit str string
    same-origin undefined varchar await function lambda yield typeof basic bearer digest read write
    chosen given taken made put left found held bcrypt scrypt
    bitwarden keychain keepass keepassxc lastpass vault"""
)
_INFLECTED = re.compile(r"[A-Za-z][a-z-]{2,}(?:ed|ing|ly|able|ible|tion|less)|\w*(?:Error|Exception|Warning)")
_STAND_IN = re.compile(
    r"""\$[{(]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d|env:\w+)(?![^\s"'\\;&|)/@:.,-])|\{\{|[#%]?\{[\w.\[\]'"]*\}"""
    r"|%\(?\w+[%)]|%[sdv]\Z|<[^<>]*>\Z|\[(?:REDACTED|private|erased)\b|!(?:Ref|Sub|vault|secret)\b"
    r"|(?:[\w-]{0,12}[_-])?(?:[*•.…xX#_?-]+|<[\w -]*>?)\Z"
    r"|(?i:(?:[a-z]+[_-])?(?:your|example|placeholder|redacted)(?:[_ -]?[a-z]+){0,1}(?:[_ -][a-z]+)*\Z)"
)
# Masked in part, or shortened for display: `secret=***`, `0x04a1...c3d4`, `AIza...`.
_MASKED = re.compile(r"[\w=-]*\*{3,}|[\w-]{1,10}(?:\.\.\.|…)[\w-]{1,8}|[A-Za-z_-]{2,8}\.\.\.")
# A regular expression, a glob or a template.
_PATTERN = re.compile(
    r"\.\*|\[\^?\w-\w|\{\d+,?\d*\}|\*\.[a-z]|[-/]\*[-/]|\$\{\w|[-/:]\{[A-Za-z_]\w*(?:\}|\Z)"
)
# Words with which a made-up token says so, and what people type for made-up random characters.
_MADE_UP = vocabulary("test mock fake dummy example sample your placeholder redacted invalid expired")
_FILLER = re.compile(r"dead|beef|cafe|babe|(.)\1{3,}")
_PLACE = re.compile(r"[a-z][a-z+]{1,12}://|arn:|[A-Z]:\\|(?:~|\.{1,2})/|[\w.+-]+@[a-z\d-]+\.[a-z.]{2,}\Z")
_CODE = re.compile(r"[&*@:]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?:(?P<call>!?[(\[<])|[!?]?\Z)")
# Algorithms, versions, dates, amounts, addresses, tickets and files, which mix letters and digits too.
_TERM = re.compile(
    r"(?i:(?-i:(?!(?>\w{0,20}?[a-z][A-Z]){2}))"  # a random string may start like one
    r"(?:sha|md|aes|rsa|[hrep]s|argon|pbkdf|base|utf|oauth|ed|x|uuid|u?int|tls|ssl|ipv|pkcs|wpa|fido|ssh"
    r"|http|python|node|blake|chacha|secp|iso|rfc|cve|auth|log)[_-]?v?\d[\w.-]{0,14}|1password"
    r"|v?\d+(?:[.:/-]\d+)+[\w:.+-]{0,16}|\d+[_-]?(?:[kmg]i?b?|m?s|[hd]|px|(?:min|sec|hour|day|bit|byte|char"
    r"|digit)[a-z]*)|[\w.-]+\.(?:py|[jt]sx?|json|ya?ml|toml|txt|md|pem|env|sh|go|rs|java|com|org|net|io)"
    r"(?::\d+)*)|[A-Z]{2,8}-\d{1,5}|#\d+|#[0-9a-f]{6}"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_RUN = re.compile(r"[A-Za-z0-9]+")


def pieces(identifier: str) -> list[str]:
    """`dbAPIKey_2` gives db, api, key and 2."""
    return [piece.lower() for piece in _PIECE.findall(identifier)]


def is_stand_in(value: str) -> bool:
    """`$TOKEN`, `<your key>` and `****` name a secret without holding it, and may explain a failure."""
    return not value.strip() or bool(_STAND_IN.match(value[:200]) or _MASKED.fullmatch(value[:200]))


def is_term(value: str) -> bool:
    """An algorithm, a version, a date, an amount or the like."""
    return _TERM.fullmatch(value[:200]) is not None


def is_pattern(value: str) -> bool:
    """A regular expression, a glob or a template. A password with such signs has a jumble too."""
    value = value[:200]
    if not _PATTERN.search(value) or re.search("[!@#%&]", value):
        return False
    runs = _RUN.findall(re.sub(r"\[\^?(?:\w-\w|[_.-])+\]", "", value))
    return all(map(_is_plain, runs)) and any(_is_word(run.lower()) or is_name(run) for run in runs)


def is_name(value: str) -> bool:
    """Put together from words, as `PostgreSQL`, `zero-knowledge` and `refreshV2` are."""
    if not re.fullmatch(r"@?[A-Za-z][A-Za-z0-9_./-]{1,80}", value) or re.search(r"\d{4}", value):
        return False
    parts = pieces(re.sub(r"(?<=[a-z_])[Vv]\d\Z", "", value))  # less a version at its end
    letters = [part for part in parts if part.isalpha()]
    words = [part for part in letters if _is_word(part)]
    is_broken_up = len(parts) - len(words) > 2 + len(re.findall("[_./-]", value))
    return len(letters) > 1 and not is_broken_up and 2 * len("".join(words)) >= len("".join(parts))


def _is_word(letters: str) -> bool:
    """Can it be pronounced?"""
    has_syllables = re.search("[aeiouy]", letters) and not re.search("[^aeiouy]{5}", letters)
    return len(letters) >= 3 and bool(has_syllables) and _rare_pairs(letters) <= (len(letters) - 1) * 0.4


def _is_plain(run: str) -> bool:
    """Is this run of letters and digits a number, a word, an abbreviation or a name?"""
    if len(pieces(run)) == 1:
        return len(run) < 4 or run.isdigit() or _is_word(run.lower())
    return len(run) < 3 or is_name(run)


def is_phrase(value: str) -> bool:
    """Nothing but words and small numbers, as in `old-access-token-2`."""
    is_joined = re.fullmatch(r"[\w. -]{1,200}", value) and not re.search(r"\d{4}", value)
    return bool(is_joined) and all(map(_is_plain, _RUN.findall(value)))


def is_made_up(value: str) -> bool:
    """Written for a test or a manual, where a machine would issue the real one: `mock-key-1`, `abc123`."""
    value = value[:200]
    if _MADE_UP.intersection(pieces(value)):
        return is_phrase(value)
    rest = _FILLER.sub("", value.lower().removeprefix("0x"))
    steps = [ord(after) - ord(before) for before, after in pairwise(rest)]
    jumps = [at for at, step in enumerate(steps) if step not in (0, 1)]
    return len(value) >= 6 and value.isalnum() and 0 not in jumps and len(jumps) <= len(rest) // 5


def is_ordinary(word: str) -> bool:
    word = word.strip(".,;:!?()'\"`")[:60]
    return word.lower() in _ORDINARY or (_INFLECTED.fullmatch(word) is not None and not is_random(word))


def is_code(value: str) -> bool:
    """A call, an index, an attribute or a literal that holds other values."""
    if value[0] in "[{(":
        return not is_random(value)
    code = _CODE.match(value[:200])
    if code is None or not (code["call"] or re.search(r"\.|::|->", code[0])):
        return False
    runs = _RUN.findall(code[0])
    return max(map(len, runs), default=0) < 24 and (_is_wordy("".join(runs)) or not is_random(value))


def is_place(value: str) -> bool:
    """A path or an address. Base64 has slashes too, but not between words."""
    if _PLACE.match(value[:200]):
        return True
    parts = value[:200].split("/")
    words = sum(re.fullmatch(r"\.?[a-z][a-z_.-]{2,}", part) is not None for part in parts)
    return len(parts) > 1 and not re.search("[+=]", value) and words >= (1 if len(value) < 24 else 2)


@lru_cache(maxsize=512)
def is_random(value: str) -> bool:
    """Made by a machine: too broken up or too unpronounceable to be words."""
    value = value[:200]
    if len(value) < 8 or value.isdigit() or is_term(value) or is_place(value) or is_pattern(value):
        return False
    runs = _RUN.findall(value)
    is_spiky = re.search(r"\w[!#$%&*+?@^~]+\w", value) is not None
    return any(map(_is_jumble, runs)) or (is_spiky and _is_jumble("".join(runs)))


def _is_jumble(run: str) -> bool:
    if len(run) < 8 or run.isdigit() or _is_wordy(run):
        return False
    parts = pieces(run)
    if len(parts) >= 4 and len(run) < 3.2 * len(parts):
        return True
    if len(run) >= 16 and re.fullmatch("[0-9a-fA-F]+", run):
        return True
    words = [part for part in parts if part.isalpha()]
    return sum(map(_rare_pairs, words)) >= max(3, 0.3 * sum(len(word) - 1 for word in words))


def _is_wordy(run: str) -> bool:
    """Mostly made of words, as `TestLogin2FA` is."""
    words = [part for part in pieces(run) if len(part) >= 4 and not _rare_pairs(part)]
    return sum(map(len, words)) >= 0.65 * len(run) and not re.fullmatch("[0-9a-f]+", run)


def _rare_pairs(word: str) -> int:
    return sum(word[at : at + 2] not in _COMMON_PAIRS for at in range(len(word) - 1))


def looks_chosen(value: str) -> bool:
    """Made to satisfy a password rule, as few names are: a capital, and digits with a symbol or as a year."""
    has_symbol = re.search(r"[!#$%&*@^]", value) and re.search(r"\d", value)
    is_word = re.fullmatch(r"[A-Z][a-z]+[A-Za-z\d!#$%&*@^]+", value)
    return bool(is_word and (has_symbol or re.search(r"\d{4}", value))) and could_be_password(value)


def could_be_password(value: str) -> bool:
    """Random, or made as people make them: letters with a digit or a symbol."""
    value = value[:200]
    if len(value) < 6 or " " in value or not value.isascii():
        return False
    if is_term(value) or is_place(value) or is_pattern(value):
        return False
    is_mixed = re.search("[A-Za-z]", value) and re.search(r"[0-9]|[!#$%&*+@^~]\w|\w[#$%&@^]", value)
    return bool(is_mixed) or is_random(value)
