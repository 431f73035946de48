"""Scripts and languages: how a text splits into words, and what it is written in. Free of Django."""

import re
from functools import cache

from stop_words import get_stop_words

# Han, kana, Hangul and Thai: scripts in which spaces, if there are any, do not mark off the words.
UNSPACED = (
    "\u0e01-\u0e4e\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
# Vowel signs of Indic scripts are part of a word, though `\w` does not match them.
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
# A run of unspaced characters, or a word.
PIECE = re.compile(rf"([{UNSPACED}]+)|({_LETTER}+(?:'{_LETTER}+)*(?:(?:\+\+|#)(?!\w))?)")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
_LATIN = re.compile("[0-9A-Za-z\u00c0-\u024f\u1e00-\u1eff]")
# Not part of a path, a flag or a name in code.
_PLAIN_WORD = re.compile(r"(?<![^\s¿¡'’])[^\W\d_]{2,}(?=[,.!?:;]?(?:\s|$))")

ANOTHER_SCRIPT = "another script"
# The languages in Latin letters that their function words give away.
LATIN_LANGUAGES = """
    spanish french german portuguese italian dutch swedish danish norwegian finnish polish czech romanian
    hungarian turkish indonesian catalan
    """.split()  # noqa: SIM905
LANGUAGES = frozenset([ANOTHER_SCRIPT, *LATIN_LANGUAGES])
OPENING = 1000  # the characters that decide

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and any anything are aren't as at be because been before
    being below between both but by can can't cannot could couldn't did didn't do does doesn't doing don't
    done down during each ever for from had hadn't has hasn't have haven't having he her here hers herself him
    himself his how i if in into is isn't it its itself just me might mine more most much must my myself no
    nor not of off on once only or other our ours ourselves out over own please shall she should shouldn't so
    some something such than that the their theirs them themselves then there these they this those through to
    too under until up us very was wasn't we were weren't what when where which while who whom whose why will
    with won't would wouldn't you your yours yourself yourselves
    """.split()  # noqa: SIM905
)
PARTICLES = frozenset("的了是在我你他她它有和与也都就还要把被给着过个这那么们得地之很会去来几")
# Korean has spaces, so its runs are short whatever they say.
_GRAMMAR = re.compile(f"[{''.join(PARTICLES)}\uac00-\ud7a3]")


def other_language(text: str) -> str:
    """The language of a text that is surely not English, or "". A name or an emoji is not enough."""
    text = text[:OPENING]
    pieces = PIECE.findall(text)
    words = [word for _, word in pieces if word]
    latin = [word.lower() for word in words if _LATIN.match(word)]
    # A name is capitalised, or else a short run without grammar. Two characters count as a word.
    foreign = sum(len(word) > 1 and not word.istitle() and not _LATIN.match(word) for word in words)
    foreign += sum(len(run) for run, _ in pieces if len(run) > 3 or _GRAMMAR.search(run)) // 2
    if foreign >= max(2, len(latin) / 2) and foreign > 2 * sum(word in STOP_WORDS for word in latin):
        return ANOTHER_SCRIPT
    return latin_language(text, least=3)


def latin_language(text: str, least: int = 1) -> str:
    """The language with the most function words in the text, if it has `least`, and more than English."""
    found = _PLAIN_WORD.findall(text[:OPENING])
    words = {word.lower() for place, word in enumerate(found) if word.islower() or not place}
    foreign = words - STOP_WORDS
    count, language = max(
        ((len(foreign & function_words(language)), language) for language in LATIN_LANGUAGES),
        key=lambda pair: pair[0],
    )
    return language if count >= max(least, len(words) / 5) and count > len(words - foreign) else ""


@cache
def function_words(language: str) -> frozenset[str]:
    return frozenset(get_stop_words(language))


def is_unspaced(term: str) -> bool:
    return bool(_UNSPACED_CHARACTER.match(term))


def is_mostly_latin(text: str) -> bool:
    """Whether an English model can read the text. A Han character counts for as much as three letters."""
    if text.isascii():
        return True
    letters = [character for character in text if character.isalpha()]
    latin = sum(bool(_LATIN.match(character)) for character in letters)
    return latin >= 3 * (len(letters) - latin)
