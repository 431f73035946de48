"""Reading any assistant's transcript as events, for learning, for the importers and for `doctor`."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path, PurePath

from config.accounts.grants import OWNER
from config.assistants import ASSISTANTS
from config.assistants.adapter import Assistant
from config.assistants.opencode import database_records, open_database
from config.assistants.records import UNDATED, Payload
from config.hooks.events import Event, Skipped
from config.importing import Report, decode, read_json_lines

Records = Iterator[tuple[str, Payload]]  # each with its position

# The first to recognise a transcript has it. Qwen Code's would pass for Claude Code's, so that comes last.
READERS = [assistant for assistant in reversed(ASSISTANTS.values()) if assistant.transcript_pattern]
RECORDS_TO_RECOGNISE = 200


def conversation_events(assistant: str, transcript_path: str, session_id: str) -> Iterator[Event]:
    """What was said, run and edited in one conversation, in order and not redacted.

    The transcript is read piece by piece. What is missing or cannot be understood is left out, so a
    transcript that is gone gives nothing. Call this only for a conversation held on this machine.
    """
    reader = ASSISTANTS.get(assistant)
    if reader is None or not os.path.isfile(transcript_path):
        return
    path, report = Path(transcript_path), Report()
    with suppress(OSError):
        records = _conversation_records(path, session_id, report)
        for _, event in read_events(reader, records, report, name=path.name, path=path):
            yield replace(event, session_id=session_id or event.session_id)


def _conversation_records(path: Path, session_id: str, report: Report) -> Records:
    if _is_database(path):
        yield from _database_records(path, session_id, report)
    else:
        with path.open(encoding="utf-8", errors="replace") as text:
            yield from read_json_lines(text, report, path.name)


def file_records(path: Path, report: Report) -> Records:
    """All the records of a file that the person may have copied, or saved in another encoding."""
    if _is_database(path):
        yield from _database_records(path, "", report)
    else:
        with path.open("rb") as file:
            yield from read_json_lines(decode(file), report, path.name)


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _database_records(path: Path, session_id: str, report: Report) -> Records:
    try:
        with closing(open_database(path)) as connection:
            yield from table_records(connection, path.name, session_id)
    except sqlite3.DatabaseError as error:
        report.skip(path.name, f"not opencode's database as Familiar knows it ({error})")


def table_records(connection: sqlite3.Connection, name: str, session_id: str = "") -> Records:
    for number, record in enumerate(database_records(connection, session_id), 1):
        yield f"{name}, part {number}", record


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
        grant=OWNER,
    )
    for event in assistant.read_transcript(passing(), envelope):
        if isinstance(event, Skipped):
            report.skip(position, event.what)
        else:
            yield position, event
