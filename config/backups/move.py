"""Moving a SQLite store to PostgreSQL."""

from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from config.backups import archive
from config.backups.create import keep_backup
from config.backups.restore import upgraded_copy
from config.backups.rows import copy_rows, own_tables
from config.errors import FamiliarError
from config.process.control import sole_server
from config.store import deployment
from config.store.engines import Database, connected
from config.store.schema import Schema


class Moved(NamedTuple):
    rows: int
    kept: Path  # the SQLite store, as a backup


def move_to_postgres(*, url: str, replace: bool = False) -> Moved:
    folder = settings.DATA_DIR
    live = folder / deployment.SQLITE_FILE
    if not live.exists():
        raise FamiliarError(f"There is no SQLite store in {folder} to move.")
    with sole_server(folder), connected("target", deployment.postgres_database(url)) as target:
        Schema(target).refuse_newer("The PostgreSQL database")
        if _holds_data(target):
            if not replace:
                raise FamiliarError(
                    "That database already holds Familiar's data. Use an empty one, or --replace."
                )
            keep_backup("before-restore", target)
        with connected("source", deployment.sqlite_database(live)) as source:
            kept = keep_backup("before-move", source)
        with upgraded_copy(kept) as copy, archive.as_database(copy) as upgraded:
            rows = copy_rows(upgraded, target)
        deployment.remember(folder, "FAMILIAR_DATABASE_URL", url)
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
