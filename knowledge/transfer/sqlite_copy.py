"""Reads another program's SQLite database from a copy: even a read-only connection writes beside it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from config.errors import FamiliarError
from knowledge.transfer.sources import Source

Row = dict[str, Any]


@dataclass(frozen=True)
class Database:
    connection: sqlite3.Connection
    name: str

    def rows(self, table: str, order: str = "rowid") -> Iterator[tuple[str, Row]]:
        """Each row and its position. A table that an older schema lacks has none."""
        present = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?"
        if self.connection.execute(present, [table]).fetchone():
            for row in self.connection.execute(
                f"SELECT rowid AS _row, * FROM {table} ORDER BY {order}, rowid"
            ):
                yield f"{self.name}, {table} row {row['_row']}", dict(row)


@contextmanager
def open_copy(source: Source) -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="familiar-import-") as folder:
        path = Path(folder, "copy.db")
        with source.binary() as original, path.open("wb") as copy:
            shutil.copyfileobj(original, copy)
        # A program that is running, or crashed, has its latest changes in one of these.
        for suffix in ("-wal", "-journal") if source.path else ():
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{source.path and source.path.resolve()}{suffix}", f"{path}{suffix}")
        try:
            with closing(sqlite3.connect(path)) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda raw: raw.decode(errors="replace")
                yield Database(connection, source.name)
        except sqlite3.DatabaseError as error:
            cure = "If its program is running, close that and try again."
            raise FamiliarError(f"{source.name} cannot be read: {error}. {cure}") from error
