"""What a conversation did in its repository: the files that it opened and changed, and its commits."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from config.hooks import events
from config.projects.folders import tidy
from config.shell import loose_steps, program, without_launcher
from knowledge.limits import NAME_LENGTH, PATH_LENGTH
from knowledge.models import ChangedFile, Fact, FactFile, Session
from knowledge.paths import paths_named_in, stem_of
from knowledge.text import shorten

MOST_KEPT = 30
_READER = re.compile(r"\b(?:cat|bat|nl|head|tail|sed|less|more|Get-Content)\b")
_FILE = re.compile(r"(?![-\d]+$|-)[^\s,$<>|*]+")
_COMMIT = re.compile(
    r"""\bgit(?: -[Cc] \S+)* commit\b[^\n|;&]*? (?:-[a-z]*m|--message)[ =]?"""
    r"""(?:"\$\(cat <<-? ?['"]?\w+['"]?\s*(.+)|"([^"\n]+)|'([^'\n]+))"""
)


def note_work(session: Session, event: events.Event) -> None:
    """Note the files or commits of a tool call that succeeded."""
    if isinstance(event, events.ToolFinished) and not event.failed:
        paths = paths_from_top(event, event.changed_files)
        _put_first(session, "files", paths)
        ChangedFile.objects.bulk_create(
            [ChangedFile(session=session, path=path, changed_at=event.occurred_at) for path in paths],
            update_conflicts=True,
            unique_fields=["session", "path"],
            update_fields=["changed_at"],
        )
    elif isinstance(event, events.CommandFinished) and event.result.ending is events.Ending.CLEAN:
        subjects = ["".join(quoted) for quoted in _COMMIT.findall(event.command)]
        _put_first(session, "commits", subjects[::-1])


def paths_from_top(event: events.Event, paths: Sequence[str]) -> list[str]:
    """Those that lie in the event's checkout, as git names them."""
    if not paths or not (checkout := event.checkout):
        return []
    whole = (PurePath(tidy(os.path.join(event.cwd, path), local=event.local)) for path in paths)
    inside = (path.relative_to(checkout).as_posix() for path in whole if path.is_relative_to(checkout))
    return [path for path in dict.fromkeys(inside) if len(path) <= PATH_LENGTH and path != "."]


def files_opened(event: events.Event) -> list[str]:
    """The files that a tool is about to open or has opened, also through a plain reader in the shell."""
    match event:
        case events.FilesOpening():
            return paths_from_top(event, event.paths)
        case events.ToolFinished(failed=False):
            return paths_from_top(event, event.read_files + event.changed_files)
        case events.CommandFinished() if event.result.ending is not events.Ending.FAILED:
            return paths_from_top(event, list(_read_by(event.command)))
    return []


def _read_by(command: str) -> Iterator[str]:
    """Words that are no file, such as a pattern, do no harm: nothing is known under them."""
    folder = ""
    for step in loose_steps(command) if _READER.search(command) else ():
        argv = without_launcher(step.argv)
        if program(argv) == "cd" and len(argv) == 2:
            folder = os.path.join(folder, argv[1])
        elif _READER.fullmatch(program(argv)):
            yield from (os.path.join(folder, word) for word in argv[1:] if _FILE.fullmatch(word))


def index_files(facts: Sequence[Fact]) -> None:
    """Make facts findable by their files or, where they were given none, by those that their text names."""
    FactFile.objects.filter(fact__in=facts).delete()
    FactFile.objects.bulk_create(
        FactFile(fact=fact, stem=stem)
        for fact in facts
        if fact.project
        for stem in set(map(stem_of, fact.files or paths_named_in(fact.content)))
    )


def _put_first(session: Session, field: str, texts: list[str]) -> None:
    if texts:
        lines = [shorten(text, NAME_LENGTH) for text in texts] + getattr(session, field).splitlines()
        setattr(session, field, "\n".join(list(dict.fromkeys(lines))[:MOST_KEPT]))
        session.save(update_fields=[field])
