"""What knowledge and command memory tell each other, since neither imports the other."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from config.accounts.grants import Grant
from config.models import Project


@dataclass(frozen=True)
class Memory:
    kind: str  # such as "lesson"
    id: str
    text: str  # one line, in the active language
    date: datetime
    project: Project | None  # None if it holds everywhere
    confidence: float = 1  # from 0 to 1: how surely it bears on the query


# Each is given a project, or None for all, and returns the best first.
# A source itself leaves out what the grant may not read.
briefing_sources: list[Callable[[Grant, Project], list[Memory]]] = []
recall_sources: list[Callable[[Grant, Project | None, str], list[Memory]]] = []  # the query comes last


class PastRun(NamedTuple):
    conversation: int
    command: str
    in_powershell: bool


# Both are given a project, or None for all.
run_sources: list[Callable[[Project | None, int], list[PastRun]]] = []  # so many of its latest runs
# The instructions that were said again, by each week's Monday.
repeat_sources: list[Callable[[Project | None], dict[date, int]]] = []
