"""Splitting text into the terms that both database engines index.

The engines' own tokenisers differ from each other and neither splits Chinese, so they only ever see these
terms. No term holds a space, a quote or a backslash.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache

import Stemmer

from knowledge.language.languages import (
    LATIN_LANGUAGES,
    PARTICLES,
    PIECE,
    STOP_WORDS,
    function_words,
    latin_language,
)

# Raise this when a text's terms change, and stored indexes are made again.
EDITION = 2
EITHER = "|"  # joins the terms of which any one will do, in a question
SAID = "#said"  # marks the events that are prose, and no tool's output. No word gives this term.
MAX_WORD_LENGTH = 64
MAX_INDEXED_LENGTH = 200_000  # keeps a record within the megabyte that a tsvector can hold
# In a longer question, some single character matches any record by chance, so only pairs are looked up.
FEW_CHARACTERS = 30

# The stemmer for each script, by the first word of its letters' Unicode names.
STEMMERS = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}

# Questions use a verb's base form ("what did I buy?") and answers its past ("I bought"), which a stemmer
# cannot connect. Forms that are common words in their own right (left, rose, bit) are not listed.
_IRREGULAR = """
    become:became begin:began,begun bite:bitten blow:blew,blown break:broke,broken bring:brought build:built
    buy:bought catch:caught child:children choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn
    drink:drank,drunk drive:drove,driven eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought
    find:found fly:flew,flown foot:feet forget:forgot,forgotten freeze:froze,frozen get:got,gotten
    give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept
    know:knew,known lead:led learn:learnt lend:lent lose:lost make:made man:men mean:meant meet:met mouse:mice
    pay:paid person:people ride:rode,ridden run:ran say:said see:saw,seen seek:sought sell:sold send:sent
    shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
    steal:stole,stolen swim:swam,swum take:took,taken teach:taught tell:told think:thought throw:threw,thrown
    tooth:teeth understand:understood wake:woke,woken wear:wore,worn wife:wives win:won woman:women
    write:wrote,written
"""
_BASE_FORMS = {
    form: base
    for base, forms in (entry.split(":") for entry in _IRREGULAR.split())
    for form in forms.split(",")
}

# What people ask about themselves, and the words in which they told it. A small model misses these:
# it finds "Where do I live?" and "I moved to Lisbon" unrelated.
_RELATED = """
    live:move,relocate,reside,settle address:live,move work:job,employ,employer,join,hire
    job:work,career,profession,hire employer:work,join,hire name:call birthday:born age:old,born
    wife:spouse,marry husband:spouse,marry spouse:wife,husband,marry partner:wife,husband,girlfriend,boyfriend
    mother:mom,mum mom:mother,mum mum:mother,mom father:dad dad:father parent:mother,father,mom,mum,dad
    child:kid,son,daughter kid:child,son,daughter sibling:brother,sister boss:manager manager:boss
    allergy:allergic allergic:allergy favourite:favorite favorite:favourite pet:dog,cat,puppy,kitten
    travel:trip,visit,fly trip:travel,visit,fly
