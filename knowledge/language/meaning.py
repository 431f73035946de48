"""What a reader makes of a text: its names, its date, and how it stands to other facts."""

from enum import IntEnum
from typing import NamedTuple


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
