"""Conversations: appending to them, tying tool calls to them, reading them back and pruning them."""

import hashlib
import json
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from config.accounts.grants import Grant
from config.assistants.prompts import is_automated
from config.database.engines import shrink
from config.errors import NotFoundError
from config.hooks import events
from config.privacy.redaction import scrub, scrub_json, storable
from config.projects.directory import project_for
from config.projects.identity import NOWHERE, Repository
from knowledge.limits import ID_LENGTH, NAME_LENGTH, TOOL_OUTPUT_LENGTH
from knowledge.models import AnnouncedCall, Capture, Event, Fact, Handover, ModelCall, Session
from knowledge.models.conversation import SILENCE
from knowledge.options import current
from knowledge.shapes import Shape, capture_shape, event_shape, first_that_fit
from knowledge.text import OWN_COMMAND, keep_ends
from knowledge.tools import wire
from knowledge.tools.caller import Caller, once, uid_for


def session_id_of(event: events.Event) -> str:
    return event.session_id[:ID_LENGTH] or event.assistant[:NAME_LENGTH]


def open_session(
    grant: Grant, uid: str, *, at: datetime, client: str = "", repository: Repository = NOWHERE
) -> Session:
    """Note activity in a conversation.

    Call it in a transaction, which then holds the row until it commits.
    """
    moment = min(at, timezone.now())
    new = {"client": client, "started_at": moment, "last_activity_at": moment}
    session, is_new = Session.objects.select_for_update().get_or_create(uid=uid, defaults=new)
    project_id = session.project_id
    # A conversation stays with the repository that it began in. Were a limited token to give one of its
    # projects to an earlier conversation, it could then read that.
    if project_id is None and (is_new or not grant.projects):
        project_id = _project_of_conversation(grant, repository)
    if project_id != session.project_id or moment > session.last_activity_at:
        session.project_id, session.last_activity_at = project_id, max(moment, session.last_activity_at)
        session.save(update_fields=["project", "last_activity_at"])
    return session


def _project_of_conversation(grant: Grant, repository: Repository) -> int | None:
    """A token for one project that names no folder speaks in that project."""
    if project := project_for(repository):
        return project.pk
    return (grant.projects[0] or None) if len(grant.projects) == 1 and not repository.path else None


def latest_session_id(grant: Grant) -> str:
    return _within_projects(grant).order_by("-last_activity_at").values_list("uid", flat=True).first() or ""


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
        session_id = latest_session_id(caller.grant) or Caller(caller.grant).default_session_id
    fields = {
        "uid": uid_for(caller),
        "role": Event.Role.SYSTEM if role == Event.Role.USER and is_automated(content or "") else role,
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
            repository=caller.repository,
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
    repository: Repository = NOWHERE,
    **redacted: Any,
) -> Event:
    """Call it in a transaction."""
    session = open_session(
        grant, session_id, at=active_at or occurred_at, client=client, repository=repository
    )
    session.last_sequence += 1
    session.due_at = timezone.now() + SILENCE
    session.note_writer(grant)
    session.save(update_fields=["last_sequence", "due_at", "limits"])
    event = Event(session=session, sequence=session.last_sequence, occurred_at=occurred_at, **redacted)
    event.awaits_extraction = _is_typed(event)
    event.save(force_insert=True)
    return event


def _is_typed(event: Event) -> bool:
    is_message = event.role == Event.Role.USER and event.event_type == Event.Type.MESSAGE
    return is_message and bool(event.content) and "picked" not in event.metadata


def as_stored(event: events.Event) -> dict[str, Any]:
    """The fields of the row that records a hook's or a transcript's event. Empty if none does."""
    match event:
        case events.PromptSubmitted(text=text) if text.strip():
            details: dict[str, Any] = {"about": event.about} if event.about else {}
            details |= {"picked": True} if event.occasion == events.Occasion.CHOICE else {}
            return {"role": "user" if event.typed else "system", "content": text, "metadata": details}
        case events.ReplyFinished(text=text) if text.strip():
            return {"role": "assistant", "content": text}
        case events.ToolFinished():
            return _tool_result(event, event.arguments, event.output, failed=event.failed)
        case events.CommandFinished(result=result) if not OWN_COMMAND.match(event.command):
            status = f"Exit code {result.exit_code}\n" if result.exit_code else ""
            failed = bool(status) or result.ending is events.Ending.FAILED
            return _tool_result(event, event.command, status + result.output, failed=failed)
    return {}


def _tool_result(
    event: events.ToolFinished | events.CommandFinished, given: str, output: str, *, failed: bool
) -> dict[str, Any]:
    tool, given = event.tool[:NAME_LENGTH], keep_ends(given, TOOL_OUTPUT_LENGTH // 4)
    details = {"tool_name": tool, "tool_use_id": event.call_id[:NAME_LENGTH], "failed": failed}
    if isinstance(event, events.CommandFinished):
        details["command_length"] = len(given)
    return {
        "role": "tool",
        "event_type": "tool_result",
        "content": f"{tool}: {given}\n{keep_ends(output, TOOL_OUTPUT_LENGTH)}",
        "metadata": details,
    }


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
        _require(caller.grant, session_id)
    session_id = session_id or caller.default_session_id
    captures = (
        Capture.objects.visible_to(caller.grant)
        .filter(session__uid=session_id)
        .select_related("fact", "project")
    )
    shapes: dict[object, Shape] = {}
    for capture in captures.order_by("-pk")[: MOST_FACTS * 5]:
        fact = capture.fact
        if fact is None or (fact.status == Fact.Status.ACTIVE and fact.is_visible_to(caller.grant)):
            shape = capture_shape(capture) | {"id": (fact or capture).uid}
            shapes[capture.project_id, capture.content_hash] = shape
    newest = list(shapes.values())[:MOST_FACTS]
    newest = first_that_fit(newest) if caller.assistant else newest
    return {
        "session_id": session_id,
        "count": len(newest),
        "facts": newest[::-1],
        "more": len(newest) < len(shapes),
    }


def get_events(caller: Caller, *, session_id: str = "", after_sequence: int = 0, limit: int = 50) -> Shape:
    visible = Event.objects.visible_to(caller.grant)
    if session_id:
        _require(caller.grant, session_id)
    elif caller.announced:
        session_id = caller.session_id
    else:
        with_events = Session.objects.filter(Exists(visible.filter(session=OuterRef("pk"))))
        session_id = with_events.order_by("-last_activity_at").values_list("uid", flat=True).first() or ""
    held = visible.filter(session__uid=session_id)
    page = (
        held.filter(sequence__gt=after_sequence)
        .select_related("session__project")
        .order_by("sequence")[:limit]
    )
    if caller.assistant:
        shapes = first_that_fit(event_shape(event, EVENT_LENGTH) for event in page)
    else:
        shapes = [event_shape(event) for event in page]
    return {
        "session_id": session_id or None,
        "total_events": held.count(),
        "returned": len(shapes),
        "events": shapes,
    }


def _within_projects(grant: Grant) -> QuerySet[Session]:
    """Those that the grant may know of, whether or not it may read them."""
    return Session.objects.filter(project__in=grant.projects) if grant.projects else Session.objects.all()


def _require(grant: Grant, session_id: str) -> None:
    if not _within_projects(grant).filter(uid=session_id).exists():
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


def _delete(old: QuerySet[Event]) -> None:
    last = 0
    while batch := list(old.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            old.filter(pk__in=batch).delete()
        last = batch[-1]