"""
QUESTION_WORDS = re.compile(
    "什么时候|什么时间|为什么|怎么样|是不是|有没有|告诉我|还记得|什么|怎么|怎样|如何|哪[里儿个些一种位]?|多少|多久"
    "|请问|我们|你们|他们|应该|可以|现在|目前|平时|平常|通常|一般|一下|来着|[吗呢吧啊呀谁啥]"
)

_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_CODE = re.compile(r"\b[A-Z]{1,10}-[0-9]")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def index_terms(text: str) -> list[str]:
    """Every term of a record, in order and with repeats."""
    language = latin_language(text)
    terms: list[str] = []
    for run, word in _pieces(text):
        if run:
            terms += [*run, *_pairs(run)]
        else:
            terms += _word_terms(word)
            if language and (term := _term(word, language)) != _term(word):
                terms.append(term)
    return terms


def distinct_terms(text: str) -> list[str]:
    """What the index holds of a record."""
    return " ".join(dict.fromkeys(index_terms(text)))[:MAX_INDEXED_LENGTH].split()


def query_terms(text: str, languages: Iterable[str] = (), *, at_least_one: bool = True) -> list[str]:
    """The distinct terms that say what a question is about; or `at_least_one` of its stop words.

    A word or two do not show their language, so they are also stemmed as the store's `languages` would.
    """
    own = latin_language(text, least=2)
    stemmers = ["english", *(one for one in LATIN_LANGUAGES if one == own or one in languages)]
    pieces = list(_subjects(text, own))
    is_short = sum(len(run) for run, _ in pieces) <= FEW_CHARACTERS
    terms: list[str] = []
    for run, word in pieces:
        if run:
            parts = [*(run if is_short or len(run) == 1 else ""), *_pairs(run)]
            terms += (term for term in parts if not set(term) <= PARTICLES)
        else:
            whole, *humps = _word_terms(word)
            terms.append(EITHER.join(dict.fromkeys(_term(word, language) for language in stemmers)))
            if related := _related_stems().get(whole):
                terms.append(EITHER.join(related))
            if word[0].islower() or len(humps) > 2:  # a name in code, and no brand such as GitHub
                terms += (f"{hump}{EITHER}{whole}" for hump in humps if hump not in STOP_WORDS)
    return list(dict.fromkeys(index_terms(text) if at_least_one and not terms else terms))


def subject_terms(text: str) -> list[str]:
    """Its stems less the stop words, in order. Unspaced text gives its characters, less the particles."""
    terms: list[str] = []
    for run, word in _subjects(text):
        terms += [character for character in run if character not in PARTICLES] if run else [_term(word)]
    return terms


def count_words(text: str) -> int:
    """Less the stop words. Two characters of an unspaced script count as one."""
    pieces = list(_subjects(text))
    characters = sum(character not in PARTICLES for run, _ in pieces for character in run)
    return characters // 2 + sum(bool(word) for _, word in pieces)


def words_behind(terms: list[str], text: str) -> list[str]:
    """The words of `text` that gave these terms. Pieces of unspaced text may be no words, so are left out."""
    wanted = {term.partition(EITHER)[0] for term in terms}
    return list(dict.fromkeys(_bare(word) for _, word in _subjects(text) if word and _term(word) in wanted))


def without_terms(text: str, terms: list[str]) -> str:
    """`text` less its capitalised words that give these terms, unless nothing of substance would be left."""
    unwanted = {term.partition(EITHER)[0] for term in terms}
    kept = PIECE.sub(
        lambda piece: "" if piece[0][0].isupper() and _term(piece[0]) in unwanted else piece[0],
        text.replace("’", "'"),
    )
    return kept if any(_subjects(kept)) else text


def capitalised_terms(text: str) -> Iterator[str]:
    """The terms of the words that may be names. The letters of a code, such as INV-204, are none."""
    for match in PIECE.finditer(_CODE.sub(" ", text)):
        if (word := match[2]) and word[0].isupper() and _bare(word) not in STOP_WORDS:
            yield _term(word)


def _pieces(text: str) -> list[tuple[str, str]]:
    """Runs of unspaced characters and words, less the differences of width and of traditional characters."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKC", text.replace("’", "'")))
    return [(run and _simplifier()(run), word) for run, word in PIECE.findall(text)]


def _subjects(text: str, language: str = "") -> Iterator[tuple[str, str]]:
    """The pieces of a question, less the words that only make it one."""
    for run, word in _pieces(text):
        if run:
            yield from ((part, "") for part in QUESTION_WORDS.split(run) if part)
        elif (bare := _bare(word)) not in STOP_WORDS and not (language and bare in function_words(language)):
            yield "", word


def _pairs(run: str) -> list[str]:
    """A word of any length is found by its characters and their overlapping pairs, with no dictionary."""
    return [run[start : start + 2] for start in range(len(run) - 1)]


def _word_terms(word: str) -> list[str]:
    """The word, and then its parts if it is in camelCase."""
    humps = [] if word.islower() else [hump for hump in _HUMP.split(word[:MAX_WORD_LENGTH]) if len(hump) > 1]
    return [_term(word), *map(_term, humps if len(humps) > 1 else ())]


def _bare(word: str) -> str:
    return _CLITIC.sub("", word.casefold())


@lru_cache(maxsize=10_000)
def _term(word: str, language: str = "english") -> str:
    """A stem without case or accents. The other languages' stemmers need the accents, so they go last."""
    word = _bare(word).replace("'", "")[:MAX_WORD_LENGTH]
    language = STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0], language)
    if language == "english":
        word = _unaccented(word)
        word = _BASE_FORMS.get(word, word)
    if any(map(str.isdigit, word)):
        return _unaccented(word)
    # A stemmer keeps the word in hand as its state, so threads cannot share one.
    return _unaccented(Stemmer.Stemmer(language, 0).stemWord(word) or word)


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


@cache
def _related_stems() -> dict[str, list[str]]:
    """For a word's stem: itself, and the stems that may stand for it."""
    entries = (entry.split(":") for entry in _RELATED.split())
    return {_term(word): [_term(one) for one in (word, *others.split(","))] for word, others in entries}


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    return OpenCC("t2s").convert
