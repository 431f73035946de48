"""How the last attempt to use the model went, kept in a file so that `doctor` need not load it to know."""

import json
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from config.folder import write_atomically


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
