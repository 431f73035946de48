"""From the evidence to an answer: the results in order, and how far to trust them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from knowledge.search.ranking.confidence import answered, confidences, is_supported, term_shares
from knowledge.search.ranking.evidence import Evidence
from knowledge.search.ranking.signals import measure
from knowledge.search.text.terms import EITHER


@dataclass(frozen=True)
class Hit:
    id: int
    score: float
    confidence: float
    signals: dict[str, float]  # these add up to `score`
    matched_terms: list[str]


@dataclass(frozen=True)
class Verdict:
    hits: list[Hit] = field(default_factory=list)
    confidence: float = 0.0
    coverage: float = 0.0
    unknown_terms: list[str] = field(default_factory=list)


def decide(evidence: Evidence, weights: Mapping[str, float], limit: int) -> Verdict:
    terms = np.array(evidence.question.terms, dtype=object)
    unknown = list(terms[~evidence.postings.known & ~evidence.dates])
    if not evidence.records:
        return Verdict(unknown_terms=unknown)
    values = measure(evidence, weights["meaning"] / weights["keywords"])
    parts = {name: values[name] * weight / sum(weights.values()) for name, weight in weights.items()}
    scores = np.sum(list(parts.values()), axis=0)
    # Records come in order of id, so the newer of two equals wins.
    order = np.argsort(scores, kind="stable")[::-1]
    replies = "reply" in weights
    order = order[is_supported(evidence, replies=replies)[order]][:limit]
    trust = confidences(evidence, replies=replies)
    hits = [
        Hit(
            id=evidence.records[row].id,
            score=round(float(scores[row]), 4),
            confidence=round(float(trust[row]), 3),
            signals={name: round(float(part[row]), 4) for name, part in parts.items() if part[row]},
            matched_terms=list(
                dict.fromkeys(term.partition(EITHER)[0] for term in terms[evidence.held[row]])
            ),
        )
        for row in order
    ]
    coverage = round(float(answered(evidence)[order].any(axis=0) @ term_shares(evidence.postings)), 3)
    return Verdict(hits, max((hit.confidence for hit in hits), default=0.0), coverage, unknown)
