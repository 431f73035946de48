"""The files to read: the one named or uploaded, or those in a folder or a ZIP. They are never changed."""

import codecs
import io
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO, Any

import ijson
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.errors import FamiliarError
from config.importing import RECORD_LENGTH, SAMPLE_BYTES, Report, encoding_of
from config.privacy.redaction import storable

ARCHIVE_BYTES = 20 * 1024**3
# Beyond this size an archive may expand only so many times. Conversations expand about tenfold.
ARCHIVE_RATIO, ARCHIVE_RATIO_FROM_BYTES = 500, 100 * 1024**2
ARCHIVE_DEPTH = 3
OTHER_FILES = gettext_noop("files in no supported format")
_DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".db", ".sqlite", ".sqlite3", ".md", ".markdown", ".txt"}
_DATA_SUFFIXES |= {".csv", ".tsv"}
_NOT_SEARCHED = {".git", ".venv", "venv", "node_modules", "site-packages", "__MACOSX"}
# The backends in C refuse the half emoji that real exports hold.
_JSON = ijson.get_backend("python")

Row = dict[str, Any]


class _UnreadableArchiveError(FamiliarError):
    pass


@dataclass
class Source:
    name: str
    size: int
    modified: datetime  # stands in for when undated things were said
    opener: Callable[[], IO[bytes]]
    path: Path | None = None  # none for an upload, or inside an archive
    among: "dict[PurePath, Source]" = field(default_factory=dict)  # the files found with it, if any
    project: str = ""  # of its statements, where the person has named one
    _opened: IO[bytes] | None = field(default=None, init=False)

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as self._opened:
                yield self._opened
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise FamiliarError(
                _("The archive is damaged at %(file)s. Download it again.") % {"file": self.name}
            ) from error

    @cached_property
    def encoding(self) -> str:
        with self.binary() as binary:
            return encoding_of(binary.read(SAMPLE_BYTES))

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        encoding = self.encoding
        with self.binary() as binary, io.TextIOWrapper(binary, encoding, "replace") as text:
            yield text

    def head(self) -> str:
        with self.text() as text:
            return text.read(SAMPLE_BYTES)

    def whole_text(self) -> str:
        with self.text() as file:
            text = file.read(RECORD_LENGTH + 1)
        if len(text) > RECORD_LENGTH:
            message = _("%(file)s is longer than %(most)s characters. Split it.")
            raise FamiliarError(message % {"file": self.name, "most": f"{RECORD_LENGTH:,}"})
        return text

    def beside(self, name: str) -> "Source | None":
        return self.among.get(PurePath(self.name).parent / name)

    def bytes_read(self) -> int:
        return self._opened.tell() if self._opened and not self._opened.closed else self.size

    def json_items(self, report: Report, prefix: str | None = None) -> Iterator[tuple[str, Any]]:
        """Each value under an ijson prefix, with its position. By default, those at the top."""
        if prefix is None:
            prefix = "item" if self.head().lstrip().startswith("[") else ""
        number, encoding = 0, self.encoding
        with self.binary() as binary:
            as_utf8 = codecs.EncodedFile(binary, "utf-8", encoding, "replace")
            try:
                for number, item in enumerate(
                    _JSON.items(as_utf8, prefix, use_float=True, multiple_values=True), 1
                ):
                    yield self._item(number), item
            except (ijson.JSONError, ValueError):
                reason = _(
                    "the JSON is broken or cut short here, so this item is missing and nothing after it "
                    "was read. Mend it or download it again, and repeat the import"
                )
                report.skip(self._item(number + 1), reason)

    def _item(self, number: int) -> str:
        return _("%(file)s, item %(number)d") % {"file": self.name, "number": number}


def about_encoding() -> str:
    return _("some of it is not text in the file's encoding. Save the file as UTF-8")


def in_memory(name: str, content: bytes) -> Source:
    return Source(storable(name), len(content), datetime.now(UTC), partial(io.BytesIO, content))


def on_disk(path: Path, name: str) -> Source:
    status = path.stat()
    modified = min(datetime.fromtimestamp(status.st_mtime, UTC), datetime.now(UTC))
    return Source(storable(name), status.st_size, modified, lambda: path.open("rb"), path)


