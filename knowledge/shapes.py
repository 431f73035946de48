"""Records as clients see them, and results cut to fit an assistant's context window."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from config.accounts.grants import Grant, Scope
from knowledge.limits import RESULT_LENGTH
from knowledge.models import Capture, Entity, Event, Fact
from knowledge.text import spoken_length

Shape = dict[str, Any]


def timestamp(moment: datetime | None) -> str | None:
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z") if moment else None


def fact_shape(fact: Fact, grant: Grant) -> Shape:
    """Select `superseded_by` and `project`."""
    successor = fact.superseded_by
    return {
        "id": fact.uid,
        "content": fact.content,
        "kind": fact.kind,
        "files": fact.files,
        **check_shape(fact),
        "quote": fact.quote if fact.quote and grant.allows(Scope.EVENTS) else None,
        "domain": fact.domain,
        "confidence": fact.confidence,
        "importance": fact.importance,
        "project": fact.project_name or None,
        "shared": fact.is_shared,
        "status": fact.status,
        "superseded_by": successor.uid if successor and successor.is_visible_to(grant) else None,
        "valid_from": timestamp(fact.valid_from),
        "valid_until": timestamp(fact.valid_until),
        "created_at": timestamp(fact.created_at),
    }


def check_shape(fact: Fact) -> Shape:
    """Nothing for a fact without a check, as most are."""
    if not fact.forbidden:
        return {}
    return {
        "forbids_commands": fact.forbids_commands,
        "forbids_edits": fact.forbids_edits,
        "check_mode": fact.check_mode,
    }


def source_shape(fact: Fact) -> Shape:
    """Where a fact was first told, and how often since. Select `session`."""
    return {
        "origin": fact.origin,
        "client": fact.client or None,
        "session_id": fact.session.uid if fact.session else None,
        "occurred_at": timestamp(fact.occurred_at),
        "count": fact.source_count,
    }


def capture_shape(capture: Capture) -> Shape:
    return {
        "id": capture.uid,
        "content": capture.content,
        "kind": capture.kind,
        "files": capture.files,
        "domain_hint": capture.domain_hint or None,
        "importance": capture.importance,
        "capture_context": capture.capture_context or None,
        "source_origin": capture.origin,
        "project": capture.project_name or None,
        "created_at": timestamp(capture.created_at),
    }


def event_shape(event: Event, max_length: int | None = None) -> Shape:
    """Content beyond `max_length` is left out, and `truncated` then says so. Select `session__project`."""
    shape = {
        "id": event.uid,
        "session_id": event.session.uid,
        "project": event.session.project_name or None,
        "sequence": event.sequence,
        "event_type": event.event_type,
        "role": event.role,
        "content_type": event.content_type,
        "content": event.content,
        "content_ref": event.content_ref or None,
        "metadata": event.metadata or None,
        "occurred_at": timestamp(event.occurred_at),
        "created_at": timestamp(event.created_at),
    }
    if max_length is not None and event.content and len(event.content) > max_length:
        shape |= {"content": event.content[:max_length], "truncated": True}
    return shape


def entity_shape(entity: Entity) -> Shape:
    return {"id": entity.uid, "name": entity.name, "type": entity.type}


# The longest text and the longest list, each step harsher. Lists come best first, so their ends go.
STEPS = ((2000, 100), (500, 100), (300, 50), (300, 30), (200, 20), (200, 10), (200, 5), (200, 2), (100, 1))


def fit(result: dict[str, Any]) -> dict[str, Any]:
    """The result itself, or as much of it as fits, with `truncated` set."""
    fitted = result
    for length, count in STEPS:
        if _size(fitted) <= RESULT_LENGTH:
            break
        fitted = _cut(result, length, count) | {"truncated": True}
    return fitted


def first_that_fit(records: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a list that is read page by page, where fewer whole records are better than many cut ones."""
    kept: list[dict[str, Any]] = []
    room = RESULT_LENGTH - 1000  # less the rest of the result
    for record in records:
        room -= _size(record) + 2
        if kept and room < 0:
            break
        kept.append(record)
    return kept


def _size(value: object) -> int:
    return spoken_length(json.dumps(value, ensure_ascii=False))


def _cut(value: Any, length: int, count: int) -> Any:
    if isinstance(value, dict):
        return {key: _cut(item, length, count) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, length, count) for item in value[:count]]
    return value[: length - 1] + "…" if isinstance(value, str) and len(value) > length else value
