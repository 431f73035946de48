"""What a search does first: index what was written a moment ago, and embed the question."""

import logging
from dataclasses import dataclass

from django.db import OperationalError

from knowledge.search import index
from knowledge.search.arrays import Vectors
from knowledge.search.embedding.embedder import Embedder
from knowledge.search.embedding.errors import EmbeddingError
from knowledge.search.embedding.loading import load_model, report_failure
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import Step
from knowledge.search.meaning import Meaning

logger = logging.getLogger(__name__)

TERMS_SECONDS, VECTORS_SECONDS = 10, 5
# A longer backlog is left to the background loop, since every search would wait and none would finish it.
SHORT_BACKLOG = 1000
BEHIND = "The index is still catching up, so some records may be missed."


@dataclass(frozen=True)
class Readiness:
    meaning: Meaning | None
    notice: str | None


def get_ready(model: index.Indexed, query: str) -> Readiness:
    index.ensure_installed()
    try:
        complete = index.work_for(TERMS_SECONDS, index.add_terms(model))
    except OperationalError as error:  # a full disk must not stop reading
        logger.warning("Cannot update the search index: %s", error)
        complete = False
    try:
        embedder = load_model()
        if not embedder.reads(query):
            return Readiness(None, _keyword_only("The embedding model cannot read this query.", complete))
        meaning = Meaning(embedder, _embed(embedder, query))
        complete = complete and _add_vectors(model, embedder)
    except EmbeddingError as error:
        return Readiness(None, _keyword_only(str(error), complete))
    return Readiness(meaning, None if complete else BEHIND)


def _embed(embedder: Embedder, query: str) -> Vectors:
    try:
        return embedder.embed([query])[0]
    except EmbeddingError as error:
        report_failure(error)
        raise


def _add_vectors(model: index.Indexed, embedder: Embedder) -> bool:
    waiting = len(engine_for(model).waiting(Step.VECTOR, SHORT_BACKLOG + 1))
    if not waiting or waiting > SHORT_BACKLOG:
        return not waiting
    try:
        return index.work_for(VECTORS_SECONDS, index.add_vectors(model, embedder))
    except OperationalError as error:
        logger.warning("Cannot update the search index: %s", error)
        return False


def _keyword_only(reason: str, complete: bool) -> str:
    return f"This search was keyword-only. {reason}" + ("" if complete else f" {BEHIND}")
