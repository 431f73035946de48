"""Reading any assistant's transcript as events, for the importers and for `doctor`."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path, PurePath

from config.assistants import ASSISTANTS
from config.assistants.adapter import UNDATED, Assistant, Payload
from config.assistants.opencode import database_records
from config.hooks.events import Event, Skipped
from config.importing import Report, decode, read_json_lines

Records = Iterator[tuple[str, Payload]]  # each with its position

# The first to recognise a transcript has it. Qwen Code's would pass for Claude Code's, so that comes last.
READERS = [assistant for assistant in reversed(ASSISTANTS.values()) if assistant.transcript_pattern]
RECORDS_TO_RECOGNISE = 200


def file_records(path: Path, report: Report) -> Records:
    with path.open("rb") as file:
        if file.read(16) != b"SQLite format 3\0":
            file.seek(0)
            yield from read_json_lines(decode(file), report, path.name)
            return
    # Without a WAL file nothing has it open, and reading it the usual way would leave one behind.
    mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as connection:
            yield from table_records(connection, path.name)
    except sqlite3.DatabaseError as error:
        report.skip(path.name, f"not opencode's database as Familiar knows it ({error})")


def table_records(connection: sqlite3.Connection, name: str) -> Records:
    return (
        (f"{name}, part {number}", record) for number, record in enumerate(database_records(connection), 1)
    )


def read_events(
    assistant: Assistant, records: Records, report: Report, *, name: str, path: Path | None
) -> Iterator[tuple[str, Event]]:
    """Each event with the position that reading had reached. `path` is None inside an archive."""
    position = name

    def passing() -> Iterable[Payload]:
        nonlocal position
        for position, record in records:  # noqa: B007
            yield record

    envelope = Event(
        id="",
        occurred_at=UNDATED,
        assistant=assistant.name,
        session_id=PurePath(name).stem,
        transcript_path=str(path.resolve()) if path else "",
        live=False,
    )
    for event in assistant.read_transcript(passing(), envelope):
        if isinstance(event, Skipped):
            report.skip(position, event.what)
        else:
            yield position, event
