"""The files to read: the one named, or those in a folder or a ZIP. They are only ever opened to be read."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from config.errors import FamiliarError
from config.importing import decode

ARCHIVE_BYTES = 20 * 1024**3
# Beyond this size an archive may expand only so many times. Conversations expand about tenfold.
ARCHIVE_RATIO, ARCHIVE_RATIO_FROM_BYTES = 500, 100 * 1024**2
_HEAD_LENGTH = 1024 * 1024
_DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3"}


@dataclass
class Source:
    name: str
    size: int
    modified: datetime  # stands in for when undated things were said
    opener: Callable[[], IO[bytes]]
    path: Path | None = None  # none inside an archive
    _opened: IO[bytes] | None = field(default=None, init=False)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as self._opened:
                yield self._opened
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise FamiliarError(f"The archive is damaged at {self.name}. Download it again.") from error

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.binary() as binary, decode(binary) as text:
            yield text

    def head(self) -> str:
        with self.text() as text:
            return text.read(_HEAD_LENGTH)

    def bytes_read(self) -> int:
        return self._opened.tell() if self._opened and not self._opened.closed else self.size


@contextmanager
def open_sources(path: Path) -> Iterator[list[Source]]:
    if not path.exists():
        raise FamiliarError(f"{path} does not exist.")
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if _may_be_data(file) and file.is_file())
        yield [_file(file, str(file.relative_to(path))) for file in files]
    elif not path.is_file():
        # A pipe can be read only once, and detection needs a look at it first.
        with tempfile.NamedTemporaryFile() as copy, path.open("rb") as pipe:
            shutil.copyfileobj(pipe, copy)
            copy.flush()
            with open_sources(Path(copy.name)) as sources:
                for source in sources:
                    source.name = path.name if source.path else source.name
                yield sources
    elif _starts_as_zip(path):
        with _open_archive(path) as archive:
            yield _members(archive, _file(path, path.name))
    else:
        yield [_file(path, path.name)]


def _may_be_data(path: PurePath) -> bool:
    return path.suffix.lower() in _DATA_SUFFIXES


def _file(path: Path, name: str) -> Source:
    status = path.stat()
    modified = min(datetime.fromtimestamp(status.st_mtime, UTC), datetime.now(UTC))
    return Source(name, status.st_size, modified, lambda: path.open("rb"), path)


def _starts_as_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"


def _open_archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise FamiliarError(f"{path} is a damaged or incomplete ZIP. Download it again.") from error


def _members(archive: zipfile.ZipFile, whole: Source) -> list[Source]:
    members = [member for member in archive.infolist() if _may_be_data(PurePath(member.filename))]
    # zipfile reads no more than the declared size, and with these two methods it reads in bounded pieces.
    for member in members:
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FamiliarError(f"{whole.name} is encrypted or unusually compressed. Unpack it first.")
    expanded = sum(member.file_size for member in members)
    if expanded > (limit := min(ARCHIVE_BYTES, max(ARCHIVE_RATIO_FROM_BYTES, ARCHIVE_RATIO * whole.size))):
        raise FamiliarError(
            f"{whole.name} would expand to {expanded:,} bytes; the limit for an archive of its size is "
            f"{limit:,}. If you trust it, unpack it and import the folder."
        )
    return [
        Source(member.filename, member.file_size, whole.modified, partial(archive.open, member))
        for member in sorted(members, key=lambda member: member.filename)
    ]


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
