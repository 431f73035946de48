"""Finds imported records that we already hold under another id, so that memory is not doubled."""

from typing import Any

from knowledge.models import Alias, Conflict, Entity, Event, Fact
from knowledge.transfer.records import DERIVED_PREFIX


def find_matches(rows: list[Any], last_earlier_fact: int) -> dict[str, int]:
    """For rows of one model: the key of the stored row that stands for each, by its uid."""
    match rows[0]:
        case Fact():
            return _facts(rows, last_earlier_fact)
        case Entity():
            return _entities(rows)
        case Event():
            return _events(rows)
        case Conflict():
            # Merging one of its facts with ours changes the pair by which a conflict is known.
            return dict(Conflict.objects.filter(uid__in=[row.uid for row in rows]).values_list("uid", "pk"))
    return {}


def _facts(rows: list[Fact], last_earlier_fact: int) -> dict[str, int]:
    """The same sentence. One that was replaced or retracted here is not brought back to life."""
    current = [row for row in rows if row.status == Fact.Status.ACTIVE]
    earlier = Fact.objects.filter(
        content_hash__in={row.content_hash for row in current}, pk__lte=last_earlier_fact
    )
    # "active" sorts last here, and so wins.
    found = earlier.order_by("-status", "pk").values_list("content_hash", "project", "pk")
    keys = {(digest, project): key for digest, project, key in found}
    return {row.uid: keys[told] for row in current if (told := (row.content_hash, row.project)) in keys}


def _entities(rows: list[Entity]) -> dict[str, int]:
    """The same name and type, or a name that is another entity's alias, as after a merge."""
    names = {row.key for row in rows}
    merged = dict(Alias.objects.filter(key__in=names).values_list("key", "entity_id"))
    found = Entity.objects.filter(key__in=names).values_list("key", "type", "pk")
    keys = {(name, kind): key for name, kind, key in found}
    return {row.uid: key for row in rows if (key := keys.get((row.key, row.type)) or merged.get(row.key))}


def _events(rows: list[Event]) -> dict[str, int]:
    """A transcript's messages that the hooks recorded as they were said."""
    recorded = Event.objects.filter(
        session__in={row.session_id for row in rows}, event_type=Event.Type.MESSAGE
    ).exclude(uid__startswith=DERIVED_PREFIX)
    read = [row for row in rows if row.sequence is None]
    if not read:
        return {}
    keys = {
        (session, role, (content or "").strip()): key
        for session, role, content, key in recorded.values_list("session_id", "role", "content", "pk")
    }
    return {
        row.uid: keys[said]
        for row in read
        if (said := (row.session_id, row.role, (row.content or "").strip())) in keys
    }
