"""Hook events that wait on disk, one file each, named so that they sort by time. Standard library only."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from config.folder import write_atomically

MOST_ENTRIES = 200_000


class Entry(NamedTuple):
    id: str
    sent_at: int  # nanoseconds since the epoch
    project_dir: str
    payload: dict[str, Any]


def add(folder: Path, entry: Entry) -> None:
    """Keep the entry, unless the spool is full: what it already holds never expires."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "spool").mkdir(mode=0o700, exist_ok=True)
    if len(os.listdir(folder / "spool")) < MOST_ENTRIES:
        write_atomically(
            folder / "spool" / f"{entry.sent_at:020}-{entry.id}.json", json.dumps(entry._asdict())
        )


def waiting(folder: Path) -> list[str]:
    """The names of the entries that wait, oldest first."""
    return _names(folder / "spool")


def failed(folder: Path) -> list[str]:
    return _names(folder / "spool" / "failed")


def entries(folder: Path) -> Iterator[tuple[Path, Entry]]:
    """Each waiting entry with its file. One that cannot be read is set aside."""
    for name in waiting(folder):
        path = folder / "spool" / name
        try:
            entry = Entry(**json.loads(path.read_bytes()))
        except FileNotFoundError:
            continue
        except (OSError, ValueError, TypeError, RecursionError):
            set_aside(path)
        else:
            yield path, entry


def set_aside(path: Path) -> None:
    (path.parent / "failed").mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        path.rename(path.parent / "failed" / path.name)


def _names(directory: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(directory) if name != "failed" and not name.startswith("."))
    except FileNotFoundError:
        return []
