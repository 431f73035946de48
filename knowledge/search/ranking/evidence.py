"""Everything that one search found out about its shortlist."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knowledge.search.arrays import Flags, Ids, Scores
from knowledge.search.ranking.keywords import Postings
from knowledge.search.ranking.records import REACH, Question, Record

# A pause longer than this starts a new sitting.
PAUSE_SECONDS = 3600
# How fast a date stops counting for what was said before it, and after it.
DAYS_BEFORE, DAYS_AFTER = 2, 7
_DIGIT = re.compile("[0-9]")


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each record."""

    question: Question
    postings: Postings
    records: list[Record]
    similarity: Scores  # 0 for unrelated, 1 for the same; NaN without a vector
    entities: Scores
    freshness: Scores
    fusion: Scores

    @cached_property
    def held(self) -> Flags:
        """A column for each of the question's terms."""
        return self.postings.held_by(np.array([record.id for record in self.records], dtype=np.int64))

    @cached_property
    def numbers(self) -> Flags:
        """Which of the question's terms are numbers or codes, as in "room 204". Those of a date are not."""
        coded = [len(term) > 1 and bool(_DIGIT.search(term)) for term in self.question.terms]
        return np.array(coded, dtype=bool) & ~self.dates

    @cached_property
    def dates(self) -> Flags:
        """Which of the question's terms name a period."""
        return np.array([term in self.question.date_terms for term in self.question.terms], dtype=bool)

    @cached_property
    def date_closeness(self) -> Scores:
        """1 inside a period that the question names, and fading on either side."""
        if not self.question.periods:
            return np.zeros(len(self.records))
        days = np.array([(r.said_at.timestamp(), r.dated.timestamp()) for r in self.records]) / 86400
        spans = np.array([(p.start.timestamp(), p.end.timestamp()) for p in self.question.periods]) / 86400
        early = (spans[:, 0] - days[..., None]).clip(0) / DAYS_BEFORE
        late = (days[..., None] - spans[:, 1]).clip(0) / DAYS_AFTER
        return np.asarray(np.exp(-(early + late).min(axis=(1, 2))))

    @cached_property
    def sittings(self) -> Ids:
        """The same number for records that were said in one conversation, with no long pause between."""
        threads = np.array([record.thread or 0 for record in self.records])
        times = np.array([record.said_at.timestamp() for record in self.records])
        order = np.lexsort((times, threads))
        breaks = (np.diff(threads[order]) != 0) | (np.diff(times[order]) > PAUSE_SECONDS)
        numbers = np.zeros(len(order), dtype=np.int64)
        numbers[order[1:]] = np.cumsum(breaks)
        return numbers

    @cached_property
    def neighbours(self) -> dict[int, Ids]:
        """For each step, the row of the record said that many places later in the same sitting, or -1."""
        places = list(zip(self.sittings.tolist(), (record.position for record in self.records), strict=True))
        rows = {place: row for row, place in enumerate(places)}
        return {
            step: np.array([rows.get((sitting, at + step), -1) for sitting, at in places]) for step in REACH
        }
