"""What ranking knows of a question and of each candidate."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from knowledge.search.text.dates import Period, asks_when, split_periods
from knowledge.search.text.terms import query_terms

MAX_TERMS = 64
# The places before and after a record that count as its neighbours.
REACH = (-2, -1, 1, 2)


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[str]
    periods: list[Period]
    date_terms: set[str]  # those of `terms` that only name the periods
    asks_when: bool
    now: datetime
    domain: str = ""


def read_question(text: str, now: datetime, domain: str = "") -> Question:
    terms = query_terms(text)[:MAX_TERMS]
    periods, rest = split_periods(text, now)
    date_terms = set(terms).difference(query_terms(rest)) if periods else set()
    return Question(text, terms, periods, date_terms, asks_when(text), now, domain)


class Record(NamedTuple):
    """A fact or an event. Neighbours share a `thread` and have consecutive `position`s."""

    id: int
    opening: str
    length: int
    said_at: datetime
    thread: int | None
    position: int
    # The time that it is about, and the last time that it was said.
    dated: datetime
    repeated_at: datetime
    importance: float = 0.0
    domain: str = ""
    speaker: str = ""
