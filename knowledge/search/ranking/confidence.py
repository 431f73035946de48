"""How far the evidence supports each result."""

import numpy as np

from knowledge.search.arrays import Flags, Scores
from knowledge.search.ranking.evidence import Evidence
from knowledge.search.ranking.signals import after_a_question, date_closeness

RELATED = 0.15  # the least similarity that counts as evidence
LOW_CONFIDENCE = 0.4


def is_supported(evidence: Evidence, *, replies: bool) -> Flags:
    """Being near a match is not enough to be a result, unless the record replies to it."""
    matches = evidence.held.any(axis=1) | (evidence.similarity >= RELATED) | (evidence.entities > 0)
    if replies:
        matches |= after_a_question(evidence, matches.astype(float)) > 0
    return matches | (date_closeness(evidence) > 0.5)


def confidences(evidence: Evidence) -> Scores:
    return np.fmax(evidence.postings.share(evidence.held), evidence.similarity).clip(0, 1)
