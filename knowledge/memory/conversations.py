"""Conversations: appending to them, tying tool calls to them, reading them back and pruning them."""

import hashlib
import json
from datetime import datetime, timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from config.accounts.grants import Grant
from config.assistants.prompts import is_automated
from config.database import sql
from config.database.engines import shrink
from config.errors import NotFoundError
from config.privacy.redaction import scrub, scrub_json, storable
from knowledge import visibility
from knowledge.limits import ID_LENGTH
from knowledge.models import AnnouncedCall, Event, Fact, Handover, ModelCall, Session
from knowledge.options import current
from knowledge.projects import register_repository
from knowledge.shapes import Shape, capture_shape, event_shape, first_that_fit
from knowledge.text import spoken_length
from knowledge.tools import wire
from knowledge.tools.caller import Caller, once, uid_for
from knowledge.visibility import is_limited

# One statement, since every tool call of an assistant passes here. It also locks the row until the commit,
# which keeps a conversation's sequence numbers in order among concurrent writers.
_TOUCH = """
    INSERT INTO knowledge_session (uid, client, project, started_at, last_activity_at, last_sequence)
    VALUES (%s, %s, '', %s, %s, %s)
    ON CONFLICT (uid) DO UPDATE SET
        last_sequence = knowledge_session.last_sequence + excluded.last_sequence,
        last_activity_at = CASE WHEN excluded.last_activity_at > knowledge_session.last_activity_at
            THEN excluded.last_activity_at ELSE knowledge_session.last_activity_at END
    RETURNING id, project, last_sequence
"""


def open_session(
    uid: str, *, at: datetime, client: str = "", folder: str = "", new_events: int = 0
) -> Session:
    """Note activity in a conversation, and number its `new_events` up to the `last_sequence` returned."""
    moment = min(at, timezone.now())
    pk, project, last_sequence = sql.execute(_TOUCH, uid, client, moment, moment, new_events)[0]
    # A conversation stays with the repository that it began in.
    if not project and (project := register_repository(folder)):
        sql.execute("UPDATE knowledge_session SET project = %s WHERE id = %s", project, pk)
    fields = {"id": pk, "uid": uid, "project": project, "last_sequence": last_sequence}
    return Session.from_db(connection.alias, list(fields), list(fields.values()))


def latest_session_id() -> str:
    return Session.objects.order_by("-last_activity_at").values_list("uid", flat=True).first() or ""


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
            folder=caller.folder,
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
    folder: str = "",
    **redacted: Any,
) -> Event:
    """Call it in a transaction."""
    session = open_session(
        session_id, at=active_at or occurred_at, client=client, folder=folder, new_events=1
    )
    event = Event(session=session, sequence=session.last_sequence, occurred_at=occurred_at, **redacted)
    # Facts drawn from a limited token's words could land outside its limits, and replace what it cannot see.
    event.awaits_extraction = not is_limited(grant) and worth_extracting(event)
    sql.save(event)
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


TIED_TOOLS = (
    "capture_fact",
    "get_context",
    "get_events",
    "get_session_context",
    "list_sessions",
    "log_event",
    "recall",
    "search_events",
    "search_knowledge",
    "update_fact",
)
# A permission prompt can stand between the hook and the call.
MATCH_WITHIN = timedelta(minutes=10)


def announce_call(*, session: Session, tool: str, arguments: Any, tool_use_id: str) -> None:
    if tool in TIED_TOOLS:
        AnnouncedCall.objects.create(
            session=session, tool_use_id=tool_use_id[:ID_LENGTH], fingerprint=_fingerprint(tool, arguments)
        )


