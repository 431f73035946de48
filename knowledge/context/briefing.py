"""One screen of what is known, for the start of a conversation."""

from config.accounts.grants import Grant
from knowledge import visibility
from knowledge.context.agenda import open_threads
from knowledge.context.lines import REMEMBERED, fact_line, quote, within_budget
from knowledge.language.meaning import HEURISTIC
from knowledge.models import Consolidation, Fact
from knowledge.shapes import Shape, fact_shape
from knowledge.text import shorten

DOMAIN = "profile"
MOST_FACTS = 50
LENGTH = 6000


def profile_facts(grant: Grant, limit: int = MOST_FACTS) -> list[Fact]:
    return list(visibility.active_facts(grant).filter(domain=DOMAIN).order_by("-importance", "-pk")[:limit])


def profile_text(grant: Grant) -> str:
    return _as_text(profile_facts(grant))


def get_profile(grant: Grant) -> Shape:
    facts = profile_facts(grant)
    shapes = [fact_shape(fact, grant) | {"content": shorten(fact.content, 500)} for fact in facts]
    return {"profile": _as_text(facts), "facts": shapes}


def _as_text(facts: list[Fact]) -> str:
    lines = within_budget(map(fact_line, facts), LENGTH)
    return "\n".join(["# Profile", REMEMBERED, *lines]) if lines else ""


SECTION_LENGTH = 900


def briefing(grant: Grant) -> str:
    """Markdown, or "" while nothing is known. It changes only when the knowledge does."""
    profile = profile_facts(grant, 8)
    health = list(visibility.active_facts(grant).filter(domain="medical").order_by("-importance", "-pk")[:4])
    sections = {
        "Profile": [fact_line(fact) for fact in profile],
        "Health": [fact_line(fact) for fact in health],
        "Last consolidation": _last_consolidation(grant),
        "Open threads": [f"- {quote(text)}" for text in open_threads(grant)],
        "Recent knowledge": [fact_line(fact) for fact in _recent(grant, besides=profile + health)],
    }
    parts = [
        "\n".join([f"## {title}", *within_budget(lines, SECTION_LENGTH)])
        for title, lines in sections.items()
        if lines
    ]
    return "\n\n".join([f"# Briefing\n{REMEMBERED}", *parts]) if parts else ""


def _recent(grant: Grant, besides: list[Fact]) -> list[Fact]:
    # Phrased so that no index but the primary key fits, which finds the newest without sorting them all.
    current = visibility.facts(grant).exclude(status__in=[Fact.Status.SUPERSEDED, Fact.Status.RETRACTED])
    return list(current.exclude(pk__in=[fact.pk for fact in besides]).order_by("-pk")[:8])


def _last_consolidation(grant: Grant) -> list[str]:
    """A summary speaks of every fact in its run, so a limited token gets none."""
    if visibility.is_limited(grant):
        return []
    run = Consolidation.objects.exclude(summary="").order_by("-started_at").first()
    if run is None:
        return []
    # A model's summary repeats the facts, and must not bring back one that was withdrawn or replaced since.
    retired = Fact.objects.filter(retired_at__gt=run.finished_at or run.started_at)
    if run.provider != HEURISTIC and retired.filter(captures__consolidation=run).exists():
        return [f"{run.started_at:%Y-%m-%d}."]
    return [f"{run.started_at:%Y-%m-%d}: {quote(run.summary, 500)}"]
