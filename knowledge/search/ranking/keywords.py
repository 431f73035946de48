"""BM25 over the lists of records that hold each term. Records are short, so a term counts once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from knowledge.search.arrays import Flags, Ids, Scores, contains, largest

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
