"""What knowledge records of each event in a conversation, and what it answers."""

import os
from typing import Any

from django.utils import timezone

from config.accounts.grants import Scope
from config.hooks import events
from config.hooks.delivery import PATIENCE
from config.hooks.events import Ending, Event, Reply
from config.privacy.redaction import Framed
from config.projects import checkout_of, tidy
from config.server.jobs import enqueue
from knowledge.consolidation.triggers import request_consolidation
from knowledge.context.briefing import brief
from knowledge.context.lines import already_given, claim_owed_briefing, note_given, owe_briefing
from knowledge.language.usage import uses_model
from knowledge.limits import ID_LENGTH, NAME_LENGTH, TOOL_OUTPUT_LENGTH
from knowledge.memory.conversations import announce_call, append_event, open_session
from knowledge.models import Session
from knowledge.options import current
from knowledge.projects import directory
from knowledge.text import OWN_COMMAND, keep_ends, shorten

MOST_FILES = 30


def record(event: Event) -> None:
    client, session_id = event.assistant[:NAME_LENGTH], _session_id(event)
    where: dict[str, Any] = {"client": client, "folder": event.project}
    if said := _said(event):
        stored = append_event(
            event.grant, session_id=session_id, occurred_at=event.occurred_at, **where, **said
        )
        if isinstance(event, events.ToolFinished) and event.changed_files and not event.failed:
            _note_files(stored.session, event)
    elif isinstance(event, events.MemoryToolStarting):
        session = open_session(session_id, at=event.occurred_at, **where)
        if event.live:
            announce_call(
                session=session, tool=event.tool, arguments=event.arguments, tool_use_id=event.call_id
            )
    elif isinstance(event, events.ConversationStarted):
        session = open_session(session_id, at=event.occurred_at, **where)
        if event.fresh_context:
            session.handovers.update(held=False)
        if not event.live:
            owe_briefing(session_id)
        request_consolidation("session_start")
    elif isinstance(event, events.Compacting):
        request_consolidation("compaction")
    elif isinstance(event, events.ConversationEnded):
        request_consolidation("shutdown")
        if uses_model():
            enqueue("knowledge.context.summaries.summarise_conversation", session_id)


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


def _note_files(session: Session, event: events.ToolFinished) -> None:
    """The latest first, each from the top of its checkout."""
    checkout = checkout_of(event.cwd, event.launch_folder, local=event.local)
    paths = [tidy(os.path.join(event.cwd, path), local=event.local) for path in event.changed_files]
    new = [shorten(path.removeprefix(checkout + "/") if checkout else path, NAME_LENGTH) for path in paths]
    session.files = "\n".join(list(dict.fromkeys(new + session.files.splitlines()))[:MOST_FILES])
    session.save(update_fields=["files"])


def _said(event: Event) -> dict[str, Any] | None:
    match event:
        case events.PromptSubmitted(text=text) if text.strip():
            return {"role": "user" if event.typed else "system", "event_type": "message", "content": text}
        case events.ReplyFinished(text=text) if text.strip():
            return {"role": "assistant", "event_type": "message", "content": text}
        case events.ToolFinished():
            return _tool_result(event, event.arguments, event.output, failed=event.failed)
        case events.CommandFinished(result=result) if not OWN_COMMAND.match(event.command):
            status = f"Exit code {result.exit_code}\n" if result.exit_code else ""
            failed = bool(status) or result.ending is Ending.FAILED
            return _tool_result(event, event.command, status + result.output, failed=failed)
    return None


def _tool_result(
    event: events.ToolFinished | events.CommandFinished, given: str, output: str, *, failed: bool
) -> dict[str, Any]:
    tool, given = event.tool[:NAME_LENGTH], keep_ends(given, TOOL_OUTPUT_LENGTH // 4)
    return {
        "role": "tool",
        "event_type": "tool_result",
        "content": f"{tool}: {given}\n{keep_ends(output, TOOL_OUTPUT_LENGTH)}",
        "metadata": {"tool_name": tool, "tool_use_id": event.call_id[:NAME_LENGTH], "failed": failed},
    }
