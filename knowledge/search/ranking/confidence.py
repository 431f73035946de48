"""How far the evidence supports each result."""

import numpy as np

from knowledge.search.arrays import Flags, Scores
from knowledge.search.ranking.evidence import Evidence
from knowledge.search.ranking.keywords import Postings, rarity
from knowledge.search.ranking.signals import after_a_question
from knowledge.search.text.chinese import PARTICLES
from knowledge.search.text.terms import is_unspaced

LOW_CONFIDENCE = 0.4
# The least similarity that counts as evidence, and that which leaves no doubt.
RELATED, CERTAIN = 0.15, 0.85
# A store of a few facts cannot tell rare words from common ones, so it is treated as this much larger.
UNSEEN_RECORDS = 50
# A pair of characters that no record holds is usually the seam between two words.
UNKNOWN_PAIR = 0.2
# What meaning is worth in a record without the number asked about: invoice 17 is not invoice 18.
OTHER_NUMBER = 0.3
# How much of a matching question's confidence goes to the message after it.
REPLY_SHARE = 0.7


def is_supported(evidence: Evidence, *, replies: bool) -> Flags:
    """Being near a match is not enough to be a result, unless the record replies to it."""
    matches = evidence.held.any(axis=1) | (evidence.similarity >= RELATED) | (evidence.entities > 0)
    if replies:
        matches |= after_a_question(evidence, matches.astype(float)) > 0
    return matches | _in_period(evidence)


def answered(evidence: Evidence) -> Flags:
    """The terms that each record holds. One from the right time need not spell out the date."""
    return evidence.held | np.outer(_in_period(evidence), evidence.dates)


def _in_period(evidence: Evidence) -> Flags:
    return evidence.date_closeness > 0.5


def confidences(evidence: Evidence, *, replies: bool) -> Scores:
    """Either the words or the meaning can convince. Words that no record holds count against both."""
    shares = term_shares(evidence.postings)
    by_words = (answered(evidence) @ shares) ** 1.5
    by_meaning = ((np.nan_to_num(evidence.similarity) - RELATED) / (CERTAIN - RELATED)).clip(0, 1)
    by_meaning[~evidence.held[:, evidence.numbers].all(axis=1)] *= OTHER_NUMBER
    familiarity = 0.7 + 0.3 * ((evidence.postings.known | evidence.dates) @ shares)
    own = np.asarray((1 - (1 - by_words) * (1 - by_meaning)) * familiarity).clip(0, 1)
    return np.maximum(own, REPLY_SHARE * after_a_question(evidence, own)) if replies else own


def term_shares(postings: Postings) -> Scores:
    """How much of the question each term stands for. They add up to 1."""
    weights = rarity(postings.counts, postings.total + UNSEEN_RECORDS)
    for column, term in enumerate(postings.terms):
        if len(term) == 2 and is_unspaced(term) and (PARTICLES & set(term) or not postings.known[column]):
            weights[column] *= UNKNOWN_PAIR
    return weights / max(weights.sum(), 1e-9)
