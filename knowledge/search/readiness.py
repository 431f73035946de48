"""What a search does first: index what was written a moment ago, and see whether the model can help."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from django.db import OperationalError

from knowledge.search import index
from knowledge.search.embedding.embedder import Embedder
from knowledge.search.embedding.errors import EmbeddingError
from knowledge.search.embedding.loading import load_model
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import Step

logger = logging.getLogger(__name__)

TERMS_SECONDS, VECTORS_SECONDS = 10, 5
# A longer backlog is left to the background loop, since every search would wait and none would finish it.
SHORT_BACKLOG = 1000


@dataclass(frozen=True)
class Readiness:
    embedder: Embedder | None
    complete: bool
    trouble: str = ""  # why there is no embedder


def get_ready(model: index.Indexed, query: str) -> Readiness:
    index.ensure_installed()
    complete = _finish(TERMS_SECONDS, index.add_terms(model))
    try:
        embedder = load_model()
        if not embedder.reads(query):
            return Readiness(None, complete, "The embedding model cannot read this query.")
        if waiting := engine_for(model).count_waiting(Step.VECTOR, at_most=SHORT_BACKLOG):
            complete &= waiting < SHORT_BACKLOG and _finish(
                VECTORS_SECONDS, index.add_vectors(model, embedder)
            )
    except EmbeddingError as error:
        return Readiness(None, complete, str(error))
    return Readiness(embedder, complete)


def _finish(seconds: float, batches: Iterator[int]) -> bool:
    try:
        return index.work_for(seconds, batches)
    except OperationalError as error:  # a full disk must not stop reading
        logger.warning("Cannot update the search index: %s", error)
        return False
