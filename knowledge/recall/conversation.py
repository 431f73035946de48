"""Reading one conversation back."""

import json
from collections.abc import Iterable

from django.db.models import Exists, OuterRef

from config.errors import NotFoundError
from knowledge import visibility
from knowledge.models import Fact, Session
from knowledge.operations.caller import Caller
from knowledge.shapes import Shape, capture_shape, event_shape

MOST_FACTS = 200
# In characters, for an assistant. Scripts get whole events.
RESULT_LENGTH = 60_000
EVENT_LENGTH = 8_000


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
    newest = _fitting(caller, list(shapes.values())[:MOST_FACTS])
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
    shapes = _fitting(
        caller, (event_shape(event, EVENT_LENGTH if caller.assistant else None) for event in page)
    )
    return {
        "session_id": session_id or None,
        "total_events": events.count(),
        "returned": len(shapes),
        "events": shapes,
    }


def _require(session_id: str) -> None:
    if not Session.objects.filter(uid=session_id).exists():
        raise NotFoundError("No conversation has this id.", "session_id")


def _fitting(caller: Caller, shapes: Iterable[Shape]) -> list[Shape]:
    kept: list[Shape] = []
    length = 0
    for shape in shapes:
        length += len(json.dumps(shape, ensure_ascii=False))
        if caller.assistant and kept and length > RESULT_LENGTH:
            break
        kept.append(shape)
    return kept
