"""Making backups, and listing those that exist."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from filelock import FileLock

from config.database import archive
from config.database.archive import copy_rows
from config.database.engines import Database, copy_compactly, file_of
from config.environment import SQLITE_FILE
from config.errors import FamiliarError
from config.folder import once_let_go
from config.options import current

Occasion = Literal["daily", "before-upgrade", "before-restore", "before-move", "damaged"]
DAY = 24 * 3600


def backup_folder() -> Path:
    return settings.DATA_DIR / "backups"


def new_path(occasion: Occasion) -> Path:
    backup_folder().mkdir(mode=0o700, exist_ok=True)
    return backup_folder() / _name(occasion)


def _name(occasion: Occasion) -> str:
    return f"{occasion}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.sqlite3"


def kept(occasion: Occasion) -> list[Path]:
    """Oldest first. One that a fast clock dated in the future must not outlast those made since."""
    now = _name(occasion)
    paths = backup_folder().glob(f"{occasion}-*.sqlite3")
    return sorted(paths, key=lambda path: (path.name <= now, path.name))


def note_elsewhere(path: Path) -> None:
    """Remember a backup that the person put somewhere else, so that erasing a fact can name it."""
    backup_folder().mkdir(mode=0o700, exist_ok=True)
    if path not in _elsewhere():
        with open(backup_folder() / "elsewhere.jsonl", "a", encoding="utf-8") as file:
            print(json.dumps(str(path)), file=file)


def known_backups() -> list[Path]:
    """Every backup that still exists, and the log that a damaged database was set aside with."""
    known = {*backup_folder().glob("*.sqlite3"), *backup_folder().glob("*-wal"), *_elsewhere()}
    return sorted(path for path in known if path.is_file())


def _elsewhere() -> list[Path]:
    listing = backup_folder() / "elsewhere.jsonl"
    lines = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
    return [Path(json.loads(line)) for line in lines if line.endswith('"')]


def back_up(*, path: Path) -> None:
    """The `backup` command: it may replace an earlier backup, but no other file."""
    path = Path(os.path.realpath(path.expanduser()))
    if path.is_dir() or not path.parent.is_dir():
        raise FamiliarError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.parent == settings.DATA_DIR.resolve() and path.name.startswith(SQLITE_FILE):
        raise FamiliarError(f"{path} is the live database. Name another file.")
    if path.exists() and path.stat().st_size and not archive.is_backup(path):
        raise FamiliarError(f"{path} exists and is not a Familiar backup. Name another file.")
    write_backup(path, connections[DEFAULT_DB_ALIAS])
    note_elsewhere(path)


def keep_backup(occasion: Occasion, database: Database, *, most: int | None = None) -> Path:
    """Back up into the data folder, and keep the `most` newest of this occasion."""
    path = new_path(occasion)
    write_backup(path, database)
    for older in kept(occasion)[:-most] if most else []:
        older.unlink(missing_ok=True)
    return path


def back_up_daily() -> None:
    """An hourly job, so that a laptop which sleeps at night still gets its backup."""
    keep, dailies = current().backups.keep, kept("daily")
    if keep and not any(abs(time.time() - path.stat().st_mtime) < DAY for path in dailies):
        keep_backup("daily", connections[DEFAULT_DB_ALIAS], most=keep)


def write_backup(path: Path, database: Database) -> None:
    """The file appears whole and verified, or not at all."""
    with working_copy(path.parent) as draft:
        try:
            if live := file_of(database):
                copy_compactly(live, draft)
            else:
                with archive.as_database(draft) as target:
                    copy_rows(database, target)
            archive.seal(draft, settings.DATA_DIR)
        except sqlite3.Error as error:
            raise FamiliarError(f"Cannot back up to {path}: {error}.") from error
        archive.verify(draft, "The database")
        with open(draft, "r+b") as file:
            os.fsync(file.fileno())
        once_let_go(lambda: draft.replace(path), path)


def clear_working_copies() -> None:
    """Delete the copies of the database that an interrupted backup or restore left behind."""
    for folder, name in ((backup_folder(), "backup"), (settings.DATA_DIR, "restore")):
        if any(folder.glob(f".familiar-{name}.tmp*")):
            with working_copy(folder, name):
                pass


@contextmanager
def working_copy(folder: Path, name: str = "backup") -> Iterator[Path]:
    """An empty private file. Its name is fixed, so that what a crash leaves is cleared by the next use."""
    draft = folder / f".familiar-{name}.tmp"

    def clear() -> None:
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{draft}{suffix}").unlink(missing_ok=True)

    with FileLock(settings.DATA_DIR / f"{name}.lock"):
        clear()
        draft.touch(mode=0o600)
        try:
            yield draft
        finally:
            clear()
