"""Weighted reciprocal rank fusion with time decay, which picks the shortlist from each source's best."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from knowledge.search.ranking.records import Record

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
