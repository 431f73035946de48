"""What a conversation did in its repository: the files that it changed and the commits that it made."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from config.hooks import events
from config.projects import checkout_of, tidy
from knowledge.limits import NAME_LENGTH
from knowledge.models import Session
from knowledge.text import shorten

MOST_KEPT = 30
_COMMIT = re.compile(
    r"""\bgit(?: -[Cc] \S+)* commit\b[^\n|;&]*? (?:-[a-z]*m|--message)[ =]?"""
    r"""(?:"\$\(cat <<-? ?['"]?\w+['"]?\s*(.+)|"([^"\n]+)|'([^'\n]+))"""
)


def note_work(session: Session, event: events.Event) -> None:
    """Note the files or commits of a tool call that succeeded."""
    if isinstance(event, events.ToolFinished) and not event.failed:
        _put_first(session, "files", paths_from_top(event, event.changed_files))
    elif isinstance(event, events.CommandFinished) and event.result.ending is events.Ending.CLEAN:
        subjects = ["".join(quoted) for quoted in _COMMIT.findall(event.command)]
        _put_first(session, "commits", subjects[::-1])


def paths_from_top(event: events.Event, paths: Sequence[str]) -> list[str]:
    """Those that lie in the event's checkout, as git names them."""
    if not paths or not (checkout := checkout_of(event.cwd, event.launch_folder, local=event.local)):
        return []
    whole = (PurePath(tidy(os.path.join(event.cwd, path), local=event.local)) for path in paths)
    return [path.relative_to(checkout).as_posix() for path in whole if path.is_relative_to(checkout)]


def _put_first(session: Session, field: str, texts: list[str]) -> None:
    if texts:
        lines = [shorten(text, NAME_LENGTH) for text in texts] + getattr(session, field).splitlines()
        setattr(session, field, "\n".join(list(dict.fromkeys(lines))[:MOST_KEPT]))
        session.save(update_fields=[field])
