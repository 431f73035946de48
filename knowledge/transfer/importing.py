"""Importing a file, a folder or a ZIP."""

from pathlib import Path

from config.errors import FamiliarError
from config.importing.progress import progress_bar
from config.importing.report import Report
from knowledge.transfer.detection import FORMATS, detect
from knowledge.transfer.sources import open_sources
from knowledge.transfer.writer import Writer


def import_knowledge(*, path: Path, dry_run: bool = False, extract: bool = False) -> Report:
    """Store what is new. With `extract`, the person's own messages are queued to be read for facts."""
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
    return report