def announced_session(*, tool: str, arguments: Any, tool_use_id: str) -> str:
    """By the client's id for the call; failing that, by its arguments, and then once only."""
    if tool not in TIED_TOOLS:
        return ""
    calls = AnnouncedCall.objects.select_related("session").order_by("-pk")
    if tool_use_id:
        call = calls.filter(tool_use_id=tool_use_id).first()
        if call and call.fingerprint:
            calls.filter(pk=call.pk).update(fingerprint="")
        return call.session.uid if call else ""
    recent = calls.filter(created_at__gt=timezone.now() - MATCH_WITHIN)
    for call in recent.filter(fingerprint=_fingerprint(tool, scrub_json(arguments))).reverse()[:5]:
        if calls.filter(pk=call.pk).delete()[0]:
            return call.session.uid
    return ""


def _fingerprint(tool: str, redacted_arguments: Any) -> str:
    return hashlib.sha256(json.dumps([tool, redacted_arguments or {}], sort_keys=True).encode()).hexdigest()


MOST_FACTS = 200
EVENT_LENGTH = 8_000  # for an assistant. Scripts get whole events.


def get_session_context(caller: Caller, *, session_id: str = "") -> Shape:
    """Each fact once, under the id that `capture_fact` gave for it."""
    if session_id:
        _require(session_id)
    session_id = session_id or caller.default_session_id
    captures = visibility.captures(caller.grant).filter(session__uid=session_id).select_related("fact")
    shapes: dict[object, Shape] = {}
    for capture in captures.order_by("-pk")[: MOST_FACTS * 5]:
        fact = capture.fact
        if fact is None or (fact.status == Fact.Status.ACTIVE and visibility.may_see(caller.grant, fact)):
            shape = capture_shape(capture) | {"id": (fact or capture).uid}
            shapes[capture.project, capture.content_hash] = shape
    newest = list(shapes.values())[:MOST_FACTS]
    newest = first_that_fit(newest) if caller.assistant else newest
    return {
        "session_id": session_id,
        "count": len(newest),
        "facts": newest[::-1],
        "more": len(newest) < len(shapes),
    }


def get_events(caller: Caller, *, session_id: str = "", after_sequence: int = 0, limit: int = 50) -> Shape:
    visible = visibility.events(caller.grant)
    if session_id:
        _require(session_id)
    elif caller.announced:
        session_id = caller.session_id
    else:
        with_events = Session.objects.filter(Exists(visible.filter(session=OuterRef("pk"))))
        session_id = with_events.order_by("-last_activity_at").values_list("uid", flat=True).first() or ""
    events = visible.filter(session__uid=session_id)
    page = events.filter(sequence__gt=after_sequence).select_related("session").order_by("sequence")[:limit]
    if caller.assistant:
        shapes = first_that_fit(event_shape(event, EVENT_LENGTH) for event in page)
    else:
        shapes = [event_shape(event) for event in page]
    return {
        "session_id": session_id or None,
        "total_events": events.count(),
        "returned": len(shapes),
        "events": shapes,
    }


def _require(session_id: str) -> None:
    if not Session.objects.filter(uid=session_id).exists():
        raise NotFoundError("No conversation has this id.", "session_id")


BATCH, HANDOVER_LIFE = 500, timedelta(days=180)
TOOL_OUTPUT = Q(event_type__in=[Event.Type.TOOL_CALL, Event.Type.TOOL_RESULT])


def prune() -> None:
    now, retention = timezone.now(), current().retention
    AnnouncedCall.objects.filter(created_at__lt=now - timedelta(days=1)).delete()
    ModelCall.objects.filter(started_at__lt=now - timedelta(days=90)).delete()
    for kind, days in ((TOOL_OUTPUT, retention.tool_output_days), (~TOOL_OUTPUT, retention.message_days)):
        if days:
            # By when it was recorded, so that an old conversation is not pruned as soon as it is imported.
            old = Event.objects.filter(kind, created_at__lt=now - timedelta(days=days))
            _delete(old.filter(citations=None, awaits_extraction=False))
    Handover.objects.filter(given_at__lt=now - HANDOVER_LIFE).delete()
    shrink()


def _delete(events: QuerySet[Event]) -> None:
    last = 0
    while batch := list(events.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            events.filter(pk__in=batch).delete()
        last = batch[-1]
