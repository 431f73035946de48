"""The one model that this process keeps loaded, which follows the settings."""

import json
import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from config.folder import write_atomically
from knowledge.models import Event, Fact
from knowledge.options import current
from knowledge.search.embedding.embedder import Embedder, EmbeddingError, NotDownloadedError
from knowledge.search.embedding.local import LocalEncoder, find_files
from knowledge.search.engines import engine_for

logger = logging.getLogger(__name__)

RETRY_SECONDS = 3


@dataclass
class _Slot:
    choice: tuple[str, str]
    embedder: Embedder | None = None
    error: EmbeddingError | None = None
    failed_at: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


_slot = _Slot(("", ""))


def loaded_model() -> Embedder | None:
    """The model, if it is ready and runs on this machine. Never waits."""
    slot = _current_slot()
    return None if slot.choice[1] else slot.embedder


def load_model(*, retry: bool = False) -> Embedder:
    """Load from disk if need be, but never download. A recent failure stands unless `retry` is set."""
    slot = _current_slot()
    name, endpoint = slot.choice
    if not name:
        raise EmbeddingError("No embedding model is set.")
    # Only the background loop waits for an endpoint that has already failed.
    if slot.error and not retry and (endpoint or time.monotonic() - slot.failed_at < RETRY_SECONDS):
        raise slot.error.with_traceback(None)
    with slot.lock:
        if slot.embedder is None:
            try:
                slot.embedder, slot.error = _load(name, endpoint), None
            except EmbeddingError as error:
                report_failure(error)
                raise
            note_trouble(slot.choice, "")
        return slot.embedder


def fetch_model() -> Embedder:
    """Load the model, downloading it if need be."""
    try:
        return load_model(retry=True)
    except NotDownloadedError:
        try:
            find_files(_current_slot().choice[0], download=True)
        except EmbeddingError as error:
            report_failure(error)
            raise
        return load_model(retry=True)


def report_failure(error: EmbeddingError) -> None:
    """Set the model aside for a while, so that each search does not wait for it to fail again."""
    slot = _current_slot()
    slot.embedder, slot.error, slot.failed_at = None, error, time.monotonic()
    if not isinstance(error, NotDownloadedError) and last_trouble(slot.choice) != str(error):
        logger.warning("Search is by keywords only. %s", error)
        note_trouble(slot.choice, str(error))


def unload_model() -> None:
    global _slot
    _slot = _Slot(("", ""))


def _current_slot() -> _Slot:
    global _slot
    options = current().search
    choice = (options.model.strip(), options.endpoint)
    if _slot.choice != choice:
        _slot = _Slot(choice)
    return _slot


def _load(name: str, endpoint: str) -> Embedder:
    if endpoint:
        from knowledge.search.embedding.endpoint import EndpointEncoder

        embedder = Embedder(name, EndpointEncoder(endpoint, name))
    else:
        embedder = Embedder(name, LocalEncoder(find_files(name, download=False)))
    for engine in (engine_for(Fact), engine_for(Event)):
        if obstacle := engine.vector_obstacle():
            raise EmbeddingError(obstacle)
        engine.queue_missing_vectors(embedder.name)
        engine.prepare_vectors(embedder.name, embedder.dimensions)
    return embedder


def note_trouble(choice: tuple[str, str], trouble: str) -> None:
    """`choice` is the model and the endpoint. An empty `trouble` says that they work."""
    if last_trouble(choice) != trouble:
        with suppress(OSError):
            write_atomically(
                _path(), json.dumps({"model": choice[0], "remote": bool(choice[1]), "trouble": trouble})
            )


def last_trouble(choice: tuple[str, str]) -> str | None:
    """None if this model has not been tried."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        noted = json.loads(_path().read_bytes())
        if (noted["model"], noted["remote"]) == (choice[0], bool(choice[1])):
            return str(noted["trouble"])
    return None


def _path() -> Path:
    return settings.DATA_DIR / "embedding_model.json"
