"""Captures that await consolidation. They are few and short-lived, so they are read rather than indexed."""

import numpy as np
from django.db.models import QuerySet

from knowledge.models import Capture
from knowledge.search.arrays import Vectors
from knowledge.search.embedding.errors import EmbeddingError
from knowledge.search.meaning import Meaning
from knowledge.search.ranking.records import Question
from knowledge.search.text.terms import EITHER, index_terms

Row = tuple[int, str, str]  # id, content and its hash

MAX_READ, MAX_EMBEDDED = 1000, 20
CLOSE = 0.3

# By model and content hash, for the captures that the last search read.
_vectors: dict[tuple[str, str], Vectors] = {}


def read_pending(captures: QuerySet[Capture]) -> list[Row]:
    return list(captures.order_by("-pk").values_list("pk", "content", "content_hash")[:MAX_READ])


def matching_captures(
    rows: list[Row], question: Question, meaning: Meaning | None, limit: int
) -> list[Capture]:
    """Best first, and the newest among equals."""
    wanted = [set(term.split(EITHER)) for term in question.terms]
    held = {pk: set(index_terms(text)) for pk, text, _ in rows}
    scores = {
        pk: sum(bool(group & terms) for group in wanted) / max(len(wanted), 1) for pk, terms in held.items()
    }
    if meaning:
        for pk, similarity in _similarities(rows[:MAX_EMBEDDED], meaning).items():
            if scores[pk] or similarity >= CLOSE:
                scores[pk] += max(similarity, 0)
    best = sorted(filter(scores.__getitem__, scores), key=lambda pk: -scores[pk])[:limit]
    found = Capture.objects.in_bulk(best)
    return [found[pk] for pk in best if pk in found]


def _similarities(rows: list[Row], meaning: Meaning) -> dict[int, float]:
    global _vectors
    keys = {pk: (meaning.model, digest) for pk, text, digest in rows if meaning.embedder.reads(text)}
    known = {key: vector for key, vector in _vectors.items() if key in keys.values()}
    if new := {keys[pk]: text for pk, text, _ in rows if pk in keys and keys[pk] not in known}:
        try:
            known.update(zip(new, meaning.embedder.embed(list(new.values())), strict=True))
        except EmbeddingError:
            return {}
    _vectors = known
    if not keys:
        return {}
    return dict(zip(keys, meaning.similarity(np.stack([known[key] for key in keys.values()])), strict=True))
