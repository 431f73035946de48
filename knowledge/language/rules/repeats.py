"""What the person asks for in conversation after conversation, in whatever words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from knowledge.language.cues import ROUTINE, pattern
from knowledge.language.rules.directives import LEAD_IN, is_momentary, is_request, restrains
from knowledge.language.rules.own_words import HIDDEN, own_sentences
from knowledge.language.terms import subject_terms

LONGEST = 200
# The share of terms that two requests have in common: of the longer, and of the shorter.
ALIKE, OVERLAP = 0.6, 0.4
_JOINT = re.compile(r",? (?:and then|and|then|but|so) |, | - |，")
_DENIED = pattern(
    r"(?:\b(?:not|never|no|dont|avoid|stop)\b|n['’]t\b|[不别]|禁止)(?! forget|要?忘)([^,.;!，。；！]*)"
)
_LITERAL = re.compile(r"\b(?=\w*[\d_])\w+", re.ASCII)


class Request(NamedTuple):
    text: str
    terms: frozenset[str]

    @staticmethod
    @lru_cache(maxsize=2000)
    def of(text: str) -> "Request":
        return Request(text, frozenset(subject_terms(text)))

    @property
    def sets_a_way(self) -> bool:
        """Whether it says how to work, as "ask before you edit" does, and not only what to do."""
        return restrains(self.text)

    @property
    def is_plain_at_once(self) -> bool:
        """Whether saying it a second time, in much the same words, is proof enough that it lasts."""
        return self.sets_a_way and not is_momentary(self.text)

    def is_like(self, other: "Request") -> bool:
        """Whether they ask for the same, perhaps among other things."""
        shared = self.terms & other.terms
        if len(shared - ROUTINE) >= 2:
            overlaps = len(shared) >= OVERLAP * min(len(self.terms), len(other.terms))
            return overlaps and not (self._has_the_words_of(other) and are_opposed(self.text, other.text))
        return self.is_close_to(other)

    def is_close_to(self, other: "Request") -> bool:
        """Whether they ask for the same, and little else."""
        return self._has_the_words_of(other) and not are_opposed(self.text, other.text)

    def _has_the_words_of(self, other: "Request") -> bool:
        shared = self.terms & other.terms
        return bool(shared - ROUTINE) and len(shared) >= max(
            2, ALIKE * max(len(self.terms), len(other.terms))
        )


def are_opposed(one: str, other: str) -> bool:
    """Whether only one denies most of what they share, or each denies what the other wants."""
    shared = Request.of(one).terms & Request.of(other).terms
    first, second = (set(subject_terms(" ".join(_DENIED.findall(text)))) for text in (one, other))
    is_swapped = bool(shared & first and shared & second) and first.isdisjoint(second)
    return is_swapped or 2 * len(shared & (first ^ second)) > len(shared)


def is_same_request(one: str, other: str) -> bool:
    """With another number or identifier in the same words, it is a change and no repeat."""
    first, second = Request.of(one), Request.of(other)
    fewer, more = sorted((set(_LITERAL.findall(text)) for text in (one, other)), key=len)
    return fewer <= more and first.is_close_to(second) and first.sets_a_way == second.sets_a_way


def best_wording(occasions: Sequence[Sequence[Request]]) -> Request:
    """Of the like requests in several conversations, the one that has most of what recurs and least else."""
    recurring = Counter(term for requests in occasions for term in {t for one in requests for t in one.terms})

    def worth(request: Request) -> float:
        return sum(1 if recurring[term] > 1 else -0.6 for term in request.terms)

    return max((request for requests in occasions for request in requests), key=worth)


@lru_cache(maxsize=5000)
def requests_in(message: str) -> tuple[Request, ...]:
    """A short message that asks for something, and then each of its sentences and clauses that does."""
    return tuple(dict.fromkeys(_requests(message)))


def _requests(message: str) -> Iterator[Request]:
    sentences = [one for one in own_sentences(message) if HIDDEN not in one.own]
    if len(message) <= LONGEST and len(sentences) > 1 and any(is_request(one.own) for one in sentences):
        text = " ".join(one.text for one in sentences)
        yield Request.of(text)
    for sentence in sentences:
        for text in (sentence.text, *_JOINT.split(sentence.text)):
            text = LEAD_IN.sub("", text.strip())
            if len(text) <= LONGEST and is_request(text):
                yield Request.of(text)
