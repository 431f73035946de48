"""Which models the settings and the store's languages call for, and keeping those loaded in this process."""

import json
import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings

from config.folder import write_atomically
from knowledge.language.languages import LANGUAGES
from knowledge.models import Event, Fact
from knowledge.options import ENGLISH_MODEL, MULTILINGUAL_MODEL, SearchOptions, current
from knowledge.search.embedding.embedder import DamagedError, Embedder, EmbeddingError, Model, NotFetchedError
from knowledge.search.embedding.files import fetch_files, find_files
from knowledge.search.embedding.local import LocalEncoder
from knowledge.search.engines import engine_for

logger = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_ENDPOINT_PAUSE, LONGEST_DOWNLOAD_PAUSE = 5, 60, 1800


@dataclass
class _Slot:
    """One model. A failure stands until `due`, so that each search does not wait for it to fail again."""

    name: str
    endpoint: str
    model: Model | None = None
    error: EmbeddingError | None = None
    pause: float = FIRST_PAUSE
    due: float = 0.0
    was_mended: bool = False

    def load(self) -> None:
        """From disk, or from the endpoint. Never downloads."""
        try:
            if obstacle := engine_for(Fact).vector_obstacle() or engine_for(Event).vector_obstacle():
                raise EmbeddingError(obstacle)
            if self.endpoint:
                from knowledge.search.embedding.endpoint import EndpointEncoder

                self.model = Model(self.name, EndpointEncoder(self.endpoint, self.name))
            else:
                model = Model(self.name, LocalEncoder(find_files(self.name)))
                if self.name == MULTILINGUAL_MODEL and not model.is_multilingual:
                    raise DamagedError(f"The model {self.name} is damaged: it fails on its test sentences.")
                self.model = model
        except NotFetchedError as error:
            self.error = self.error or error
        except EmbeddingError as error:
            self.fail(error)
        else:
            self.error, self.pause = None, FIRST_PAUSE
            _note(self.name, self.endpoint, "")

    def fail(self, error: EmbeddingError) -> None:
        """Each failure doubles the pause."""
        self.model, self.error, self.due = None, error, time.monotonic() + self.pause
        self.pause = min(2 * self.pause, LONGEST_ENDPOINT_PAUSE if self.endpoint else LONGEST_DOWNLOAD_PAUSE)
        if last_trouble(self.name, self.endpoint) != str(error):
            logger.warning("Search goes on without a model. %s", error)
            _note(self.name, self.endpoint, str(error))

    def is_worth_loading(self) -> bool:
        """Also after a failure, if another process, such as `reindex`, has since got the model to work."""
        if self.error is None or isinstance(self.error, NotFetchedError):
            return self.model is None
        return last_trouble(self.name, self.endpoint) == ""


@dataclass
class _State:
    choice: tuple[str, str, bool] | None = None
    slots: dict[str, _Slot] = field(default_factory=dict)
    embedder: Embedder | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


_state = _State()


def wanted_models() -> list[str]:
    """The default's name is in every config.json, so it is no choice. Any other name is."""
    options = current().search
    name = options.model.strip()
    if name == ENGLISH_MODEL and options.multilingual and not options.endpoint and store_languages():
        return [ENGLISH_MODEL, MULTILINGUAL_MODEL]
    return [name] if name else []


def store_languages() -> frozenset[str]:
    """Those beside English that the person has written."""
    return LANGUAGES & (engine_for(Fact).read_notes() | engine_for(Event).read_notes())


def loaded_model() -> Embedder | None:
    """The models that are ready, if they run on this machine. Never waits."""
    options = current().search
    return None if options.endpoint else _state_for(options).embedder


def load_model() -> Embedder:
    """Those of the wanted models that load from disk. Raises if none does."""
    state, slots = _wanted_slots()
    with state.lock:
        for slot in slots:
            if slot.is_worth_loading():
                slot.load()
        models = tuple(slot.model for slot in slots if slot.model)
        if not models:
            state.embedder = None
            raise EmbeddingError(trouble() or "No embedding model is set.")
        if state.embedder is None or state.embedder.models != models:
            embedder = Embedder(models)
            for engine in (engine_for(Fact), engine_for(Event)):
                engine.queue_missing_vectors(embedder.name)
                engine.prepare_vectors(embedder.name, embedder.dimensions)
            state.embedder = embedder
        return state.embedder


def fetch_models(*, when_due: bool = False) -> list[EmbeddingError]:
    """Download, convert or mend whichever wanted model does not load. Returns why some still do not."""
    state, slots = _wanted_slots()
    for slot in slots:
        if slot.model is None and not (when_due and time.monotonic() < slot.due):
            _fetch(state, slot)
    with suppress(EmbeddingError):
        load_model()
    return [slot.error for slot in slots if slot.error]


def _fetch(state: _State, slot: _Slot) -> None:
    if slot.endpoint:  # searches do not wait behind this, since the last failure stands meanwhile
        return slot.load()
    with state.lock:
        slot.error = None
        if slot.model is None:
            slot.load()
    # A model that is no better for being fetched again is not fetched for ever.
    is_damaged = isinstance(slot.error, DamagedError) and not slot.was_mended
    if is_damaged or isinstance(slot.error, NotFetchedError):
        try:
            fetch_files(slot.name, afresh=is_damaged)
        except EmbeddingError as error:
            return slot.fail(error)
        with state.lock:
            slot.was_mended |= is_damaged
            if slot.model is None:
                slot.load()
        if isinstance(slot.error, NotFetchedError):
            slot.fail(EmbeddingError(f"The model {slot.name} was fetched, and is not in the cache."))


def trouble() -> str:
    """Why a wanted model is not in use; empty if all are."""
    return " ".join(dict.fromkeys(str(slot.error) for slot in list(_state.slots.values()) if slot.error))


def report_failure(error: EmbeddingError) -> None:
    """Set the models aside for a while."""
    state = _state
    state.embedder = None
    for slot in list(state.slots.values()):
        if slot.model:
            slot.fail(error)


def unload_model() -> None:
    global _state
    _state = _State()


def _state_for(options: SearchOptions) -> _State:
    global _state
    choice = (options.model.strip(), options.endpoint, options.multilingual)
    if _state.choice != choice:
        _state = _State(choice)
    return _state


def _wanted_slots() -> tuple[_State, list[_Slot]]:
    options = current().search
    state = _state_for(options)
    return state, [state.slots.setdefault(name, _Slot(name, options.endpoint)) for name in wanted_models()]


def last_trouble(name: str, endpoint: str) -> str | None:
    """How the last attempt went, in any process, so that `doctor` need load nothing. None before any."""
    return _read_notes().get(_note_key(name, endpoint))


def _note(name: str, endpoint: str, trouble: str) -> None:
    if last_trouble(name, endpoint) != trouble:
        with suppress(OSError):
            write_atomically(
                _notes_path(), json.dumps({"models": _read_notes() | {_note_key(name, endpoint): trouble}})
            )


def _note_key(name: str, endpoint: str) -> str:
    return f"{name} at an endpoint" if endpoint else name


def _read_notes() -> dict[str, str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads(_notes_path().read_bytes())["models"])
    return {}


def _notes_path() -> Path:
    return settings.DATA_DIR / "embedding_model.json"
