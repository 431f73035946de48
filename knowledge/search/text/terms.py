"""Splitting text into the terms that both database engines index.

The engines' own tokenisers differ from each other and neither splits Chinese, so they only ever see these
terms. No term holds a space, a quote or a backslash.
"""

import re
import unicodedata
from collections.abc import Iterator

from knowledge.search.text.chinese import PARTICLES, QUESTION_WORDS, related_words
from knowledge.search.text.english import RELATED_STEMS, STOP_WORDS, stem

EITHER = "|"  # joins the terms of which any one will do, in a question
MAX_WORD_LENGTH = 64
MAX_INDEXED_LENGTH = 200_000  # keeps a record within the megabyte that a tsvector can hold

# Han, kana, Hangul and Thai: scripts in which spaces, if there are any, do not mark off the words.
_UNSPACED = (
    "\u0e01-\u0e4e\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
)
# Vowel signs of Indic scripts are part of a word, though `\w` does not match them.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|({_LETTER}+(?:'{_LETTER}+)*(?:(?:\+\+|#)(?!\w))?)")
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_ACCENT = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans({"’": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_CODE = re.compile(r"\b[A-Z]{1,10}-[0-9]")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")


def fold(text: str) -> str:
    """Drop the differences that people do not type: case, accents and character width."""
    if text.isascii():
        return text.lower()
    unaccented = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", unaccented).translate(_PLAIN_LETTERS)


def index_terms(text: str) -> list[str]:
    """Every term of a record, in order and with repeats."""
    terms: list[str] = []
    for run, word in _PIECE.findall(fold(text)):
        terms.extend(_characters_and_pairs(run) if run else [_word_term(word)])
    return terms


def distinct_terms(text: str) -> list[str]:
    """What the index holds of a record."""
    return " ".join(dict.fromkeys(index_terms(text)))[:MAX_INDEXED_LENGTH].split()


def query_terms(text: str) -> list[str]:
    """The distinct terms that say what a question is about; all of them if it has only stop words."""
    terms: list[str] = []
    for run, word in _PIECE.findall(QUESTION_WORDS.sub(" ", fold(text))):
        if run:
            terms.extend(term for term in _characters_and_pairs(run) if not set(term) <= PARTICLES)
            terms.extend(EITHER.join(words) for words in related_words(run))
        elif _CLITIC.sub("", word) not in STOP_WORDS:
            terms.append(term := _word_term(word))
            if related := RELATED_STEMS.get(term):
                terms.append(EITHER.join(related))
    return list(dict.fromkeys(terms or index_terms(text)))


def count_words(text: str) -> int:
    """Less the stop words. Two characters of an unspaced script count as one."""
    pieces = _PIECE.findall(QUESTION_WORDS.sub(" ", fold(text)))
    characters = sum(character not in PARTICLES for run, _ in pieces for character in run)
    return characters // 2 + sum(_CLITIC.sub("", word) not in STOP_WORDS for _, word in pieces if word)


def words_behind(terms: list[str], text: str) -> list[str]:
    """The words of `text` that gave these terms. Pieces of unspaced text may be no words, so are left out."""
    words = (word for _, word in _PIECE.findall(fold(text)) if word and _word_term(word) in terms)
    bare = (_CLITIC.sub("", word) for word in words)
    return list(dict.fromkeys(word for word in bare if word not in STOP_WORDS))


def without_terms(text: str, terms: list[str]) -> str:
    """`text` less its capitalised words that give these terms, unless nothing of substance would be left."""
    unwanted = set(terms)
    kept = " ".join(
        word
        for word in text.split()
        if not (any(capitalised_terms(word)) and set(index_terms(word)) <= unwanted)
    )
    return kept if any(word and word not in STOP_WORDS for _, word in _PIECE.findall(fold(kept))) else text


def capitalised_terms(text: str) -> Iterator[str]:
    """The terms of the words that may be names. The letters of a code, such as INV-204, are none."""
    for match in _PIECE.finditer(_CODE.sub(" ", text)):
        if (word := match[2]) and word[0].isupper() and _CLITIC.sub("", fold(word)) not in STOP_WORDS:
            yield _word_term(fold(word))


def is_unspaced(term: str) -> bool:
    return bool(_UNSPACED_CHARACTER.match(term))


def is_mostly_latin(text: str) -> bool:
    """Whether an English model can read the text. A Han character counts for as much as three letters."""
    if text.isascii():
        return True
    letters = [character for character in fold(text) if character.isalpha()]
    latin = sum(character.isascii() for character in letters)
    return latin >= 3 * (len(letters) - latin)


def _word_term(word: str) -> str:
    word = _CLITIC.sub("", word).replace("'", "")[:MAX_WORD_LENGTH]
    return stem(word) if word.isascii() and word.isalpha() else word


def _characters_and_pairs(run: str) -> list[str]:
    """A word of any length is found by its characters and their overlapping pairs, with no dictionary."""
    return [*run, *(run[start : start + 2] for start in range(len(run) - 1))]
