"""Recent conversations that Familiar never heard, from which it can learn on its first day."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from django.db import transaction

from config.accounts.grants import OWNER
from config.assistants.adapter import Assistant
from config.assistants.transcripts import file_records, read_events
from config.hooks import events
from config.importing import Report
from knowledge.consolidation.digest import recordable
from knowledge.memory.conversations import append_event, as_stored
from knowledge.models import Session
from knowledge.text import is_bare_command

# Scripts' runs may fill a folder, so the search ends after this many files for each conversation wanted.
FILES_FOR_EACH = 5


class Unheard(NamedTuple):
    assistant: Assistant
    id: str
    transcript: Path
    messages: list[events.PromptSubmitted | events.ReplyFinished]  # redacted


def find_unheard(assistants: Iterable[Assistant], *, since: datetime, most: int) -> list[Unheard]:
    """The latest, oldest first. Only those in which a person spoke, and only what may be recorded."""
    found: list[Unheard] = []
    for assistant in assistants:
        enough = len(found) + most
        for path in _written_since(assistant, since)[: most * FILES_FOR_EACH]:
            found += _unheard_in(assistant, path, since)
            if len(found) >= enough:
                break
    latest = {one.id: one for one in sorted(found, key=lambda one: one.messages[-1].occurred_at)}
    return list(latest.values())[-most:]


def _written_since(assistant: Assistant, since: datetime) -> list[Path]:
    """The latest first."""
    written = {}
    for path in assistant.transcripts():
        with suppress(OSError):
            written[path] = path.stat().st_mtime
    recent = (path for path in written if written[path] >= since.timestamp())
    return sorted(recent, key=written.__getitem__, reverse=True)


def _unheard_in(assistant: Assistant, path: Path, since: datetime) -> Iterator[Unheard]:
    ids, report = set(), Report()
    with suppress(OSError):
        for _, event in read_events(assistant, file_records(path, report), report, name=path.name, path=path):
            if _is_a_persons(event) and event.occurred_at >= since:
                ids.add(event.session_id)
    heard = Session.objects.filter(uid__in=ids, last_sequence__gt=0).values_list("uid", flat=True)
    for uid in ids.difference(heard):
        messages = [
            event
            for event in recordable(Session(uid=uid, client=assistant.name, transcript_path=str(path)))
            if isinstance(event, events.PromptSubmitted | events.ReplyFinished)
            and not is_bare_command(event.text)
        ]
        if any(map(_is_a_persons, messages)):
            yield Unheard(assistant, uid, path, messages)


def _is_a_persons(event: events.Event) -> bool:
    is_typed = isinstance(event, events.PromptSubmitted) and event.typed and not event.scripted
    return is_typed and not event.agent_id and bool(as_stored(event))


def record_unheard(conversations: Sequence[Unheard]) -> None:
    """Store them as their hooks would have."""
    for conversation in conversations:
        with transaction.atomic():
            session = Session.objects.filter(uid=conversation.id)
            if session.filter(last_sequence__gt=0).exists():  # it was taken up again meanwhile
                continue
            for event in filter(as_stored, conversation.messages):
                append_event(
                    OWNER,
                    session_id=conversation.id,
                    client=conversation.assistant.name,
                    occurred_at=event.occurred_at,
                    repository=event.repository,
                    **as_stored(event),
                )
            session.update(transcript_path=str(conversation.transcript))
