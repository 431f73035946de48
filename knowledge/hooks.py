"""What knowledge records of each event in a conversation, and what it answers."""

from typing import Any

from django.utils import timezone

from config.accounts.grants import Scope
from config.hooks import events
from config.hooks.delivery import PATIENCE
from config.hooks.events import Event, Reply
from config.privacy.redaction import Framed
from knowledge.consolidation.triggers import request_consolidation, request_reading
from knowledge.context.briefing import brief
from knowledge.context.lines import already_given, claim_owed_briefing, note_given, owe_briefing
from knowledge.limits import ID_LENGTH, NAME_LENGTH
from knowledge.memory.conversations import announce_call, append_event, as_stored, open_session
from knowledge.memory.work import note_work
from knowledge.models import Session
from knowledge.options import current
from knowledge.projects import directory


def record(event: Event) -> None:
    session_id = _session_id(event)
    where: dict[str, Any] = {"client": event.assistant[:NAME_LENGTH], "folder": event.project}
    if fields := as_stored(event):
        session = append_event(
            event.grant, session_id=session_id, occurred_at=event.occurred_at, **where, **fields
        ).session
        note_work(session, event)
        if isinstance(event, events.PromptSubmitted | events.ReplyFinished):
            _note_circumstances(session, event, is_scripted=event.scripted)
    elif isinstance(event, events.MemoryToolStarting):
        session = open_session(session_id, at=event.occurred_at, **where)
        if event.live:
            announce_call(
                session=session, tool=event.tool, arguments=event.arguments, tool_use_id=event.call_id
            )
    elif isinstance(event, events.ConversationStarted):
        session = open_session(session_id, at=event.occurred_at, **where)
        _note_circumstances(session, event)
        if event.fresh_context:
            session.handovers.update(held=False)
        if not event.live:
            owe_briefing(session_id)
        request_consolidation("session_start")
    elif isinstance(event, events.Compacting):
        request_reading(session_id, "compaction")
    elif isinstance(event, events.ConversationEnded):
        Session.objects.filter(uid=session_id).update(ended_at=event.occurred_at)
        request_reading(session_id, "shutdown")


def _note_circumstances(session: Session, event: Event, *, is_scripted: bool = False) -> None:
    if event.local and event.transcript_path:
        session.transcript_path = event.transcript_path
    session.is_scripted = session.is_scripted or is_scripted
    session.ended_at = None
    session.save(update_fields=["transcript_path", "is_scripted", "ended_at"])


def advise(event: Event) -> Reply | None:
    if not event.grant.allows(Scope.READ):
        return None
    if isinstance(event, events.ConversationStarted):
        return Reply(context=_briefing(event))
    if isinstance(event, events.PromptSubmitted) and event.typed:
        return Reply(context=_recalled(event) if current().recall.per_prompt else _owed_briefing(event))
    return None


def _briefing(event: Event) -> str:
    if not current().recall.briefing:
        return ""
    session_id = _session_id(event)
    project = directory().to_brief(event.grant, event.project)
    briefing = brief(event.grant, project).without(already_given(session_id))
    if briefing.lines and _is_too_late(event):
        owe_briefing(session_id)
    elif briefing.lines:
        note_given(session_id, briefing.lines, at=event.occurred_at, is_briefing=True)
    return briefing.text


def _owed_briefing(event: Event) -> str:
    return _briefing(event) if claim_owed_briefing(_session_id(event)) else ""


def _recalled(event: events.PromptSubmitted) -> str:
    """An owed briefing is made last, so that it stays owed if recall fails or uses up the hook's time."""
    from knowledge.context.recall import as_text, recall_for_prompt  # numpy, which few hooks need

    session_id = _session_id(event)
    lines = recall_for_prompt(
        event.grant,
        event.text,
        project=directory().to_brief(event.grant, event.project),
        session_id=session_id,
        now=event.occurred_at,
        given=already_given(session_id),
    )
    if briefing := _owed_briefing(event):
        given = already_given(session_id)
        lines = [line for line in lines if not line.is_in(given)]
    if lines and not _is_too_late(event):
        note_given(session_id, lines, at=event.occurred_at, is_briefing=False)
    return Framed("\n\n".join(filter(None, [briefing, as_text(lines)])))


def _session_id(event: Event) -> str:
    return event.session_id[:ID_LENGTH] or event.assistant[:NAME_LENGTH]


def _is_too_late(event: Event) -> bool:
    """Has the hook stopped waiting? Much older events are replays, and another machine's clock may be off."""
    return event.local and PATIENCE < (timezone.now() - event.occurred_at).total_seconds() < 60
