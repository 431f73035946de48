"""How far the evidence supports each result, and the answer as a whole."""

import numpy as np

from knowledge.search.arrays import Flags, Scores
from knowledge.search.ranking.signals import Evidence

RELATED = 0.2  # the least similarity that counts as evidence
LOW_CONFIDENCE = 0.4


def is_supported(evidence: Evidence) -> Flags:
    return evidence.held.any(axis=1) | (evidence.similarity >= RELATED) | (evidence.entities > 0)


def confidences(evidence: Evidence) -> Scores:
    return np.fmax(evidence.coverage, evidence.similarity).clip(0, 1)
