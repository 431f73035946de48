"""What a reader is given, and what it makes of it: names, dates, and how facts stand to each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from knowledge.language.dates import Dated

HEURISTIC = "heuristic"


class Claim(NamedTuple):
    """A capture or a fact."""

    id: str
    text: str
    said: datetime  # on the speaker's clock, which decides what day "yesterday" was
    project: str = ""
    user_names: tuple[str, ...] = ()
    # What whoever captured it chose, which stays as it is.
    domain: str = ""
    importance: float | None = None
    domain_limits: tuple[str, ...] = ()


class Message(NamedTuple):
    role: str
    text: str
    said: datetime
    project: str = ""
    captured: tuple[str, ...] = ()  # the facts that the assistant took from it


class Disclosure(NamedTuple):
    """A fact that a message holds."""

    text: str
    personal: bool | None = None  # None leaves it to the wording


class Summary(NamedTuple):
    asked: str
    done: str
    left: str


class Keys(NamedTuple):
    """By these, the few facts worth comparing with a new one are looked up."""

    filed: set[str]
    sought: list[str]
    sought_if_late: list[str]  # the changes that may have overtaken it
    loose: list[str]  # a fact that shares several of these may be about the same thing


class Name(NamedTuple):
    text: str
    type: str = "other"
    role: str = ""  # what it is to the user
    aliases: tuple[str, ...] = ()
    certain: bool = True  # False for what may be a plain word: it counts only if the name is already known


class Link(NamedTuple):
    source: str
    kind: str
    target: str


class Graph(NamedTuple):
    names: tuple[Name, ...] = ()
    links: tuple[Link, ...] = ()


class Relation(IntEnum):
    COEXISTS = 0
    CONFLICT = 1  # in doubt: both stay, and the pair is reported
    SUPERSEDES = 2
    DUPLICATE = 3


class Verdict(NamedTuple):
    relation: Relation
    reason: str = ""


COEXISTS = Verdict(Relation.COEXISTS)


def replaces_if(sure: object, reason: str) -> Verdict:
    return Verdict(Relation.SUPERSEDES if sure else Relation.CONFLICT, reason)


@dataclass
class Analysis:
    domain: str
    importance: float
    dated: Dated | None
    graph: Graph
    thread: str
    subdomain: str = ""
    decided_by: str = HEURISTIC
    # The facts that it was read beside, by id. Filing compares it with those that have no verdict.
    verdicts: dict[str, Verdict | None] = field(default_factory=dict)


class Reading(NamedTuple):
    analyses: list[Analysis]
    summary: str = ""


# By a new claim's id, the claims that it may bear on, likeliest first.
Related = Mapping[str, Sequence[Claim]]
# From 0 to 1 for each pair of texts, or None where no model can say.
Likeness = Callable[[Sequence[tuple[str, str]]], list[float | None]]
