"""Whether an event may be recorded at all: `pause`, and the ignored folders. Standard library only."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path


def is_paused(folder: Path) -> bool:
    return os.path.exists(os.path.join(folder, "paused"))


def set_paused(folder: Path, paused: bool) -> None:
    """A file of its own, so that pausing works with no server and with a broken config.json."""
    if paused:
        (folder / "paused").touch()
    else:
        (folder / "paused").unlink(missing_ok=True)


def is_ignored(places: Iterable[object], ignored_folders: Iterable[str], *, local: bool = True) -> bool:
    """Is any of `places` in an ignored folder? Symlinks are followed only for this machine's paths."""
    resolve = os.path.realpath if local else os.path.normpath
    return any(
        Path(resolve(place)).is_relative_to(resolve(os.path.expanduser(ignored)))
        for ignored in ignored_folders
        if ignored.strip()
        for place in places
        if isinstance(place, str) and place
    )


def is_erasing(command: str) -> bool:
    """An assistant that runs `familiar erase` would put the words straight back, with all their excerpts."""
    return re.search(r"""\b(?:familiar|openmemory|manage\.py)["']? erase\b""", command) is not None


def may_record(folder: Path, places: list[object]) -> bool:
    """The same decision for clients, which have neither Django nor the options schema."""
    try:
        ignored = [
            str(name)
            for name in json.loads((folder / "config.json").read_bytes())["recording"]["ignored_folders"]
        ]
    except (OSError, ValueError, LookupError, TypeError):
        ignored = []
    return not is_paused(folder) and not is_ignored(places, ignored)
