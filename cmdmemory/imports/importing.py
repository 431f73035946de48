"""Find out what a path holds, and import it."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from django.conf import settings

from cmdmemory.imports import ai_memory, transcripts
from cmdmemory.imports.writer import Writer
from config.errors import FamiliarError
from config.importing import Report, decode, progress_bar, read_json_lines
from config.install.edits import claude_folder

FORMATS = (ai_memory, transcripts)
SUPPORTED = "an ai-memory folder, or Claude Code transcripts (a .jsonl file or a folder of them)"
RECORDS_TO_RECOGNISE = 50


def import_commands(*, path: Path | None = None, dry_run: bool = False) -> Report:
    """Without a path, from where ai-memory-plugin and Claude Code keep their files."""
    files = [file for source in ([path] if path else _usual_places()) for file in _files_in(source)]
    writer, formats = Writer(Report(dry_run=dry_run)), []
    with progress_bar(sum(file.stat().st_size for file in files)) as progress:
        for file in files:
            try:
                formats.append(_import_file(file, writer, progress))
            except OSError as error:
                if file == path:
                    raise
                writer.report.skip(str(file), error.strerror or "unreadable")
    writer.report.format = ", ".join(dict.fromkeys(filter(None, formats)))
    if not writer.report.format:
        place = path or "~/.ai-memory or ~/.claude/projects"
        raise FamiliarError(f"Found nothing to import in {place}. Supported: {SUPPORTED}.")
    if ai_memory.NAME in formats and not dry_run:
        imported_mark().touch()
    return writer.report


def imported_mark() -> Path:
    """Once it exists, nobody is offered ai-memory-plugin's data again."""
    return settings.DATA_DIR / "imported-ai-memory"


def _usual_places() -> list[Path]:
    return [
        place for place in (Path.home() / ai_memory.FOLDER, claude_folder() / "projects") if place.is_dir()
    ]


def _files_in(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise FamiliarError(f"{source} is not a file or folder. Supported: {SUPPORTED}.")
    named = (source / name for name in (ai_memory.EVENTS, ai_memory.LESSONS, ai_memory.PREFERENCES))
    # Oldest first, so that a lesson ends up retired if its command worked later.
    return [file for file in named if file.is_file()] or sorted(
        (file for file in source.rglob("*.jsonl") if file.is_file()), key=lambda file: file.stat().st_mtime
    )


def _import_file(path: Path, writer: Writer, progress: Any) -> str:
    """Returns the format's name, or nothing if it is none of ours."""
    if path.name in {ai_memory.LESSONS, ai_memory.PREFERENCES}:
        ai_memory.import_document(path, writer)
        return ai_memory.NAME
    records = _records(path, writer.report, progress)
    first = list(islice(records, RECORDS_TO_RECOGNISE))
    for reader in FORMATS:
        if any(reader.recognises(record) for _, record in first):
            reader.import_records(chain(first, records), writer)
            return str(reader.NAME)
    return ai_memory.NAME if path.name == ai_memory.EVENTS and not first else ""


def _records(path: Path, report: Report, progress: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    with path.open("rb") as file:
        done, text = 0, decode(file)
        for record in read_json_lines(text, report, path.name):
            yield record
            progress.update(file.tell() - done)
            done = file.tell()
