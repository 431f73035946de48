"""The second pass: each signal's value, from 0 to about 1, for every record on the shortlist."""

import re

import numpy as np

from knowledge.search.arrays import Scores
from knowledge.search.ranking.evidence import Evidence
from knowledge.search.ranking.keywords import length_discount
from knowledge.search.ranking.records import Record
from knowledge.search.text.dates import tells_when
from knowledge.search.text.terms import capitalised_terms, index_terms

FACT_WEIGHTS = {
    "meaning": 7.0,
    "keywords": 1.0,
    "exact": 4.0,
    "fusion": 0.5,
    "entities": 1.0,
    "subject": 1.5,
    "date": 5.0,
    "conversation": 4.0,
    "domain": 1.5,
    "importance": 1.0,
    "recency": 0.3,
}
EVENT_WEIGHTS = {
    "meaning": 4.0,
    "keywords": 1.0,
    "exact": 4.0,
    "fusion": 0.5,
    "subject": 2.5,
    "date": 5.0,
    "time": 2.0,
    "neighbours": 2.5,
    "conversation": 4.5,
    "reply": 2.0,
    "recency": 0.3,
}

# The similarity of a typical good match. Without a vector, keywords make up for up to this much.
GOOD_SIMILARITY = 0.55
_ASKS = re.compile("[?？]")


def measure(evidence: Evidence, meaning_per_keyword: float) -> dict[str, Scores]:
    records, question = evidence.records, evidence.question
    lengths = np.array([record.length for record in records], dtype=float)
    keywords = _scaled(evidence.held @ evidence.postings.weights * length_discount(lengths))
    meaning = np.nan_to_num(evidence.similarity).clip(0)
    stand_in = np.isnan(evidence.similarity) * keywords * GOOD_SIMILARITY
    match = (keywords + 3 * (meaning + stand_in)) / 4
    return {
        "meaning": meaning,
        "keywords": keywords + stand_in * meaning_per_keyword,
        "exact": _exact(evidence),
        "fusion": _scaled(evidence.fusion),
        "entities": evidence.entities,
        "subject": _about_whom_asked(evidence),
        "date": evidence.date_closeness * (0.3 + 0.7 * _scaled(match)),
        "time": np.array([question.asks_when and tells_when(r.opening) for r in records], dtype=float),
        "neighbours": _with_neighbours(evidence),
        "conversation": _best_of_sitting(evidence, match),
        "reply": after_a_question(evidence, match),
        "domain": np.array([bool(question.domain) and r.domain == question.domain for r in records], float),
        "importance": np.array([record.importance for record in records]),
        "recency": evidence.freshness,
    }


def after_a_question(evidence: Evidence, values: Scores) -> Scores:
    """The value of the record before, if that one asks something. A reply seldom repeats the question."""
    asks = np.array([bool(_ASKS.search(record.opening)) for record in evidence.records])
    return np.append(values * asks, 0)[evidence.neighbours[-1]]


def _exact(evidence: Evidence) -> Scores:
    """For records with all the question's numbers, or else all its words. Vectors confuse lookalikes."""
    needed = evidence.held[:, evidence.numbers] if evidence.numbers.any() else evidence.held
    return np.asarray(needed.all(axis=1) * evidence.postings.share(evidence.held))


def _about_whom_asked(evidence: Evidence) -> Scores:
    """Whether the speaker, or else the first name in the record, is someone whom the question names."""
    names = {*capitalised_terms(evidence.question.text), *evidence.postings.ubiquitous}
    names.intersection_update(evidence.question.terms)
    return np.array([bool(names) and _subject(record) in names for record in evidence.records], dtype=float)


def _subject(record: Record) -> str | None:
    return next(
        iter(index_terms(record.speaker) if record.speaker else capitalised_terms(record.opening)), None
    )


def _with_neighbours(evidence: Evidence) -> Scores:
    """The share of the question's words that a record and those around it hold between them."""
    padded = np.vstack([evidence.held, np.zeros_like(evidence.held[:1])])
    held = np.any([evidence.held, *(padded[rows] for rows in evidence.neighbours.values())], axis=0)
    return evidence.postings.share(held)


def _best_of_sitting(evidence: Evidence, match: Scores) -> Scores:
    best = np.zeros(len(match))
    np.maximum.at(best, evidence.sittings, match)
    return best[evidence.sittings]


def _scaled(values: Scores) -> Scores:
    return values / max(values.max(), 1e-9)
