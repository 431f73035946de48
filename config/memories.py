"""What knowledge and command memory tell each other, since neither imports the other."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from config.models import Project


@dataclass(frozen=True)
class Memory:
    kind: str  # such as "lesson"
    id: str
    text: str  # one line, in the active language
    date: datetime
    project: Project | None  # None if it holds everywhere
    confidence: float = 1  # from 0 to 1: how surely it bears on the query


class PastRun(NamedTuple):
    conversation: int
    command: str
    in_powershell: bool
