"""Putting a backup in place of the database, and moving a SQLite store to PostgreSQL."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections
from django.db.models import QuerySet
from django.utils import timezone
from oauth2_provider.models import AccessToken, RefreshToken

from config import environment
from config.accounts.tokens import revoked_digests
from config.database import archive, backups
from config.database.archive import copy_rows, own_tables
from config.database.backups import keep_backup, working_copy
from config.database.engines import Database, Schema, connected, copy_file, file_of
from config.errors import FamiliarError
from config.extending import additions
from config.models import Token, Tombstone
from config.options import replace_options
from config.privacy.pause import PAST_PAUSES, add_past_pauses
from config.server.control import sole_server


class Restored(NamedTuple):
    replaced: Path | None  # where the replaced database is kept, if there was one
    undoes_erasing: bool  # something was erased after the backup was made, and may be back


def restore(*, path: Path) -> Restored:
    """Put a backup in place of the database. The swap is one transaction, so this can be run again."""
    database = connections[DEFAULT_DB_ALIAS]
    with sole_server(settings.DATA_DIR), upgraded_copy(path.expanduser()) as copy:
        files = archive.take_files(copy)
        with archive.as_database(copy) as backup:
            _keep_revocations(backup)
            undoes_erasing = _lacks_an_erasure(backup)
        replaced = _set_aside(database)
        if live := file_of(database):
            copy_file(copy, live)
        else:
            with archive.as_database(copy) as source:
                copy_rows(source, database)
        _put_back(files)
    return Restored(replaced, undoes_erasing)


def _put_back(files: dict[str, bytes]) -> None:
    """Take the backup's settings, but forget no ignored folder and no pause that came after it."""
    if PAST_PAUSES in files:
        add_past_pauses(settings.DATA_DIR, files[PAST_PAUSES].decode(errors="replace"))
    # A backup may have been made while config.json was broken. The present settings then stay.
    with suppress(KeyError, ValueError, FamiliarError):
        replace_options(json.loads(files["config.json"]))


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


def _at_present(rows: QuerySet[Any], column: str) -> set[Any]:
    """A column of the database that is being replaced, which may be missing or damaged."""
    try:
        return set(rows.values_list(column, flat=True))
    except DatabaseError:
        return set()


def _keep_revocations(backup: Database) -> None:
    """A token revoked, or a browser logged out, after the backup was made must not work again."""
    revoked = revoked_digests() | _at_present(Token.objects.exclude(revoked_at=None), "digest")
    tokens = Token.objects.using(backup.alias)
    tokens.filter(digest__in=revoked, revoked_at=None).update(revoked_at=timezone.now())
    spent = _at_present(RefreshToken.objects.exclude(revoked=None), "token_checksum")
    for refresh in RefreshToken.objects.using(backup.alias).filter(revoked=None):
        if refresh.token_checksum in spent:
            AccessToken.objects.using(backup.alias).filter(pk=refresh.access_token_id).delete()
            RefreshToken.objects.using(backup.alias).filter(pk=refresh.pk).update(revoked=timezone.now())
    for model in additions().login_tables:
        still_in = _at_present(model._base_manager.all(), "pk")
        model._base_manager.using(backup.alias).exclude(pk__in=still_in).delete()


def _lacks_an_erasure(backup: Database) -> bool:
    known_then = set(Tombstone.objects.using(backup.alias).values_list("digest", flat=True))
    return not _at_present(Tombstone.objects.all(), "digest") <= known_then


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
    kept = backups.new_path("damaged")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{live}{suffix}").rename(f"{kept}{suffix}")
    return kept


class Moved(NamedTuple):
    rows: int
    kept: Path  # the SQLite store, as a backup


def move_to_postgres(*, url: str, replace: bool = False) -> Moved:
    folder = settings.DATA_DIR
    live = folder / environment.SQLITE_FILE
    if not live.exists():
        raise FamiliarError(f"There is no SQLite store in {folder} to move.")
    with sole_server(folder), connected("target", environment.postgres_database(url)) as target:
        Schema(target).refuse_newer("The PostgreSQL database")
        if _holds_data(target):
            if not replace:
                raise FamiliarError(
                    "That database already holds Familiar's data. Use an empty one, or --replace."
                )
            keep_backup("before-restore", target)
        with connected("source", environment.sqlite_database(live)) as source:
            kept = keep_backup("before-move", source)
        with upgraded_copy(kept) as copy, archive.as_database(copy) as upgraded:
            rows = copy_rows(upgraded, target)
        environment.remember(folder, "FAMILIAR_DATABASE_URL", url)
        # Left in place, it would come back to life in any process that misses the variable.
        for suffix in ("", "-wal", "-shm"):
            Path(f"{live}{suffix}").unlink(missing_ok=True)
    return Moved(rows, kept)


def _holds_data(database: Database) -> bool:
    with database.cursor() as cursor:
        for table in own_tables(database):
            cursor.execute(f"SELECT 1 FROM {database.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                return True
    return False
