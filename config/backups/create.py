"""Making backups."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections

from config.backups import archive, catalogue
from config.backups.rows import copy_rows
from config.errors import FamiliarError
from config.options.file import current
from config.store.deployment import SQLITE_FILE
from config.store.engines import Database, copy_file, file_of
from config.store.files import locked

DAY = 24 * 3600
KEPT_BEFORE_UPGRADES = 3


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
    catalogue.note_elsewhere(path)


def keep_backup(occasion: catalogue.Occasion, database: Database) -> Path:
    """Back up into the data folder."""
    path = catalogue.new_path(occasion)
    write_backup(path, database)
    if occasion == "before-upgrade":
        catalogue.keep_newest(occasion, KEPT_BEFORE_UPGRADES)
    return path


def back_up_daily() -> None:
    """An hourly job, so that a laptop which sleeps at night still gets its backup."""
    keep, dailies = current().backups.keep, catalogue.kept("daily")
    if keep and not (dailies and 0 <= time.time() - dailies[-1].stat().st_mtime < DAY):
        keep_backup("daily", connections[DEFAULT_DB_ALIAS])
        catalogue.keep_newest("daily", keep)


def write_backup(path: Path, database: Database) -> None:
    """The file appears whole and verified, or not at all."""
    with working_copy(path.parent) as draft:
        try:
            if live := file_of(database):
                copy_file(live, draft)
            else:
                with archive.as_database(draft) as target:
                    copy_rows(database, target)
            archive.seal(draft, settings.DATA_DIR)
        except sqlite3.Error as error:
            raise FamiliarError(f"Cannot back up to {path}: {error}.") from error
        archive.verify(draft, "The database")
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)


@contextmanager
def working_copy(folder: Path, name: str = "backup") -> Iterator[Path]:
    """An empty private file. Its name is fixed, so that what a crash leaves is cleared by the next use."""
    draft = folder / f".familiar-{name}.tmp"

    def clear() -> None:
        for suffix in ("", "-wal", "-shm", "-journal"):
            Path(f"{draft}{suffix}").unlink(missing_ok=True)

    with locked(settings.DATA_DIR / f"{name}.lock"):
        clear()
        draft.touch(mode=0o600)
        try:
            yield draft
        finally:
            clear()
