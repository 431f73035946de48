"""Importing a file, a folder or a ZIP. A new format is one file in `formats`, and one line here."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from django.db.models import F

from config.errors import FamiliarError
from config.importing import Report, progress_bar
from knowledge.consolidation.run import consolidate
from knowledge.models import Capture, Origin
from knowledge.transfer.formats import (
    chatgpt,
    claude,
    claude_code,
    familiar,
    mcp_memory,
    mem0,
    openmemory,
    text_list,
)
from knowledge.transfer.records import Record
from knowledge.transfer.sources import Source, open_sources
from knowledge.transfer.writer import Writer


class Format(Protocol):
    NAME: str

    def recognises(self, name: str, head: str) -> bool: ...

    def read(self, source: Source, report: Report) -> Iterator[Record]: ...


# The first to recognise a file has it, so those that can quote others' keys come before them.
FORMATS: tuple[Format, ...] = (
    openmemory,
    familiar,
    claude_code,
    claude,
    chatgpt,
    mcp_memory,
    mem0,
    text_list,
)


def detect(source: Source) -> Format | None:
    head = source.head()
    return next((format for format in FORMATS if format.recognises(source.name, head)), None)


def import_knowledge(*, path: Path, dry_run: bool = False, extract: bool = False) -> Report:
    """Store what is new. With `extract`, the person's own messages are then read for facts."""
    with open_sources(path) as sources:
        known = [(source, format) for source in sources if (format := detect(source))]
        if not known:
            supported = "; ".join(format.NAME for format in FORMATS)
            fault = "is empty" if path.is_file() and not path.stat().st_size else "is in no supported format"
            raise FamiliarError(f"{path} {fault}. The supported formats are: {supported}.")
        report = Report(", ".join(dict.fromkeys(format.NAME for _, format in known)), dry_run)
        writer, finished = Writer(report, extract=extract), 0
        with progress_bar(sum(source.size for source, _ in known)) as bar:
            for source, format in known:
                for count, record in enumerate(format.read(source, report)):
                    writer.add(record)
                    if count % 100 == 0:
                        bar.update(finished + source.bytes_read() - bar.n)
                finished += source.size
            writer.finish()
    if not dry_run:
        _sort_statements(report)
    if extract and not dry_run:
        _extract_facts(report)
    return report


def _sort_statements(report: Report) -> None:
    statements = Capture.objects.filter(origin=Origin.IMPORTED)
    if waiting := statements.filter(consolidated_at=None).count():
        with progress_bar(waiting, "facts") as bar:
            run = consolidate(trigger="import", use_model=False, on_batch=bar.update)
        repeats = statements.filter(consolidation=run).exclude(uid=F("fact__uid")).count() if run else 0
        repeats = min(repeats, report.added["facts"])  # the rest were left by an import that was interrupted
        report.added["facts"] -= repeats
        report.already_known["facts"] += repeats


def _extract_facts(report: Report) -> None:
    with progress_bar(None, "facts") as bar:
        if run := consolidate(trigger="import", on_batch=bar.update):
            report.added["facts"] += run.facts_graduated
