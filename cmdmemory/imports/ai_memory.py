"""ai-memory-plugin's folder: events.jsonl, lessons.json and preferences.json.

Its stats and habits are left out, since it took every run without an exit code for a success.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from cmdmemory.imports.writer import PastRun, Writer
from cmdmemory.lessons.actions import Command
from cmdmemory.models import key_of
from cmdmemory.runs.outcome import Outcome, Result, read_clean_exit
from config.assistants.records import UNDATED, text_at, time_at
from config.errors import FamiliarError
from config.importing import decode

NAME = "ai-memory"
FOLDER = ".ai-memory"
EVENTS, LESSONS, PREFERENCES = "events.jsonl", "lessons.json", "preferences.json"
ID_PREFIX = "ai-memory-"


def recognises(record: dict[str, Any]) -> bool:
    return {"command", "cwd"} <= record.keys() and "type" not in record


def import_records(records: Iterable[tuple[str, dict[str, Any]]], writer: Writer) -> None:
    """Events have no id, so one is made from the content. Equal lines are separate runs."""
    repeats: Counter[str] = Counter()
    for position, record in records:
        command, cwd, moment = (
            text_at(record, "command").strip(),
            text_at(record, "cwd"),
            time_at(record, "ts"),
        )
        if not (command and cwd) or moment == UNDATED:
            writer.report.skip(position, "the event has no command, cwd or ts")
            continue
        session_id, result = text_at(record, "session_id"), _result(command, record)
        # Not of the command's text, since that may hold a secret.
        mark = key_of(ascii((moment.timestamp(), session_id, cwd, len(command))))
        repeats[mark] += 1
        folder, call_id = _with_true_case(cwd), f"{ID_PREFIX}{mark}-{repeats[mark]}"
        writer.add_run(PastRun(session_id, call_id, folder, folder, command, result, moment))
        if result.outcome is Outcome.FAILURE:
            writer.examples[_lesson_name(cwd, record)] = (command, result.output)


def import_document(path: Path, writer: Writer) -> None:
    """lessons.json or preferences.json."""
    with path.open("rb") as file:
        try:
            document = json.loads(decode(file).read().strip().strip("\x00\x1a") or "[]", strict=False)
        except (ValueError, RecursionError) as error:
            writer.report.skip(path.name, f"not valid JSON ({error})")
            return
    is_preferences = isinstance(document, dict)
    entries = document.get("never_allow") or [] if is_preferences else document
    changed_at = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], start=1):
        try:
            if is_preferences:
                _import_never_allowed(entry, writer)
            else:
                _import_lesson(entry, writer, min(changed_at, datetime.now(UTC)))
        except FamiliarError as error:
            writer.report.skip(f"{path.name}, entry {number}", error.message)


def _import_never_allowed(entry: Any, writer: Writer) -> None:
    fields = entry if isinstance(entry, dict) else {"command": entry}
    cwd = "" if fields.get("scope") == "global" else _with_true_case(text_at(fields, "cwd"))
    writer.add_never_allowed(cwd=cwd, command=text_at(fields, "command") or text_at(fields, "command_prefix"))


def _import_lesson(entry: Any, writer: Writer, failed_at: datetime) -> None:
    pattern = entry.get("pattern") if isinstance(entry, dict) else None
    if not isinstance(pattern, dict) or not text_at(pattern, "command_prefix").strip():
        raise FamiliarError("the lesson names no command")
    count, cwd = _whole_number(entry.get("failure_count")), text_at(entry, "cwd")
    if count is None or not 0 < count < 10**9:
        raise FamiliarError("the lesson has no failure_count")
    if cwd:  # a global lesson follows from its projects' own
        own_words = (text_at(pattern, "command_prefix"), text_at(pattern, "error_signature"))
        command, output = writer.examples.get(_lesson_name(cwd, pattern), own_words)
        writer.add_lesson(
            cwd=_with_true_case(cwd), command=command, output=output, failure_count=count, failed_at=failed_at
        )


def _lesson_name(cwd: str, fields: dict[str, Any]) -> tuple[str, ...]:
    return cwd, text_at(fields, "command_prefix"), text_at(fields, "error_signature")


def _result(command: str, record: dict[str, Any]) -> Result:
    output = "\n".join(filter(None, (text_at(record, "stdout"), text_at(record, "stderr"))))
    code = _whole_number(record.get("return_code"))
    if code is None:
        return Result(Outcome.UNKNOWN, output)
    if code == 0:
        return read_clean_exit(Command(command), output)
    return Result(
        Outcome.FAILURE, output or text_at(record, "error_signature"), code if abs(code) < 2**31 else None
    )


def _whole_number(value: Any) -> int | None:
    with suppress(TypeError, ValueError, OverflowError):
        return int(float(value))
    return None


@lru_cache(maxsize=1024)
def _with_true_case(path: str) -> str:
    """The plugin stored paths in lower case. One that is not on this machine stays as it is."""
    if not os.path.isabs(path):
        return path
    found = Path(path).anchor
    for part in Path(path).parts[1:]:
        try:
            names = [name for name in os.listdir(found) if name.lower() == part.lower()]
        except (OSError, ValueError):
            names = []
        found = os.path.join(found, part if part in names or not names else min(names))
    return found
