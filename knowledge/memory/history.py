"""A fact's versions, and where each came from."""

from django.db.models import Q

from config.accounts.grants import Grant
from config.errors import NotFoundError
from knowledge.models import Capture, Event, Fact
from knowledge.shapes import Shape, capture_shape, event_shape, fact_shape, timestamp

MOST_VERSIONS = 30
MOST_SOURCES = 5
EVENT_LENGTH = 500


def find_telling(grant: Grant, fact_id: str) -> Fact | Capture:
    """The fact of this id, or that the capture of this id joined; or the capture, while it waits."""
    facts = Fact.objects.visible_to(grant).select_related("superseded_by")
    found = facts.filter(uid=fact_id).first() or facts.filter(captures__uid=fact_id).first()
    waiting = None if found else Capture.objects.visible_to(grant).pending().filter(uid=fact_id).first()
    # Looked for again, in case a consolidation took it between the two queries.
    if telling := found or waiting or facts.filter(captures__uid=fact_id).first():
        return telling
    raise NotFoundError("No fact has this id.", "fact_id")


def versions(grant: Grant, fact: Fact) -> list[Fact]:
    """The fact with those it replaced and that replaced it, oldest first."""
    found, edge = {fact.pk: fact}, [fact]
    while edge and len(found) < MOST_VERSIONS:
        linked = Q(superseded_by__in=edge) | Q(
            pk__in=[one.superseded_by_id for one in edge if one.superseded_by_id]
        )
        neighbours = (
            Fact.objects.visible_to(grant)
            .filter(linked)
            .exclude(pk__in=found)
            .select_related("superseded_by")
        )
        edge = list(neighbours.order_by("-pk")[: MOST_VERSIONS - len(found)])
        found |= {one.pk: one for one in edge}
    return sorted(found.values(), key=lambda one: (one.superseded_by_id is None, one.occurred_at, one.pk))


def get_history(grant: Grant, *, fact_id: str) -> Shape:
    telling = find_telling(grant, fact_id)
    if isinstance(telling, Capture):
        return {"fact_id": telling.uid, "versions": [], "pending": _source(grant, telling)}
    return {"fact_id": telling.uid, "versions": [_version(grant, fact) for fact in versions(grant, telling)]}


def _version(grant: Grant, fact: Fact) -> Shape:
    captures = Capture.objects.visible_to(grant).filter(fact=fact).select_related("session").order_by("pk")
    successor = fact.superseded_by
    return fact_shape(fact, grant) | {
        "retired_at": timestamp(fact.retired_at),
        # A reason may speak of the fact that replaced this one.
        "reason": fact.retired_reason if not successor or successor.is_visible_to(grant) else "",
        "source_count": fact.source_count,
        "sources": [_source(grant, capture) for capture in captures[:MOST_SOURCES]],
    }


def _source(grant: Grant, capture: Capture) -> Shape:
    events = (
        Event.objects.visible_to(grant).filter(citations__capture=capture).select_related("session__project")
    )
    return capture_shape(capture) | {
        "content": capture.content[:EVENT_LENGTH],
        "session_id": capture.session.uid if capture.session else None,
        "occurred_at": timestamp(capture.occurred_at),
        "events": [event_shape(event, EVENT_LENGTH) for event in events.order_by("pk")[:3]],
    }
