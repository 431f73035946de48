"""What one search finds out about its candidates. Free of Django."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.utils.functional import cached_property

from knowledge.search.arrays import Flags, Ids, Scores, contains, largest
from knowledge.search.query import Question

# The places before and after a record that count as its neighbours.
REACH = (-2, -1, 1, 2)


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


K1, B = 1.2, 0.3
UBIQUITOUS_SHARE, UBIQUITOUS_COUNT = 0.2, 20


def rarity(holders: Scores, total: int) -> Scores:
    """Inverse document frequency."""
    return np.log1p((np.maximum(total, holders) - holders + 0.5) / (holders + 0.5))


def length_discount(lengths: Scores) -> Scores:
    typical = max(float(np.median(lengths)), 1.0) if len(lengths) else 1.0
    return (K1 + 1) / (1 + K1 * (1 - B + B * lengths / typical))


@dataclass(frozen=True)
class Postings:
    """For each term of a question: the sorted ids of the records that hold it, and how many do in all."""

    terms: list[str]
    holders: list[Ids]
    counts: Scores
    total: int

    @cached_property
    def weights(self) -> Scores:
        return rarity(self.counts, self.total)

    @property
    def known(self) -> Flags:
        return self.counts > 0

    @property
    def ubiquitous(self) -> list[str]:
        """The terms in a large part of the store, such as its owner's name."""
        least = max(UBIQUITOUS_SHARE * self.total, UBIQUITOUS_COUNT)
        return [term for term, count in zip(self.terms, self.counts, strict=True) if count >= least]

    def share(self, held: Flags) -> Scores:
        """How much each row of `held` covers, by weight, of the terms that any record holds."""
        return np.asarray(held @ self.weights / max(self.weights[self.known].sum(), 1e-9))

    def best(self, count: int, among: Ids | None = None) -> dict[int, float]:
        """The records with the most weight, the newest among equals."""
        lists = [ids if among is None else among[contains(ids, among)] for ids in self.holders]
        if not any(map(len, lists)):
            return {}
        ids, slots = np.unique(np.concatenate(lists), return_inverse=True)
        sums = np.bincount(slots, np.repeat(self.weights, list(map(len, lists))))
        order = largest(sums, count)
        return dict(zip(ids[order].tolist(), sums[order].tolist(), strict=True))

    def held_by(self, ids: Ids) -> Flags:
        """A row for each record and a column for each term."""
        held = np.zeros((len(ids), len(self.holders)), dtype=bool)
        for column, holders in enumerate(self.holders):
            held[:, column] = contains(holders, ids)
        return held


SOURCE_WEIGHTS = {"keywords": 1.0, "meaning": 1.0, "date": 0.7, "entities": 0.5, "domain": 0.3}
RANK_OFFSET = 60
# Age takes at most this share of a score, so it settles close calls and buries nothing.
MOST_DECAY = 0.2
AGELESS_IMPORTANCE = 0.8


def fuse(rankings: Mapping[str, Sequence[int]], freshness: Mapping[int, float]) -> dict[int, float]:
    """Scores by id, best first. Ids without a `freshness` are left out, and take up no rank."""
    scores: defaultdict[int, float] = defaultdict(float)
    for source, ids in rankings.items():
        for rank, record in enumerate(filter(freshness.__contains__, ids), 1):
            decay = 1 - MOST_DECAY * (1 - freshness[record])
            scores[record] += SOURCE_WEIGHTS[source] / (RANK_OFFSET + rank) * decay
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def freshness(record: Record, now: datetime, half_life_days: float) -> float:
    """1 for a new or important record, and towards 0 for an old, trivial one."""
    if not half_life_days or record.importance >= AGELESS_IMPORTANCE:
        return 1.0
    days = max((now - record.repeated_at).total_seconds(), 0) / 86400
    return float(0.5 ** (days / half_life_days))


# A pause longer than this starts a new sitting.
PAUSE_SECONDS = 3600
# How fast a date stops counting for what was said before it, and after it.
DAYS_BEFORE, DAYS_AFTER = 2, 7
# What the very edge of a period is worth from outside, and a less likely reading of its words.
JUST_OUTSIDE, OTHER_READING = 0.5, 0.8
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
    disputes: Sequence[tuple[int, int]] = ()  # the rows of an older fact and a newer one that contradicts it

    @cached_property
    def held(self) -> Flags:
        """A column for each of the question's terms. A date is held whole or not at all: 22 is no day."""
        held = self.postings.held_by(np.array([record.id for record in self.records], dtype=np.int64))
        held[:, self.dates] &= held[:, self.dates].all(axis=1, keepdims=True)
        return held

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
        inside = (spans[:, 0] <= days[..., None]) & (days[..., None] < spans[:, 1])
        closeness = np.where(inside, 1, JUST_OUTSIDE * np.exp(-early - late))
        words = [period.span for period in self.question.periods]
        closeness *= [OTHER_READING if span in words[:place] else 1 for place, span in enumerate(words)]
        # What was said on Tuesday about Monday belongs more to Monday.
        return np.asarray(np.maximum(closeness[:, 0] * OTHER_READING, closeness[:, 1]).max(axis=1))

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
