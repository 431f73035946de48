"""Find out what a path holds, and import it."""

import os
from itertools import chain, islice
from pathlib import Path

from django.conf import settings

from cmdmemory.imports import ai_memory
from cmdmemory.imports.transcripts import import_transcript
from cmdmemory.imports.writer import Writer
from config.assistants.transcripts import READERS, RECORDS_TO_RECOGNISE, file_records
from config.errors import FamiliarError
from config.importing import Report, progress_bar

SUPPORTED = (
    f"an ai-memory folder, or a file or folder of transcripts from {', '.join(one.title for one in READERS)}"
)


def import_commands(*, path: Path | None = None, dry_run: bool = False) -> Report:
    """Without a path, from where ai-memory-plugin and each assistant keep their files."""
    files = [file for source in ([path] if path else _usual_places()) for file in _files_in(source)]
    writer, formats = Writer(Report(dry_run=dry_run)), []
    with progress_bar(sum(file.stat().st_size for file in files)) as progress:
        for file in files:
            try:
                formats.append(_import_file(file, writer))
                progress.update(file.stat().st_size)
            except OSError as error:
                if file == path:
                    raise
                writer.report.skip(str(file), error.strerror or "unreadable")
    writer.report.format = ", ".join(dict.fromkeys(filter(None, formats)))
    if not writer.report.format:
        place = path or "~/.ai-memory, ~/.claude/projects or the other assistants' folders"
        raise FamiliarError(f"Found nothing to import in {place}. Supported: {SUPPORTED}.")
    if ai_memory.NAME in formats and not dry_run:
        imported_mark().touch()
    return writer.report


def imported_mark() -> Path:
    """Once it exists, nobody is offered ai-memory-plugin's data again."""
    return settings.DATA_DIR / "imported-ai-memory"


def _usual_places() -> list[Path]:
    transcripts = filter(Path.is_file, chain(*(assistant.transcripts() for assistant in READERS)))
    return [
        *filter(Path.is_dir, [Path.home() / ai_memory.FOLDER]),
        *sorted(transcripts, key=os.path.getmtime),
    ]


def _files_in(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise FamiliarError(f"{source} is not a file or folder. Supported: {SUPPORTED}.")
    named = (source / name for name in (ai_memory.EVENTS, ai_memory.LESSONS, ai_memory.PREFERENCES))
    # Oldest first, so that a lesson ends up retired if its command worked later.
    return [file for file in named if file.is_file()] or sorted(
        filter(Path.is_file, chain(source.rglob("*.jsonl"), source.rglob("opencode*.db"))),
        key=os.path.getmtime,
    )


def _import_file(path: Path, writer: Writer) -> str:
    """Returns the format's name, or nothing if it is none of ours."""
    if path.name in {ai_memory.LESSONS, ai_memory.PREFERENCES}:
        ai_memory.import_document(path, writer)
        return ai_memory.NAME
    records = file_records(path, writer.report)
    first = list(islice(records, RECORDS_TO_RECOGNISE))
    if any(ai_memory.recognises(record) for _, record in first) or (
        path.name == ai_memory.EVENTS and not first
    ):
        ai_memory.import_records(chain(first, records), writer)
        return ai_memory.NAME
    for assistant in READERS:
        if any(assistant.recognises(record) for _, record in first):
            import_transcript(assistant, path, chain(first, records), writer)
            return f"{assistant.title} transcripts"
    if first:
        writer.report.skip(str(path), "in no format that Familiar knows")
    return ""
