"""What knowledge and command memory tell each other, since neither imports the other."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from config.accounts.grants import Grant


@dataclass(frozen=True)
class Memory:
    kind: str  # such as "lesson"
    id: str
    text: str  # one line, in the active language
    date: datetime
    project: str  # its path; empty if it holds everywhere
    confidence: float = 1  # from 0 to 1: how surely it bears on the query


# Each is given a project's path, empty for none in particular, and returns the best first.
# A source itself leaves out what the grant may not read.
briefing_sources: list[Callable[[Grant, str], list[Memory]]] = []
recall_sources: list[Callable[[Grant, str, str], list[Memory]]] = []  # the query comes last


class PastRun(NamedTuple):
    conversation: int
    command: str
    in_powershell: bool


# Both are given a project's path, empty for all projects.
run_sources: list[Callable[[str, int], list[PastRun]]] = []  # so many of its latest runs
repeat_sources: list[Callable[[str], dict[date, int]]] = []  # instructions said again, by each week's Monday
