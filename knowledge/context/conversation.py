"""Reading one conversation back."""

from django.db.models import Exists, OuterRef

from config.errors import NotFoundError
from knowledge import visibility
from knowledge.fitting import first_that_fit
from knowledge.models import Fact, Session
from knowledge.shapes import Shape, capture_shape, event_shape
from knowledge.tools.caller import Caller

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
