"""What knowledge does with each Claude Code hook event."""

import logging

from django.db import transaction

from config.accounts.grants import Scope
from config.hooks.events import HookEvent, Reply
from knowledge.consolidation.triggers import request_consolidation
from knowledge.context.briefing import briefing
from knowledge.context.lines import REMEMBERED, fact_line
from knowledge.limits import ID_LENGTH, NAME_LENGTH
from knowledge.memory import payloads
from knowledge.memory.announcements import announce_call
from knowledge.memory.events import append_event
from knowledge.memory.sessions import open_session
from knowledge.options import Trigger, current

logger = logging.getLogger(__name__)

TRIGGERS: dict[str, Trigger] = {
    "SessionStart": "session_start",
    "PreCompact": "compaction",
    "SessionEnd": "shutdown",
}


def handle_hook(event: HookEvent) -> Reply | None:
    client = event.text("client")[:NAME_LENGTH] or "claude-code"
    session_id = event.session_id[:ID_LENGTH] or client
    said = payloads.read_event(event.payload)
    if said:
        append_event(event.grant, session_id=session_id, client=client, occurred_at=event.occurred_at, **said)
    elif event.name == "PreToolUse" and (tool := payloads.own_tool(event.payload)):
        session = open_session(session_id, at=event.occurred_at, client=client)
        if event.live:
            announce_call(
                session=session,
                tool=tool,
                arguments=event.payload.get("tool_input"),
                tool_use_id=event.text("tool_use_id"),
            )
    elif event.name in TRIGGERS:
        if event.name == "SessionStart":
            open_session(session_id, at=event.occurred_at, client=client)
        request_consolidation(TRIGGERS[event.name])

    if not event.live or not event.grant.allows(Scope.READ):
        return None
    if event.name == "SessionStart" and current().recall.briefing:
        return Reply(context=briefing(event.grant))
    if said and said["role"] == "user" and current().recall.per_prompt:
        return Reply(context=_relevant_facts(event, said["content"]))
    return None


def _relevant_facts(event: HookEvent, prompt: str) -> str:
    from knowledge.search.services import relevant_facts  # numpy, which few hooks need

    try:
        with transaction.atomic():
            lines = [fact_line(fact) for fact in relevant_facts(event.grant, prompt)]
    except Exception:
        logger.exception("Recall failed; the prompt is recorded all the same")
        return ""
    return "\n".join([REMEMBERED, *lines]) if lines else ""
