"""Tells when a text says the same as an erased statement, in another order or form of its words."""

import re
from collections.abc import Iterator

from config.privacy.phrases import Phrases
from knowledge.language.languages import STOP_WORDS
from knowledge.language.terms import EITHER, query_terms

STEM_LENGTH = 6  # "diagnosed" and "diagnosis" agree this far, where their stems do not
FRAGMENT_LENGTH, MOST_FRAGMENTS = 4, 4
TELLING = 3  # fewer words than this, not counting stop words, stand together by chance
LONGEST_SENTENCE = 400

_THE_USER = re.compile(r"\b(?:the )?user\b(?:['’]s)?|用户|[我你您]", re.IGNORECASE)
# A full stop after one or two letters, as in "Dr. Lee", ends no sentence.
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b\w\.)(?<!\b[A-Z]\w\.)\s+|(?<=[。！？])|\n|\\n")
_LIKE_CODE = re.compile(r"&&|[|$={}]|\s--?\w")
_UNSPACED = re.compile("[⺀-鿿가-힯]")


class Statement:
    def __init__(self, text: str) -> None:
        self.text = text.strip().rstrip(".!。！")
        self.terms = set(_terms(text))

    @property
    def is_telling(self) -> bool:
        """Is it long enough that another sentence with all its words is about the same thing?"""
        return sum(0.5 if _UNSPACED.match(term) else 1 for term in self.terms) >= TELLING

    @property
    def fragments(self) -> list[str]:
        """A few pieces that every near copy holds, by which the database can rule out most texts."""
        starts = [term[:FRAGMENT_LENGTH] for term in sorted(self.terms, key=lambda term: (-len(term), term))]
        return [start for start in starts if start in self.text.lower()][:MOST_FRAGMENTS]

    def is_same_as(self, other: str) -> bool:
        """Does the other have all its words, and add at most detail? A new subject is no detail."""
        terms = _terms(other)
        if not self.terms or not self.terms <= set(terms):
            return False
        return self.terms == set(terms) or (self.is_telling and terms[0] in self.terms)

    def is_said_in(self, text: str) -> bool:
        return Phrases([self.text]).are_in(text) or any(map(self.is_same_as, self.restated_in(text)))

    def restated_in(self, text: str) -> Iterator[str]:
        """The sentences of prose that have all its words, and are not the statement to the letter."""
        verbatim = Phrases([self.text])
        for sentence in _SENTENCE_END.split(text):
            is_candidate = len(sentence) <= LONGEST_SENTENCE and _is_prose(sentence)
            if is_candidate and self.terms <= set(_terms(sentence)) and not verbatim.are_in(sentence):
                yield sentence.strip(" \t*#>-")


def _terms(text: str) -> list[str]:
    """The words that carry the meaning, in order. Chinese counts by characters, which survive rewording."""
    terms: list[str] = []
    for term in query_terms(_THE_USER.sub(" ", text), at_least_one=False):
        stem = term.partition(EITHER)[0]
        if _UNSPACED.match(stem):
            terms += stem
        else:
            terms.append(stem[:STEM_LENGTH] if stem.isalpha() else stem)
    return terms


def _is_prose(sentence: str) -> bool:
    """A command such as `uv run pytest tests` may have a fact's words, and says nothing."""
    has_grammar = _UNSPACED.search(sentence) or not STOP_WORDS.isdisjoint(sentence.lower().split())
    return bool(has_grammar) and not _LIKE_CODE.search(sentence)
