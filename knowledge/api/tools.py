"""The service behind each tool."""

from collections.abc import Callable
from typing import Any

from django.utils.module_loading import import_string

from config.accounts.grants import Scope
from knowledge.consolidation.report import consolidate_and_report
from knowledge.context import conversation, history, profile, stats
from knowledge.memory import captures, conflicts, events, facts
from knowledge.models import Fact
from knowledge.shapes import Shape, fact_shape
from knowledge.tools.caller import Caller


def _shown(fact: Fact, caller: Caller) -> Shape:
    """A token that may only write learns nothing of a fact by changing it."""
    return (
        fact_shape(fact, caller.grant)
        if caller.grant.allows(Scope.READ)
        else {"id": fact.uid, "status": fact.status}
    )


def _update_fact(caller: Caller, *, fact_id: str, **changes: Any) -> Shape:
    fact = facts.correct_fact(caller.grant, fact_id=fact_id, caller=caller, **changes)
    return {"fact_id": fact.uid, "superseded": fact_id, "fact": _shown(fact, caller)}


def _retract_fact(caller: Caller, **arguments: Any) -> Shape:
    fact = facts.retract_fact(caller.grant, **arguments)
    return {"fact_id": fact.uid, "fact": _shown(fact, caller)}


def _settle_conflict(caller: Caller, **arguments: Any) -> Shape:
    conflict = conflicts.settle_conflict(caller.grant, **arguments)
    older, newer = (_shown(fact, caller) for fact in (conflict.older, conflict.newer))
    return {"conflict_id": conflict.uid, "older": older, "newer": newer}


def _by_grant(service: Callable[..., Shape]) -> Callable[..., Shape]:
    return lambda caller, **arguments: service(caller.grant, **arguments)


def _search(name: str) -> Callable[..., Shape]:
    """Imported on first use: the commands that load the routes should not all pay for numpy."""
    return lambda caller, **arguments: import_string(f"knowledge.search.services.{name}")(
        caller.grant, **arguments
    )


SERVICES: dict[str, Callable[..., Shape]] = {
    "capture_fact": captures.capture_fact,
    "consolidate": consolidate_and_report,
    "get_context": _search("get_context"),
    "get_entity": _search("get_entity"),
    "get_events": conversation.get_events,
    "get_history": _by_grant(history.get_history),
    "get_profile": _by_grant(profile.get_profile),
    "get_schemas": _by_grant(stats.get_schemas),
    "get_session_context": conversation.get_session_context,
    "get_stats": _by_grant(stats.get_stats),
    "log_event": events.log_event,
    "retract_fact": _retract_fact,
    "search_events": _search("search_events"),
    "search_knowledge": _search("search_knowledge"),
    "settle_conflict": _settle_conflict,
    "update_fact": _update_fact,
}
