"""Brings English or Chinese to one stream of plain words, which the other rules read in either language."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from knowledge.language import dates
from knowledge.language.rules import phrases, vocabulary
from knowledge.language.rules.vocabulary import CHINESE_PLACES, PAST_FORMS, PRESENT_FORMS

VALUE_KINDS = ("number", "time", "date", "weekday", "address")
_ALSO_WORDS = vocabulary.words(
    "go rest fish black edge brave windows teams express swift rust cursor linear notion slack bun yarn "
    "poetry arch galaxy react safari mocha jest flask rails oracle pip ruby"
)
_PRODUCTS = vocabulary.PRODUCTS - _ALSO_WORDS


class Token(NamedTuple):
    word: str
    kind: str = "word"  # or name, han (Chinese that no table holds), when, or one of VALUE_KINDS
    form: str = ""  # past or ing


_FLAGS = re.IGNORECASE | re.ASCII
_REWRITES = [
    (re.compile(pattern, _FLAGS), to)
    for pattern, to in (phrases.ENGLISH_REWRITES | phrases.CHINESE_REWRITES).items()
]
_ADDRESS = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|https?://[!-~]*[\w/]"
    r"|(?<![\w.])\+?\d{1,4}(?:[- ]\d{2,4}){2,4}(?![\w:])|\b\d{3}-\d{4}\b",
    _FLAGS,
)
# In "Backups run at night", the capital makes no name.
_PLURAL_SUBJECT = re.compile(
    rf"^[A-Z][a-z]+s(?= (?:now )?(?:are|were|do|must|{'|'.join(sorted(vocabulary.VERBS))})\b)"
)
_WEEKDAY = re.compile(rf"\b{dates.WEEKDAY}s?\b|{dates.CHINESE_WEEKDAY}", _FLAGS)
_NUMERALS = re.compile(
    r"(?!一[只个名位台辆条部家直起些下样定般])[一二两三四五六七八九十][零一二两三四五六七八九十百千万]{0,11}"
    r"(?=[元块岁个只台辆次天年楼层片粒人位米斤公毫小分]|现在|[，。]|$)"
)
_HAN = "\u3400-\u9fff"
_LETTER = rf"[^\W{_HAN}]"
_PIECE = re.compile(
    r"\0(\w+)\0([^\0]*)\0|(-?\bv?\d+(?:[.,]\d+)*(?:st\b|nd\b|rd\b|th\b)?(?![\d-])"
    rf"|(?<=[{_HAN}])\d+(?:[.,]\d+)*)|('s\b|{_LETTER}+(?:[-./]{_LETTER}+)*[+#]*|\S)"
)


_SHORT_SYLLABLE = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """The same for every inflection of a word, while "car" and "care" stay apart."""
    word = PAST_FORMS.get(word) or PRESENT_FORMS.get(word) or word
    if len(word) < 4 or not word.isalpha():
        return word
    word = re.sub(r"(?<=\w\w)ie[sd]?$", "y", word)
    word = re.sub(r"(?<=[^su])s$", "", word)
    if len(word) < 4:
        return word
    bare = re.sub(r"(?:(?<!e)ed|ing)$", "", word)
    if bare != word and re.search("[aeiouy]", bare):
        return (
            bare + "e"
            if _SHORT_SYLLABLE.fullmatch(bare)
            else re.sub(r"([^aeiouls]|(?<=\w{3}e)l)\1$", r"\1", bare)
        )
    return word if _SHORT_SYLLABLE.fullmatch(word[:-1]) else word.removesuffix("e")


@cache
def _phrases() -> dict[tuple[str, ...], list[tuple[tuple[str, ...], list[str]]]]:
    """By a wording's stems: its words as they were written, and the plain words that it comes to."""
    table: dict[tuple[str, ...], list[tuple[tuple[str, ...], list[str]]]] = {}
    known = vocabulary.VERBS.union(
        vocabulary.PREPOSITIONS,
        vocabulary.SINGULAR,
        vocabulary.GENERIC,
        vocabulary.RELATIONS,
        vocabulary.OCCUPATIONS,
        *vocabulary.OPPOSITES,
    )
    entries = [
        (wording, plain)
        for language in (phrases.ENGLISH, phrases.CHINESE)
        for plain, wordings in language.items()
        for wording in wordings.split("|")
    ]
    entries += [(word, word) for word in (*sorted(known), *CHINESE_PLACES, *phrases.WHOLE_WORDS.split())]
    for wording, plain in entries:
        written = tuple(wording.split() if wording.isascii() else wording)
        table.setdefault(tuple(map(stem, written)), []).append((written, plain.split()))
    return table


