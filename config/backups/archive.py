"""A backup file: a SQLite database, whichever engine it came from, with config.json in one more table."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from config.errors import FamiliarError
from config.store.engines import Database, connected

# Tokens and `.env` stay behind: they belong to one machine.
CARRIED_FILES = ("config.json",)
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


def holds(path: Path, text: str) -> bool:
    """Is the text in any row? A file that cannot be read as a database is searched as bytes."""
    try:
        with read_only(path) as connection:
            columns = connection.execute(
                "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
                " WHERE t.sql LIKE 'CREATE TABLE%' AND c.type = 'text' COLLATE NOCASE"
            ).fetchall()
            return any(
                connection.execute(f'SELECT 1 FROM "{table}" WHERE instr("{column}", ?)', [text]).fetchone()
                for table, column in columns
            )
    except sqlite3.DatabaseError:
        return text.encode() in path.read_bytes()
