"""How two facts can stand to each other."""

from enum import IntEnum
from typing import NamedTuple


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
