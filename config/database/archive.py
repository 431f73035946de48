"""A backup file: a SQLite database, whichever engine it came from, with config.json in one more table."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.core.management.color import no_style
from django.db import DatabaseError, transaction
from django.db.models import Model

from config.database.engines import OWN_APPS, Database, Schema, connected, one_moment
from config.errors import FamiliarError
from config.privacy.pause import PAST_PAUSES

# The owner's token and `.env` stay behind: they belong to one machine.
CARRIED_FILES = ("config.json", PAST_PAUSES)
FILES_TABLE = "backup_files"


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
        yield connection


@contextmanager
def as_database(path: Path) -> Iterator[Database]:
    with connected("archive", {"ENGINE": "django.db.backends.sqlite3", "NAME": path}) as database:
        yield database


def seal(path: Path, folder: Path) -> None:
    """Add the folder's files, and make the database one file that needs no log beside it."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode=DELETE")
        # The database has this table already if it is a backup that was copied into place by hand.
        connection.execute(f"DROP TABLE IF EXISTS {FILES_TABLE}")
        connection.execute(f"CREATE TABLE {FILES_TABLE} (name TEXT PRIMARY KEY, content BLOB NOT NULL)")
        connection.executemany(
            f"INSERT INTO {FILES_TABLE} VALUES (?, ?)",
            [(name, (folder / name).read_bytes()) for name in CARRIED_FILES if (folder / name).is_file()],
        )


def take_files(path: Path) -> dict[str, bytes]:
    """Remove the carried files from a working copy, and return them. A bare database has none."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f"CREATE TABLE IF NOT EXISTS {FILES_TABLE} (name, content)")
        files = dict(connection.execute(f"SELECT name, content FROM {FILES_TABLE}"))
        connection.execute(f"DROP TABLE {FILES_TABLE}")
    return {name: files[name] for name in CARRIED_FILES if name in files}


def is_backup(path: Path) -> bool:
    try:
        with read_only(path) as connection:
            return _has_table(connection, FILES_TABLE)
    except sqlite3.DatabaseError:
        return False


def _has_table(connection: sqlite3.Connection, name: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def verify(path: Path, name: str) -> None:
    """Refuse a file that is not a sound database. `name` is what the error calls it."""
    try:
        with read_only(path) as connection:
            fault = connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        raise FamiliarError(f"{name} is damaged, or is not a Familiar backup: {error}.") from error
    if fault != "ok":
        raise FamiliarError(f"{name} is damaged: {fault}.")


BATCH = 1000


def copy_rows(source: Database, target: Database) -> int:
    """Give the target the source's schema and rows in place of its own, all or nothing. Returns how many."""
    schema = Schema(source)
    Schema(target).migrate(schema.newest_applied())
    # The models as the source's migrations left them, which before an upgrade are not today's.
    state = schema.loader.project_state(schema.newest_applied())
    models = [model for model in state.apps.get_models(include_auto_created=True) if model._meta.managed]
    models = [model for model in models if not model._meta.proxy]
    # An app's other tables are indexes, which it builds again from its models.
    tables = {model._meta.db_table for model in models} | set(own_tables(target))
    with one_moment(source), transaction.atomic(using=target.alias), target.cursor() as cursor:
        if target.vendor == "postgresql":
            target.ops.execute_sql_flush(target.ops.sql_flush(no_style(), sorted(tables), allow_cascade=True))
        else:
            for model in models:
                cursor.execute(f"DELETE FROM {target.ops.quote_name(model._meta.db_table)}")
        copied = sum(_copy_table(model, source, target) for model in models)
        for statement in target.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
    return copied


def own_tables(database: Database) -> list[str]:
    return [name for name in database.introspection.table_names() if name.partition("_")[0] in OWN_APPS]


def _copy_table(model: type[Model], source: Database, target: Database) -> int:
    """In SQL, since the ORM would stamp `auto_now` columns with today."""
    quote, table = target.ops.quote_name, model._meta.db_table
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    insert = (
        f"INSERT INTO {quote(table)} ({', '.join(quote(str(field.column)) for field in fields)})"
        f" VALUES ({', '.join(['%s'] * len(fields))})"
    )
    every_row = model._base_manager.using(source.alias).order_by()
    rows = every_row.values_list(*(field.attname for field in fields)).iterator(BATCH)
    try:
        with target.cursor() as cursor:
            while batch := list(islice(rows, BATCH)):
                values = [
                    [field.get_db_prep_save(value, target) for field, value in zip(fields, row, strict=True)]
                    for row in batch
                ]
                cursor.executemany(insert, values)
    except DatabaseError as error:
        raise FamiliarError(f"Cannot copy the table {table}: {str(error).splitlines()[0]}.") from error
    count = model._base_manager.using(target.alias).count()
    if count != every_row.count():
        raise FamiliarError(f"The copy of the table {table} is incomplete.")
    return count
