"""Appending to conversations."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from config.accounts.grants import Grant
from config.assistants.claude_payloads import is_automated
from config.privacy.redaction import scrub, scrub_json, storable
from knowledge.memory.retries import once, uid_for
from knowledge.memory.sessions import latest_session_id, open_session
from knowledge.models import Event
from knowledge.options import current
from knowledge.shapes import Shape
from knowledge.text import spoken_length
from knowledge.tools import wire
from knowledge.tools.caller import Caller
from knowledge.visibility import is_limited


def log_event(
    caller: Caller,
    *,
    event_type: str,
    role: str,
    content: str | None = None,
    content_type: str = "text",
    content_ref: str = "",
    metadata: dict[str, Any] | None = None,
    occurred_at: datetime | None = None,
    session_id: str = "",
) -> Shape:
    if not session_id and caller.session_id == wire.LATEST_SESSION:
        session_id = latest_session_id() or Caller(caller.grant).default_session_id
    fields = {
        "uid": uid_for(caller),
        "role": role,
        "event_type": Event.Type.TOOL_CALL if event_type == "tool_calls" else event_type,
        "content": content and scrub(content),
        "content_type": content_type,
        "content_ref": scrub(content_ref),
        "metadata": scrub_json(metadata or {}),
    }
    session_id = storable(session_id) or caller.default_session_id

    @transaction.atomic
    def store() -> Event:
        at = occurred_at or timezone.now()
        return append_event(
            caller.grant,
            session_id=session_id,
            client=caller.name,
            occurred_at=at,
            active_at=timezone.now(),
            **fields,
        )

    event = once(caller, Event, store)
    return {"event_id": event.uid, "sequence": event.sequence, "session_id": event.session.uid}


def append_event(
    grant: Grant,
    *,
    session_id: str,
    client: str,
    occurred_at: datetime,
    active_at: datetime | None = None,
    **redacted: Any,
) -> Event:
    """Call it in a transaction."""
    session = open_session(session_id, at=active_at or occurred_at, client=client, new_events=1)
    event = Event(session=session, sequence=session.last_sequence, occurred_at=occurred_at, **redacted)
    # Facts drawn from a limited token's words could land outside its limits, and replace what it cannot see.
    event.awaits_extraction = not is_limited(grant) and worth_extracting(event)
    event.save()
    return event


def worth_extracting(event: Event) -> bool:
    options = current().extraction
    return (
        options.enabled
        and event.role in options.roles
        and event.event_type in options.event_types
        and event.content is not None
        and spoken_length(event.content[: options.min_content_length]) >= options.min_content_length
        and not is_automated(event.content)
    )
