"""Gives imported events their places in their conversations."""

from django.db.models import Max

from knowledge.models import Event, Session


def number_events(events: list[Event]) -> None:
    """An event keeps the number that it came with if that is free, and otherwise goes last."""
    keys = {event.session_id for event in events}
    sessions = Session.objects.select_for_update().order_by("pk").in_bulk(keys)
    stored = Event.objects.filter(session__in=keys).values_list("session")
    highest = dict(stored.annotate(Max("sequence")))
    for event in events:
        session = sessions[event.session_id]
        if (event.sequence or 0) <= highest.get(session.pk, 0):
            event.sequence = session.last_sequence + 1
            session.last_activity_at = max(session.last_activity_at, event.occurred_at)
        highest[session.pk] = event.sequence
        session.last_sequence = max(session.last_sequence, event.sequence)
    Session.objects.bulk_update(sessions.values(), ["last_sequence", "last_activity_at"])
