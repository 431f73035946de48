"""Putting a backup in place of the database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections

from config.backups import archive, catalogue
from config.backups.create import keep_backup, working_copy
from config.backups.rows import copy_rows, own_tables
from config.errors import FamiliarError
from config.models import Token
from config.process.control import sole_server
from config.store.engines import Database, copy_file, file_of
from config.store.files import write_atomically
from config.store.schema import Schema


def restore(*, path: Path) -> Path | None:
    """Returns where the replaced database is kept, if there was one."""
    database = connections[DEFAULT_DB_ALIAS]
    with sole_server(settings.DATA_DIR), upgraded_copy(path.expanduser()) as copy:
        files = archive.take_files(copy)
        _keep_revocations(copy)
        replaced = _set_aside(database)
        if live := file_of(database):
            copy_file(copy, live)
        else:
            with archive.as_database(copy) as source:
                copy_rows(source, database)
        for name, content in files.items():
            write_atomically(settings.DATA_DIR / name, content)
    return replaced


@contextmanager
def upgraded_copy(path: Path) -> Iterator[Path]:
    """A working copy of a backup, checked and at this release's schema."""
    if not path.is_file():
        raise FamiliarError(f"{path} is not a file.")
    archive.verify(path, str(path))
    with working_copy(settings.DATA_DIR, "restore") as copy:
        try:
            copy_file(path, copy)
        except sqlite3.Error as error:
            raise FamiliarError(f"Cannot copy {path}: {error}.") from error
        with archive.as_database(copy) as database:
            schema = Schema(database)
            if ("config", "0001_initial") not in schema.applied:
                raise FamiliarError(f"{path} is not a Familiar backup. For other data, see import-knowledge.")
            schema.refuse_newer(str(path))
            schema.migrate()
        yield copy


def _keep_revocations(copy: Path) -> None:
    """A token that was revoked after the backup was made must not work again."""
    revoked: list[tuple[str, datetime | None]] = []
    with suppress(DatabaseError):  # the present database may be missing or damaged
        revoked = list(Token.objects.exclude(revoked_at=None).values_list("digest", "revoked_at"))
    with archive.as_database(copy) as database:
        for digest, revoked_at in revoked:
            Token.objects.using(database.alias).filter(digest=digest).update(revoked_at=revoked_at)


def _set_aside(database: Database) -> Path | None:
    live = file_of(database)
    if live is None:
        Schema(database).refuse_newer("The database")
    elif live.exists():
        try:
            archive.verify(live, "The database")
        except FamiliarError:
            database.close()
            return _move_damaged(live)
    return keep_backup("before-restore", database) if own_tables(database) else None


def _move_damaged(live: Path) -> Path:
    kept = catalogue.new_path("damaged")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{live}{suffix}").rename(f"{kept}{suffix}")
    return kept
