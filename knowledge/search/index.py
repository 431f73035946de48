"""Keeps the index level with the facts and events, whichever process wrote them."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from django.db import OperationalError, transaction
from django.db.models import Q, Value

from knowledge.language import terms
from knowledge.language.languages import LANGUAGES, other_language
from knowledge.models import Event, Fact
from knowledge.options import current
from knowledge.search.embedding import loading
from knowledge.search.embedding.embedder import Embedder, EmbeddingError
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import Step

logger = logging.getLogger(__name__)

Indexed = type[Fact] | type[Event]
INDEXED: tuple[Indexed, ...] = (Fact, Event)
PROSE = Q(event_type__in=[Event.Type.MESSAGE, Event.Type.ARTIFACT]) & ~Q(role=Event.Role.TOOL)
TYPED = Q(event_type=Event.Type.MESSAGE, role=Event.Role.USER)
EDITION = f"edition {terms.EDITION}"

# Small enough that a hook never waits long for SQLite's write lock.
TERMS_BATCH, VECTORS_BATCH = 200, 32
# How long a search works on each step of the backlog, and how long the background loop does.
SEARCH_SECONDS, WORK_SECONDS = 5, 10
# A longer backlog is left to the background loop, since every search would wait and none would finish it.
SHORT_BACKLOG, HANDFUL = 1000, 20


def install() -> None:
    """Create what is missing of the index, and queue the records that it lacks or has older terms for."""
    for model in INDEXED:
        engine = engine_for(model)
        with transaction.atomic():
            if not engine.is_installed():
                engine.install()
            if not model.objects.exists():
                engine.clear()
            if EDITION not in engine.read_notes():
                engine.queue_all()
                engine.add_notes([EDITION])
            engine.reconcile()


@cache
def ensure_installed() -> None:
    """Migrating installs the index. This covers a process that died between the two, and an upgrade."""
    engines = map(engine_for, INDEXED)
    if not all(engine.is_installed() and EDITION in engine.read_notes() for engine in engines):
        install()


def forget() -> None:
    """Leave no trace of removed text. Triggers unlist a deleted or changed row; this rewrites the pages."""
    ensure_installed()
    for model in INDEXED:
        engine_for(model).purge()


def count_waiting(step: Step) -> int:
    return sum(engine_for(model).count_waiting(step) for model in INDEXED)


def add_terms(model: Indexed) -> Iterator[int]:
    """Work through the backlog, newest first, yielding each batch's size."""
    engine = engine_for(model)
    # Whether a record is prose, and whether the person wrote it or is its subject.
    kinds = {"prose": Value(False), "own": Value(True)} if model is Fact else {"prose": PROSE, "own": TYPED}
    while waiting := engine.waiting(Step.TERMS, TERMS_BATCH):
        records = model.objects.filter(pk__in=engine.among(waiting.values())).exclude(content=None)
        rows = list(records.annotate(**kinds).values_list("pk", "content", *kinds))
        found = {pk: terms.distinct_terms(text) + [terms.SAID] * prose for pk, text, prose, _ in rows}
        languages = {other_language(text) for _, text, _, own in rows if own}
        with transaction.atomic():
            claimed = engine.claim(Step.TERMS, waiting)
            engine.add_terms({record: found.get(record, []) for record in claimed})
            engine.add_notes(sorted(languages.intersection(LANGUAGES)))
        yield len(waiting)


def add_vectors(model: Indexed) -> Iterator[int]:
    """Likewise. Tool output gets no vector: there is much of it, and it is looked for by its exact words."""
    engine = engine_for(model)
    records = Fact.objects.all() if model is Fact else Event.objects.filter(PROSE)
    while waiting := engine.waiting(Step.VECTOR, VECTORS_BATCH):
        embedder = loading.load_model()
        wanted = set(waiting.values()) - engine.with_vectors(embedder.name, waiting.values())
        rows = records.filter(pk__in=engine.among(wanted)).values_list("pk", "content")
        try:
            vectors = embedder.embed_records({record: content or "" for record, content in rows})
        except EmbeddingError as error:
            loading.report_failure(error)
            raise
        if embedder is loading.load_model():  # or else the new model has queued these for itself
            with transaction.atomic():
                claimed = wanted.intersection(engine.claim(Step.VECTOR, waiting))
                engine.add_vectors(embedder.name, {record: vectors.get(record) for record in claimed})
            yield len(waiting)


def work_for(seconds: float, batches: Iterator[int]) -> bool:
    """Whether the work was finished in time."""
    deadline = time.monotonic() + seconds
    return all(time.monotonic() < deadline for _ in batches)


def reindex(*, everything: bool = False, on_progress: Callable[[Step, int], None]) -> Embedder | None:
    """Index whatever is missing. Keywords come first: they need no model, and show the store's languages."""
    ensure_installed()
    with transaction.atomic():
        for model in INDEXED if everything else ():
            engine_for(model).clear()
        install()
    for model in INDEXED:
        for size in add_terms(model):
            on_progress(Step.TERMS, size)
    if not current().search.model.strip():
        return None
    loading.unload_model()  # loading queues the records that lack this model's vectors
    failures = loading.fetch_models()
    embedder = loading.load_model()
    for model in INDEXED:
        for size in add_vectors(model):
            on_progress(Step.VECTOR, size)
    if failures:
        raise failures[0]
    return embedder


@dataclass(frozen=True)
class Readiness:
    embedder: Embedder | None
    complete: bool
    trouble: str = ""  # why a model is missing


def get_ready(model: Indexed, *, wait: bool = True) -> Readiness:
    """Index what was written a moment ago. Without `wait`, only a handful, and with no model to load."""
    ensure_installed()
    engine = engine_for(model)
    if not wait:
        if 0 < engine.count_waiting(Step.TERMS, at_most=HANDFUL) < HANDFUL:
            _finish(add_terms(model))
        return Readiness(loading.loaded_model(), complete=True)
    complete = _finish(add_terms(model))
    try:
        loading.load_model()
        if waiting := engine.count_waiting(Step.VECTOR, at_most=SHORT_BACKLOG):
            complete &= waiting < SHORT_BACKLOG and _finish(add_vectors(model))
        return Readiness(loading.load_model(), complete, loading.trouble())
    except EmbeddingError as error:
        return Readiness(None, complete, str(error))


def _finish(batches: Iterator[int]) -> bool:
    try:
        return work_for(SEARCH_SECONDS, batches)
    except OperationalError as error:  # a full disk must not stop reading
        logger.warning("Cannot update the search index: %s", error)
        return False


def index_terms() -> None:
    """This and the next two are the web process's loops."""
    ensure_installed()
    for model in INDEXED:
        work_for(WORK_SECONDS, add_terms(model))


def index_vectors() -> None:
    ensure_installed()
    for model in INDEXED:
        with suppress(EmbeddingError):  # noted for `doctor`, and tried again by `keep_models`
            work_for(WORK_SECONDS, add_vectors(model))


def keep_models() -> None:
    ensure_installed()
    loading.fetch_models(when_due=True)