@contextmanager
def open_sources(given: Path | Source, report: Report) -> Iterator[list[Source]]:
    if isinstance(given, Path) and not given.exists():
        raise FamiliarError(_("%(file)s does not exist.") % {"file": storable(str(given))})
    if isinstance(given, Path) and not given.is_dir():
        # A pipe can be read only once, and detection needs a look at it first.
        given = on_disk(given, given.name) if given.is_file() else in_memory(given.name, given.read_bytes())
    if isinstance(given, Source) and not _is_zip(given):
        yield [given]
        return
    with ExitStack() as archives:
        found = list(_files_in(given) if isinstance(given, Path) else _members(given, archives))
        files = [one for file in found for one in _unpacked(file, archives, report)]
        readable = [file for file in files if PurePath(file.name).suffix.lower() in _DATA_SUFFIXES]
        report.left_out[OTHER_FILES] += len(files) - len(readable)
        packed = given.size if isinstance(given, Source) else sum(file.size for file in found)
        _check_expansion(given.name, packed, readable)
        among = {PurePath(file.name): file for file in readable}
        for file in readable:
            file.among = among
        yield readable


def _files_in(folder: Path) -> Iterator[Source]:
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(set(subfolders) - _NOT_SEARCHED)
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file():
                yield on_disk(path, path.relative_to(folder).as_posix())


def _is_zip(source: Source) -> bool:
    with source.binary() as file:
        return file.read(4) == b"PK\x03\x04"


def _unpacked(file: Source, archives: ExitStack, report: Report, depth: int = 1) -> Iterator[Source]:
    """The file, or all that is in it if it is a ZIP."""
    if not file.name.lower().endswith(".zip"):
        yield file
    elif depth > ARCHIVE_DEPTH:
        raise FamiliarError(
            _("%(file)s is inside more than %(most)d ZIPs. Unpack it first.")
            % {"file": file.name, "most": ARCHIVE_DEPTH}
        )
    else:
        try:
            members = _members(file, archives, f"{file.name}/")
        except _UnreadableArchiveError as error:  # among other files, it may have nothing to do with them
            report.skip(file.name, error.message)
            return
        for member in members:
            yield from _unpacked(member, archives, report, depth + 1)


def _members(whole: Source, archives: ExitStack, prefix: str = "") -> list[Source]:
    try:
        archive = archives.enter_context(zipfile.ZipFile(archives.enter_context(whole.opener())))
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise _UnreadableArchiveError(
            _("%(file)s is a damaged or incomplete ZIP. Download it again.") % {"file": whole.name}
        ) from error
    members = [
        member
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if not member.is_dir() and _NOT_SEARCHED.isdisjoint(PurePath(member.filename).parts)
    ]
    # zipfile reads no more than the declared size, and with these two methods it reads in bounded pieces.
    for member in members:
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise _UnreadableArchiveError(
                _("%(file)s is encrypted or unusually compressed. Unpack it first.") % {"file": whole.name}
            )
    files = [
        Source(prefix + member.filename, member.file_size, whole.modified, partial(archive.open, member))
        for member in members
    ]
    _check_expansion(whole.name, whole.size, [file for file in files if file.name.lower().endswith(".zip")])
    return files


def _check_expansion(name: str, packed: int, files: list[Source]) -> None:
    expanded = sum(file.size for file in files if file.path is None)
    if expanded > (limit := min(ARCHIVE_BYTES, max(ARCHIVE_RATIO_FROM_BYTES, ARCHIVE_RATIO * packed))):
        message = _(
            "%(file)s would expand to %(size)s bytes; the limit for an archive of its size is %(limit)s. "
            "If you trust it, unpack it and import the folder."
        )
        raise FamiliarError(message % {"file": name, "size": f"{expanded:,}", "limit": f"{limit:,}"})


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
    """Open a copy of another program's SQLite database. Even a read-only connection writes beside one."""
    with ExitStack() as stack:
        try:
            if source.path:
                copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="familiar-import-")), "db")
                shutil.copyfile(source.path, copy)
                # A program that is running, or crashed, has its latest changes in one of these.
                for suffix in ("-wal", "-journal"):
                    with suppress(FileNotFoundError):
                        shutil.copyfile(f"{source.path.resolve()}{suffix}", f"{copy}{suffix}")
                connection = stack.enter_context(closing(sqlite3.connect(copy)))
            else:
                connection = stack.enter_context(closing(sqlite3.connect(":memory:")))
                with source.binary() as file:
                    content = bytearray(file.read())
                content[18:20] = b"\x01\x01"  # says that it has no write-ahead log, as SQLite asks
                connection.deserialize(content)
            connection.row_factory = sqlite3.Row
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            yield Database(connection, source.name)
        except sqlite3.DatabaseError as error:
            message = _(
                "%(file)s cannot be read: %(reason)s. If its program is running, close that and try again."
            )
            raise FamiliarError(message % {"file": source.name, "reason": error}) from error
