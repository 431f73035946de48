"""What the web process does for search between requests."""

import time
from dataclasses import dataclass

from knowledge.options import current
from knowledge.search import index
from knowledge.search.embedding.errors import EmbeddingError
from knowledge.search.embedding.loading import fetch_model, loaded_model

WORK_SECONDS = 10
FIRST_PAUSE, LONGEST_ENDPOINT_PAUSE, LONGEST_DOWNLOAD_PAUSE = 5, 60, 1800


@dataclass
class _Retry:
    options: object = None
    pause: float = FIRST_PAUSE
    due: float = 0.0


_retry = _Retry()


def index_terms() -> None:
    index.ensure_installed()
    for model in index.INDEXED:
        index.work_for(WORK_SECONDS, index.add_terms(model))


def index_vectors() -> None:
    """Also downloads the model. Each failure doubles the pause, which a change of settings ends."""
    global _retry
    options = current().search
    if options != _retry.options:
        _retry = _Retry(options)
    if not options.model.strip() or (time.monotonic() < _retry.due and not loaded_model()):
        return
    index.ensure_installed()
    try:
        embedder = fetch_model()
        for model in index.INDEXED:
            index.work_for(WORK_SECONDS, index.add_vectors(model, embedder))
        _retry = _Retry(options)
    except EmbeddingError:
        longest = LONGEST_ENDPOINT_PAUSE if options.endpoint else LONGEST_DOWNLOAD_PAUSE
        _retry = _Retry(options, min(2 * _retry.pause, longest), time.monotonic() + _retry.pause)
