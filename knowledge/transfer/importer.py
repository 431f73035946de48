"""Importing a file, a folder or a ZIP. A new format is one file in `formats`, and one line here."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Protocol
from uuid import uuid4

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.errors import FamiliarError
from config.importing import Report, progress_bar
from config.models import Project
from config.privacy.pause import is_ignored
from config.privacy.redaction import storable
from config.projects.directory import find_project
from config.projects.folders import repository_at
from knowledge.consolidation.filing import file_at_once
from knowledge.consolidation.lease import writing
from knowledge.consolidation.run import consolidate, read_imported
from knowledge.models import Capture, Conflict, Fact, Origin, Session
from knowledge.options import current
from knowledge.transfer.formats import (
    chatgpt,
    claude,
    familiar,
    mcp_memory,
    mem0,
    notes,
    openmemory,
    own_markdown,
    table,
    transcripts,
)
from knowledge.transfer.records import Record
from knowledge.transfer.sources import OTHER_FILES, Source, open_sources
from knowledge.transfer.writer import Writer


class Format(Protocol):
    NAME: str

    def recognises(self, source: Source, head: str) -> bool: ...

    def read(self, source: Source, report: Report) -> Iterator[Record]: ...


# The first to recognise a file has it, so those that can quote others' keys come before them.
FORMATS: tuple[Format, ...] = (
    familiar,
    *transcripts.FORMATS,
    openmemory,
    claude,
    chatgpt,
    mcp_memory,
    mem0,
    own_markdown,
    table,
    notes,
)

CHANGES_LISTED = 200
TRIED_TOGETHER = 50  # a dry run holds the write lock while it tries these, so hooks must not wait long


def import_knowledge(
    *, path: Path | Source, dry_run: bool = False, extract: bool = False, project: str = ""
) -> Report:
    """Store what is new. With `extract`, its conversations are then read for facts.

    `project` is for the statements of a list, in place of the one that their file suggests.
    """
    report = Report(dry_run=dry_run)
    project = _project_meant(storable(project))
    with open_sources(path, report) as sources:
        known = _choose_sources(path, sources, report)
        report.format = ", ".join(dict.fromkeys(_(format.NAME) for _source, format in known))
        writer = Writer(report, extract=extract)
        _write(known, writer, project)
    if dry_run:
        _try_statements(writer.statements, report)
    else:
        _sort_statements(writer.statements, report)
    report.changes += [{"fact": text} for text in writer.facts]
    # All that touches a fact already held is listed. Plain additions only so far.
    plain = [change for change in report.changes if len(change) == 1]
    report.changes = [change for change in report.changes if len(change) > 1] + plain[:CHANGES_LISTED]
    if extract and not dry_run:
        _extract_facts(writer.spoken, report)
    return report


def _project_meant(spelled: str) -> str:
    if found := find_project(spelled, local=True):
        return found.name
    return repository_at(spelled) if os.path.isabs(spelled) else spelled


def _choose_sources(
    given: Path | Source, sources: list[Source], report: Report
) -> list[tuple[Source, Format]]:
    """The files to read, each with its format. The others are counted."""
    known = [(source, format) for source in sources if (format := _format_of(source))]
    report.left_out[OTHER_FILES] += len(sources) - len(known)
    # Beside code, an export or an assistant's memory, other text is a README. Alone, it is what was meant.
    memory = [(source, format) for source, format in known if _is_memory(source, format)]
    is_repository = isinstance(given, Path) and (given / ".git").exists()
    chosen = memory if memory or is_repository else known
    if not chosen:
        raise FamiliarError(_why_nothing_is_read(storable(given.name) or ".", sources, report, is_repository))
    report.left_out[gettext_noop("texts and tables that are no assistant's memory")] += len(known) - len(
        chosen
    )
    ignored = current().recording.ignored_folders
    allowed = [
        (source, format)
        for source, format in chosen
        if not (source.path and is_ignored([str(source.path.absolute())], ignored))
    ]
    report.left_out[gettext_noop("files in ignored folders")] += len(chosen) - len(allowed)
    return allowed


def _format_of(source: Source) -> Format | None:
    head = source.head()
    return next((format for format in FORMATS if format.recognises(source, head)), None)


def _is_memory(source: Source, format: Format) -> bool:
    return notes.is_memory(source) if format is notes else format is not table


def _why_nothing_is_read(name: str, sources: list[Source], report: Report, is_repository: bool) -> str:
    if report.problems:
        return report.problems[0]["reason"]
    if is_repository:
        message = _(
            "%(file)s is a repository with no CLAUDE.md, AGENTS.md or other memory in it. To read other text "
            "as facts, name its file or a folder inside the repository."
        )
    elif len(sources) == 1 and not sources[0].size:
        message = _("%(file)s is empty. The supported formats are: %(formats)s.")
    else:
        message = _("%(file)s is in no supported format. The supported formats are: %(formats)s.")
    return message % {"file": name, "formats": "; ".join(_(format.NAME) for format in FORMATS)}


def _write(known: list[tuple[Source, Format]], writer: Writer, project: str) -> None:
    finished = 0
    with progress_bar(sum(source.size for source, _format in known)) as bar:
        for source, format in known:
            source.project = project
            try:
                for count, record in enumerate(format.read(source, writer.report)):
                    writer.add(record)
                    if count % 100 == 0:
                        bar.update(finished + source.bytes_read() - bar.n)
            except FamiliarError as error:
                if format is not table or len(known) == 1:
                    raise
                writer.report.skip(source.name, error.message)  # it may have nothing to do with the others
            finished += source.size
        writer.finish()


def _sort_statements(statements: list[Capture], report: Report) -> None:
    # Counted afresh: an import that was interrupted may have left some.
    if waiting := Capture.objects.filter(origin=Origin.IMPORTED, consolidated_at=None).count():
        with progress_bar(waiting, "facts") as bar:
            consolidate(trigger="import", use_model=False, on_batch=bar.update)
    for start in range(0, len(statements), TRIED_TOGETHER):
        _note_outcomes(statements[start : start + TRIED_TOGETHER], report)


def _try_statements(statements: list[Capture], report: Report) -> None:
    """File them for real, and roll that back."""
    for start in range(0, len(statements), TRIED_TOGETHER):
        with writing():
            batch = statements[start : start + TRIED_TOGETHER]
            _stand_in_for_new_projects(batch)
            Capture.objects.bulk_create(batch)
            file_at_once(batch)
            _note_outcomes(batch, report)
            transaction.set_rollback(True)


def _stand_in_for_new_projects(statements: list[Capture]) -> None:
    """In a dry run, a project that is not stored yet has a negative key. Filing needs its row."""
    keys = {capture.project_id for capture in statements if capture.project_id and capture.project_id < 0}
    Project.objects.bulk_create(Project(pk=key, name=str(uuid4())) for key in keys)


def _note_outcomes(statements: list[Capture], report: Report) -> None:
    """A statement made a fact, which has its id, or was a repeat of one."""
    made = Fact.objects.filter(uid__in=[capture.uid for capture in statements]).order_by("pk")
    disputed = dict(Conflict.objects.filter(newer__in=made).values_list("newer", "older__content"))
    disputed |= dict(Conflict.objects.filter(older__in=made).values_list("older", "newer__content"))
    for fact in made.prefetch_related("supersedes"):
        change = {
            "fact": fact.content,
            "replaces": "; ".join(older.content for older in fact.supersedes.all()),
            "disputes": disputed.get(fact.pk, ""),
        }
        report.changes.append({key: text for key, text in change.items() if text})
        report.added["facts"] += 1
    report.already_known["facts"] += len(statements) - made.count()


def _extract_facts(messages: list[str], report: Report) -> None:
    batches = (messages[start : start + TRIED_TOGETHER] for start in range(0, len(messages), TRIED_TOGETHER))
    held = (Session.objects.filter(events__uid__in=batch).values_list("uid", flat=True) for batch in batches)
    conversations = list({uid for some in held for uid in some})
    with progress_bar(len(conversations), "conversations") as bar:
        done = read_imported(conversations, on_read=bar.update, on_wait=partial(bar.write, file=sys.stderr))
    report.added["facts"] += done.facts
    if done.unread:
        cure = "They wait for the model. Run the same command again to go on now."
        report.skip(f"{done.unread:,} conversations not yet read for facts", f"{done.reason} {cure}")
