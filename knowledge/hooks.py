"""What knowledge records of each event in a conversation."""

from typing import Any

from config.hooks import events
from config.hooks.events import Event
from config.privacy.redaction import storable
from config.projects.directory import project_at, project_for
from config.repositories import branch_of
from knowledge.consolidation.triggers import request_consolidation, request_reading
from knowledge.limits import NAME_LENGTH
from knowledge.memory.commits import follow
from knowledge.memory.conversations import announce_call, append_event, as_stored, open_session, session_id_of
from knowledge.memory.work import note_work
from knowledge.models import Session


def record(event: Event) -> None:
    session_id = session_id_of(event)
    where: dict[str, Any] = {"client": event.assistant[:NAME_LENGTH], "repository": event.repository}
    if fields := as_stored(event):
        session = append_event(
            event.grant, session_id=session_id, occurred_at=event.occurred_at, **where, **fields
        ).session
        if not _edits_another_project(session, event):
            note_work(session, event)
        if isinstance(event, events.PromptSubmitted | events.ReplyFinished):
            _note_circumstances(session, event, is_scripted=event.scripted)
    elif isinstance(event, events.MemoryToolStarting):
        session = open_session(event.grant, session_id, at=event.occurred_at, **where)
        if event.live:
            announce_call(
                session=session, tool=event.tool, arguments=event.arguments, tool_use_id=event.call_id
            )
    elif isinstance(event, events.ConversationStarted):
        session = open_session(event.grant, session_id, at=event.occurred_at, **where)
        _note_circumstances(session, event)
        if event.fresh_context:
            session.handovers.update(held=False)
        Session.objects.filter(pk=session.pk).update(awaits_briefing=True)
        if event.local and (here := project_for(event.repository)):
            follow(event.checkout, here.pk)
        request_consolidation("session_start")
    elif isinstance(event, events.Compacting):
        request_reading(session_id, "compaction")
    elif isinstance(event, events.ConversationEnded):
        Session.objects.filter(uid=session_id).update(ended_at=event.occurred_at)
        request_reading(session_id, "shutdown")


def _edits_another_project(session: Session, event: Event) -> bool:
    is_edit = isinstance(event, events.ToolFinished) and bool(event.changed_files)
    return is_edit and project_at(event.repository).pk != session.project_id


def _note_circumstances(session: Session, event: Event, *, is_scripted: bool = False) -> None:
    if event.local and event.transcript_path:
        session.transcript_path = event.transcript_path
    if event.local and event.checkout:
        session.branch = storable(branch_of(event.checkout))[:NAME_LENGTH] or session.branch
    session.is_scripted = session.is_scripted or is_scripted
    session.ended_at = None
    session.save(update_fields=["transcript_path", "branch", "is_scripted", "ended_at"])
