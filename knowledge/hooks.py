"""What knowledge records of each event in a conversation, and what it answers."""

from typing import Any

from config.accounts.grants import Scope
from config.hooks import events
from config.hooks.events import Ending, Event, Reply
from knowledge.consolidation.triggers import request_consolidation
from knowledge.context.briefing import briefing
from knowledge.context.lines import REMEMBERED, fact_line
from knowledge.limits import ID_LENGTH, NAME_LENGTH, TOOL_OUTPUT_LENGTH
from knowledge.memory.conversations import announce_call, append_event, open_session
from knowledge.options import current
from knowledge.text import OWN_COMMAND, keep_ends


def record(event: Event) -> None:
    client = event.assistant[:NAME_LENGTH]
    session_id = event.session_id[:ID_LENGTH] or client
    if said := _said(event):
        append_event(
            event.grant,
            session_id=session_id,
            client=client,
            folder=event.project,
            occurred_at=event.occurred_at,
            **said,
        )
    elif isinstance(event, events.MemoryToolStarting):
        session = open_session(session_id, at=event.occurred_at, client=client, folder=event.project)
        if event.live:
            announce_call(
                session=session, tool=event.tool, arguments=event.arguments, tool_use_id=event.call_id
            )
    elif isinstance(event, events.ConversationStarted):
        open_session(session_id, at=event.occurred_at, client=client, folder=event.project)
        request_consolidation("session_start")
    elif isinstance(event, events.Compacting):
        request_consolidation("compaction")
    elif isinstance(event, events.ConversationEnded):
        request_consolidation("shutdown")


def advise(event: Event) -> Reply | None:
    if not event.grant.allows(Scope.READ):
        return None
    if isinstance(event, events.ConversationStarted) and current().recall.briefing:
        return Reply(context=briefing(event.grant))
    if isinstance(event, events.PromptSubmitted) and event.typed and current().recall.per_prompt:
        from knowledge.search.services import relevant_facts  # numpy, which few hooks need

        if lines := [fact_line(fact) for fact in relevant_facts(event.grant, event.text)]:
            return Reply(context="\n".join([REMEMBERED, *lines]))
    return None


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
