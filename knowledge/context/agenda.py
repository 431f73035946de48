"""What is unfinished, and what is dated about now."""

from datetime import UTC, date, datetime, time, timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from config.accounts.grants import Grant
from config.models import Project
from config.zones import day_of
from knowledge.models import Capture, Fact, OpenThread
from knowledge.models.base import within
from knowledge.projects import in_project
from knowledge.text import shorten

THREAD_LIFE = timedelta(days=30)
DAYS_BACK, DAYS_AHEAD = 2, 3


def open_threads(grant: Grant, limit: int = 5) -> list[str]:
    return [shorten(thread.text, 200) for thread in threads_in(grant, None, limit)]


def threads_in(grant: Grant, project: Project | None, limit: int) -> list[OpenThread]:
    """Newest first: a project's and the personal ones, or without a project all."""
    holds = Q(within(grant, "fact__"), in_project(project, "fact__"), fact__status=Fact.Status.ACTIVE)
    if not grant.is_limited:
        # A thread that a model drew from a whole run may speak of any project in that run.
        elsewhere = Capture.objects.filter(consolidation=OuterRef("consolidation")).exclude(
            in_project(project)
        )
        holds |= Q(~Exists(elsewhere), fact=None) if project else Q(fact=None)
    now = timezone.now()
    young = Q(opened_at__gt=now - THREAD_LIFE)
    over = Q(fact__date_precision=Fact.Precision.DAY, fact__valid_from__lt=now - timedelta(days=7))
    threads = OpenThread.objects.filter(holds, young).exclude(over).select_related("fact")
    return list({thread.text: thread for thread in threads.order_by("-opened_at", "-pk")[:limit]}.values())


def upcoming(grant: Grant, today: date, limit: int) -> list[str]:
    """Nearest first, each after its date. What was told only after it happened is no news to ask about."""
    days = [today + timedelta(days=offset) for offset in range(-DAYS_BACK, DAYS_AHEAD + 1)]
    by_anniversary = {f"{day:%m-%d}": day for day in days}
    facts = Fact.objects.visible_to(grant).active().order_by("-importance", "-pk")
    first, last = (datetime.combine(day, time(), UTC) for day in (days[0], days[-1]))
    near = facts.filter(valid_from__range=(first - timedelta(days=6), last), recurs_on="")
    found = [
        (by_anniversary[fact.recurs_on], fact) for fact in facts.filter(recurs_on__in=by_anniversary)[:50]
    ]
    for fact in near.filter(date_precision__in=[Fact.Precision.DAY, Fact.Precision.WEEK])[:200]:
        start = fact.valid_from.date()
        end = start + timedelta(days=6 if fact.date_precision == Fact.Precision.WEEK else 0)
        if end >= days[0] and end >= day_of(fact.occurred_at):
            found.append((start, fact))
    found.sort(key=lambda dated: abs(dated[0] - today))
    return [f"{_period(day, fact)}: {shorten(fact.content, 200)}" for day, fact in found[:limit]]


def _period(day: date, fact: Fact) -> str:
    return f"{day}/{day + timedelta(days=6)}" if fact.date_precision == Fact.Precision.WEEK else str(day)
