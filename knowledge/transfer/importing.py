"""Importing a file, a folder or a ZIP."""

from pathlib import Path

from django.db.models import F

from config.errors import FamiliarError
from config.importing import Report, progress_bar
from knowledge.consolidation.run import consolidate
from knowledge.models import Capture, Origin
from knowledge.transfer.detection import FORMATS, detect
from knowledge.transfer.sources import open_sources
from knowledge.transfer.writer import Writer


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
