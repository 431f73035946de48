"""Keeps the index level with the facts and events, whichever process wrote them."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from django.db import OperationalError, transaction
from django.db.models import Q

from knowledge.models import Event, Fact
from knowledge.options import current
from knowledge.search.embedding.embedder import Embedder, EmbeddingError
from knowledge.search.embedding.loading import (
    fetch_model,
    load_model,
    loaded_model,
    report_failure,
    unload_model,
)
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import Step
from knowledge.search.terms import distinct_terms

logger = logging.getLogger(__name__)

Indexed = type[Fact] | type[Event]
INDEXED: tuple[Indexed, ...] = (Fact, Event)
PROSE = Q(event_type__in=[Event.Type.MESSAGE, Event.Type.ARTIFACT]) & ~Q(role=Event.Role.TOOL)

# Small enough that a hook never waits long for SQLite's write lock.
TERMS_BATCH, VECTORS_BATCH = 200, 32


def install() -> None:
    """Create what is missing of the index, and queue the records that it lacks."""
    for model in INDEXED:
        engine = engine_for(model)
        with transaction.atomic():
            if not engine.is_installed():
                engine.install()
            engine.reconcile()


@cache
def ensure_installed() -> None:
    """Migrating installs the index. This covers a process that died between the two."""
    if not all(engine_for(model).is_installed() for model in INDEXED):
        install()


def forget(*, fact_ids: Iterable[int] = (), event_ids: Iterable[int] = ()) -> None:
    """Leave no trace of erased records. Deleting a row unlists it; this also rewrites the index's pages."""
    ensure_installed()
    for model, ids in ((Fact, list(fact_ids)), (Event, list(event_ids))):
        if ids:
            with transaction.atomic():
                engine_for(model).remove(ids)
                engine_for(model).purge()


def count_waiting(step: Step) -> int:
    return sum(engine_for(model).count_waiting(step) for model in INDEXED)


def add_terms(model: Indexed) -> Iterator[int]:
    """Work through the backlog, newest first, yielding each batch's size."""
    engine = engine_for(model)
    while waiting := engine.waiting(Step.TERMS, TERMS_BATCH):
        rows = model.objects.filter(pk__in=engine.among(waiting.values())).values_list("pk", "content")
        terms = {record: distinct_terms(content or "") for record, content in rows}
        with transaction.atomic():
            claimed = engine.claim(Step.TERMS, waiting)
            engine.add_terms({record: terms[record] for record in claimed if record in terms})
        yield len(waiting)


def add_vectors(model: Indexed, embedder: Embedder) -> Iterator[int]:
    """Likewise. Tool output gets no vector: there is much of it, and it is looked for by its exact words."""
    engine = engine_for(model)
    records = Fact.objects.all() if model is Fact else Event.objects.filter(PROSE)
    while waiting := engine.waiting(Step.VECTOR, VECTORS_BATCH):
        rows = records.filter(pk__in=engine.among(waiting.values())).values_list("pk", "content")
        try:
            vectors = embedder.embed_records({record: content or "" for record, content in rows})
        except EmbeddingError as error:
            report_failure(error)
            raise
        with transaction.atomic():
            claimed = engine.claim(Step.VECTOR, waiting)
            engine.add_vectors(embedder.name, {record: vectors.get(record) for record in claimed})
        yield len(waiting)


def work_for(seconds: float, batches: Iterator[int]) -> bool:
    """Whether the work was finished in time."""
    deadline = time.monotonic() + seconds
    return all(time.monotonic() < deadline for _ in batches)


def reindex(*, everything: bool = False, on_progress: Callable[[Step, int], None]) -> Embedder | None:
    """Index whatever is missing. Keywords come first, so that they work even if the model then fails."""
    ensure_installed()
    if everything:
        with transaction.atomic():
            for model in INDEXED:
                engine_for(model).clear()
            install()
    else:
        install()
    for model in INDEXED:
        for size in add_terms(model):
            on_progress(Step.TERMS, size)
    if not current().search.model.strip():
        return None
    unload_model()  # loading queues the records that lack this model's vectors
    embedder = fetch_model()
    for model in INDEXED:
        for size in add_vectors(model, embedder):
            on_progress(Step.VECTOR, size)
    return embedder


TERMS_SECONDS, VECTORS_SECONDS = 10, 5
# A longer backlog is left to the background loop, since every search would wait and none would finish it.
SHORT_BACKLOG = 1000


@dataclass(frozen=True)
class Readiness:
    embedder: Embedder | None
    complete: bool
    trouble: str = ""  # why there is no embedder


def get_ready(model: Indexed, query: str) -> Readiness:
    ensure_installed()
    complete = _finish(TERMS_SECONDS, add_terms(model))
    try:
        embedder = load_model()
        if not embedder.reads(query):
            return Readiness(None, complete, "The embedding model cannot read this query.")
        if waiting := engine_for(model).count_waiting(Step.VECTOR, at_most=SHORT_BACKLOG):
            complete &= waiting < SHORT_BACKLOG and _finish(VECTORS_SECONDS, add_vectors(model, embedder))
    except EmbeddingError as error:
        return Readiness(None, complete, str(error))
    return Readiness(embedder, complete)


def _finish(seconds: float, batches: Iterator[int]) -> bool:
    try:
        return work_for(seconds, batches)
    except OperationalError as error:  # a full disk must not stop reading
        logger.warning("Cannot update the search index: %s", error)
        return False


WORK_SECONDS = 10
FIRST_PAUSE, LONGEST_ENDPOINT_PAUSE, LONGEST_DOWNLOAD_PAUSE = 5, 60, 1800


@dataclass
class _Retry:
    options: object = None
    pause: float = FIRST_PAUSE
    due: float = 0.0


_retry = _Retry()


def index_terms() -> None:
    ensure_installed()
    for model in INDEXED:
        work_for(WORK_SECONDS, add_terms(model))


def index_vectors() -> None:
    """Also downloads the model. Each failure doubles the pause, which a change of settings ends."""
    global _retry
    options = current().search
    if options != _retry.options:
        _retry = _Retry(options)
    if not options.model.strip() or (time.monotonic() < _retry.due and not loaded_model()):
        return
    ensure_installed()
    try:
        embedder = fetch_model()
        for model in INDEXED:
            work_for(WORK_SECONDS, add_vectors(model, embedder))
        _retry = _Retry(options)
    except EmbeddingError:
        longest = LONGEST_ENDPOINT_PAUSE if options.endpoint else LONGEST_DOWNLOAD_PAUSE
        _retry = _Retry(options, min(2 * _retry.pause, longest), time.monotonic() + _retry.pause)
