"""The `consolidate` tool: a run, and as much of its outcome as the caller may see."""

from math import inf

from django.db.models import F

from config.accounts.grants import Grant, Scope
from config.server.jobs import enqueue
from knowledge.consolidation.run import BusyError, consolidate, summarise
from knowledge.consolidation.triggers import JOB
from knowledge.context.agenda import open_threads
from knowledge.memory.commits import read_new_commits
from knowledge.models import Capture, Conflict, Consolidation, Fact, Mention
from knowledge.shapes import Shape, timestamp
from knowledge.text import shorten
from knowledge.tools import wire
from knowledge.tools.caller import Caller

COUNTS = (
    "facts_in",
    "facts_graduated",
    "facts_rejected",
    "entities_created",
    "entities_linked",
    "supersessions",
)
MOST_CONFLICTS = 40


def consolidate_and_report(caller: Caller) -> Shape:
    if caller.grant.local and not caller.assistant:  # git may take longer than an assistant waits
        read_new_commits()
    try:
        run = consolidate(wait_seconds=wire.PATIENCE if caller.assistant else inf)
    except BusyError:
        enqueue(JOB, "manual")
        return dict(wire.UNFINISHED)
    grant = caller.grant
    outcome = _outcome(grant, run) if run else None
    nothing = dict.fromkeys(COUNTS, 0) | {
        "consolidation_id": None,
        "summary": "",
        "provider": None,
        "fallback_reason": None,
    }
    reads = grant.allows(Scope.READ)
    return (outcome or nothing) | {
        "skipped": outcome is None,
        "skip_reason": None if outcome else "Nothing is waiting.",
        "open_threads": open_threads(grant) if reads else [],
        "conflicts": _conflicts(grant) if reads else [],
        "in_progress": False,
    }


def _outcome(grant: Grant, run: Consolidation) -> Shape | None:
    outcome = {
        "consolidation_id": run.uid,
        "provider": run.provider,
        "fallback_reason": run.fallback_reason or None,
    }
    if not grant.is_limited:
        summary = run.summary if grant.allows(Scope.READ) else ""
        return outcome | {name: getattr(run, name) for name in COUNTS} | {"summary": summary}
    captures = Capture.objects.visible_to(grant).filter(consolidation=run)
    if not captures.exists():
        return None
    new = captures.filter(uid=F("fact__uid")).values("fact")
    mentions = Mention.objects.visible_to(grant).filter(fact__in=new)
    known = Mention.objects.visible_to(grant).exclude(fact__in=new).values("entity")
    return outcome | {
        "facts_in": captures.count(),
        "facts_graduated": new.count(),
        "facts_rejected": captures.count() - new.count(),
        "entities_created": mentions.exclude(entity__in=known).values("entity").distinct().count(),
        "entities_linked": mentions.count(),
        "supersessions": Fact.objects.visible_to(grant).filter(superseded_by__in=new).count(),
        "summary": summarise(captures),
    }


def _conflicts(grant: Grant) -> list[Shape]:
    newest = (
        Conflict.objects.visible_to(grant)
        .open()
        .select_related("older", "newer")
        .order_by("-pk")[:MOST_CONFLICTS]
    )
    return [
        {"id": one.uid, "reason": one.reason, "older": _side(one.older), "newer": _side(one.newer)}
        for one in newest
    ]


def _side(fact: Fact) -> Shape:
    return {
        "id": fact.uid,
        "content": shorten(fact.content, 300),
        "project": fact.project_name or None,
        "occurred_at": timestamp(fact.occurred_at),
    }
