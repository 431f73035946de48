"""The second pass: each signal's value for every record on the shortlist, and what each is worth."""

from dataclasses import dataclass

import numpy as np

from knowledge.search.arrays import Flags, Scores, Vectors
from knowledge.search.ranking.keywords import length_discount
from knowledge.search.ranking.records import Question, Record

FACT_WEIGHTS = {"keywords": 1.0, "meaning": 1.0, "entities": 0.5, "domain": 0.7, "recency": 0.2}
EVENT_WEIGHTS = FACT_WEIGHTS


@dataclass(frozen=True)
class Evidence:
    """What is known about the shortlist. Each array has a row for each record."""

    question: Question
    records: list[Record]
    held: Flags  # a column for each of the question's terms
    term_weights: Scores
    known_terms: Flags
    vectors: Vectors | None
    similarity: Scores  # 0 for unrelated, 1 for the same; NaN without a vector
    entities: Scores
    freshness: Scores
    fusion: Scores

    @property
    def coverage(self) -> Scores:
        """The share of the question's terms, by weight, that each record holds."""
        return self.held @ self.term_weights / max(self.term_weights.sum(), 1e-9)


def measure(evidence: Evidence) -> dict[str, Scores]:
    records, question = evidence.records, evidence.question
    lengths = np.array([record.length for record in records], dtype=float)
    return {
        "keywords": 5 * evidence.coverage * length_discount(lengths),
        "meaning": 5 * np.nan_to_num(evidence.similarity),
        "entities": evidence.entities,
        "domain": np.array(
            [bool(question.domain) and r.domain == question.domain for r in records], dtype=float
        ),
        "recency": evidence.freshness,
    }
