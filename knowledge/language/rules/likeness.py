"""Comparisons of words and phrases that the rules share."""

from collections.abc import Iterable

from knowledge.language.rules.statements import content
from knowledge.language.rules.tokens import Token, stem
from knowledge.language.rules.vocabulary import OPPOSITES, PRODUCT_KINDS, QUALITIES

_QUALITIES = QUALITIES | set(map(stem, QUALITIES))


def within(some: Iterable[str], others: Iterable[str]) -> bool:
    """Chinese that no table holds comes in runs of several words, so a word within a run counts."""
    others = set(others)
    return all(
        word in others or (len(word) > 1 and not word.isascii() and any(word in other for other in others))
        for word in some
    )


def are_rivals(one: tuple[Token, ...], other: tuple[Token, ...]) -> bool:
    """Two products of a kind, or two opposites."""
    first, second = (
        {" ".join(token.word for token in phrase if token.kind != "number"), *content(phrase)}
        for phrase in (one, other)
    )
    return any(
        _holds(kind, first) and _holds(kind, second) and not _holds(kind, first) & _holds(kind, second)
        for kind in (*PRODUCT_KINDS, *OPPOSITES)
    )


def _holds(kind: frozenset[str], said: set[str]) -> set[str]:
    runs = [run for run in said if not run.isascii()]
    return (said & kind) | {word for word in kind if within([word], runs)} if runs else said & kind


def class_of(phrase: tuple[Token, ...]) -> str:
    """Values of one class can stand in each other's place: a name for a name, but not for a quality."""
    if not phrase or phrase[0].form or (len(phrase) == 1 and phrase[0].word in _QUALITIES):
        return ""
    return phrase[0].kind
