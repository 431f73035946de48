"""Command memory's part of the home page."""

from datetime import date, datetime, time, timedelta

from django.db.models import Sum
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from cmdmemory.models import Lesson, Rule, Run, Tally
from cmdmemory.options import current
from config.admin.home import Decision, Overview

SHOWN = 4


def describe(since: datetime) -> Overview:
    lessons = Lesson.objects.noteworthy()
    context = {
        "lesson_count": lessons.count(),
        "rule_count": Rule.objects.filter(state=Rule.State.ACTIVE).count(),
        "helped_count": Lesson.objects.aggregate(total=Sum("helped_count", default=0))["total"],
        "lessons": lessons.select_related("project").order_by("-last_failed_at")[:SHOWN],
        "guard": current().commands.guard,
    }
    return Overview(
        title=_("Commands"),
        template="cmdmemory/panel.html",
        context=context,
        empty=not (context["lesson_count"] or Tally.objects.exists()),
        decisions=_decisions(),
        activity={_("Commands"): _runs_by_day(since)},
    )


def _decisions() -> list[Decision]:
    count = Rule.objects.filter(state=Rule.State.PENDING).count()
    text = ngettext("%(count)d allow rule to approve", "%(count)d allow rules to approve", count) % {
        "count": count
    }
    return (
        [Decision(text, reverse("admin:cmdmemory_rule_changelist") + "?state__exact=pending")]
        if count
        else []
    )


def _runs_by_day(since: datetime) -> dict[date, int]:
    """One indexed count for each day: grouping by local date would convert the time of every row."""
    counts, day = {}, timezone.localdate(since)
    while day <= timezone.localdate():
        start, end = (
            timezone.make_aware(datetime.combine(d, time())) for d in (day, day + timedelta(days=1))
        )
        counts[day] = Run.objects.filter(occurred_at__gte=start, occurred_at__lt=end).count()
        day += timedelta(days=1)
    return counts