@cache
def _beginnings() -> frozenset[tuple[str, ...]]:
    return frozenset(stems[:length] for stems in _phrases() for length in range(1, len(stems) + 1))


def tokenise(text: str) -> list[Token]:
    pieces = list(_pieces(text))
    stems = [stem(piece.word) if piece.kind in ("word", "han") else "" for piece in pieces]
    tokens: list[Token] = []
    position, run_ends = 0, -1
    while position < len(pieces):
        piece = pieces[position]
        length, plain = _match(pieces, stems, position)
        if length:
            kind = "name" if plain and plain[0] in CHINESE_PLACES else "word"
            tokens += [Token(word, kind, piece.form) for word in plain] or [Token("", form=piece.form)]
        elif piece.kind == "han" and run_ends == position:
            tokens[-1] = Token(tokens[-1].word + piece.word, "han")
        else:
            tokens.append(piece._replace(word=stems[position] or piece.word))
        position += length or 1
        run_ends = position if piece.kind == "han" and not length else -1
    return tokens


def _match(pieces: list[Token], stems: list[str], start: int) -> tuple[int, list[str]]:
    """The longest wording here. An inflected word in one matches only itself: "used to" is not "use to"."""
    best: tuple[int, list[str]] = (0, [])
    for end in range(start + 1, len(pieces) + 1):
        key = tuple(stems[start:end])
        if key not in _beginnings():
            break
        said = tuple(piece.word for piece in pieces[start:end])
        fitting = [entry for entry in _phrases().get(key, ()) if all(map(_is_form_of, said, entry[0]))]
        if fitting:
            best = (end - start, max(fitting, key=lambda entry: entry[0] == said)[1])
    return best


def _is_form_of(said: str, written: str) -> bool:
    is_inflected = form_of(said) or said in PRESENT_FORMS or (said.endswith("s") and said != "news")
    return said == written or bool(is_inflected and not form_of(written))


def form_of(word: str) -> str:
    if word in PAST_FORMS or (len(word) > 3 and word.endswith("ed") and not word.endswith("eed")):
        return "past"
    return "ing" if len(word) > 4 and word.endswith("ing") and stem(word) != word else ""


def _pieces(text: str) -> Iterator[Token]:
    starts_sentence = True
    for kind, value, number, word in _PIECE.findall(_with_values_marked(text)):
        lower = word.lower()
        if kind or number:
            yield Token(value, kind) if kind else Token(re.sub(r"[a-z]|,(?=\d{3})", "", number), "number")
        elif lower in dates.SMALL_NUMBERS[2:]:
            yield Token(str(dates.to_number(lower)), "number")
        elif "\u3400" <= word <= "\u9fff":
            yield Token(word, "han")
        elif lower in _PRODUCTS or (word != lower and lower not in ("i", "user") and not starts_sentence):
            yield Token("postgresql" if lower == "postgres" else lower, "name")
        elif word != lower and (stem(lower),) not in _beginnings() and not form_of(lower):
            yield Token(lower, "name")
        else:
            yield Token(lower, "word", form_of(lower))
        starts_sentence = word in (".", "!", "?", ":", '"')


def _with_values_marked(text: str) -> str:
    """Each value becomes NUL kind NUL value NUL. They are set aside meanwhile, hidden from later patterns."""
    found: list[str] = []

    def mark(kind: str, value: object) -> str:
        found.append(f"\0{kind}\0{value}\0")
        return f"\0{chr(0xE000 + len(found) - 1)}"

    text = unicodedata.normalize("NFC", text.replace("’", "'").replace("\0", " "))
    text = _PLURAL_SUBJECT.sub(lambda match: match[0].lower(), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    for pattern in dates.RELATIVE:
        text = pattern.sub(lambda match: mark("when", match[0].lower()), text)
    for pattern, read_date in dates.DATES.items():
        text = pattern.sub(lambda match: mark("date", read_date(match)), text)  # noqa: B023 - called at once
    text = _ADDRESS.sub(lambda match: mark("address", match[0]), text)
    text = _WEEKDAY.sub(lambda match: mark("weekday", dates.WEEKDAYS[dates.to_weekday(match[0])]), text)
    for pattern, read_time in dates.TIMES.items():
        text = pattern.sub(lambda match: mark("time", read_time(match)), text)  # noqa: B023
    text = _NUMERALS.sub(lambda match: mark("number", dates.to_number(match[0])), text)
    return re.sub("\0(.)", lambda match: found[ord(match[1]) - 0xE000], text)
