"""The nudges' part of the home page."""

from datetime import datetime

from django.db.models import Count, F
from django.db.models.functions import TruncDate
from django.urls import reverse
from django.utils.translation import gettext as _

from config.admin.home import Decision, Overview
from nudges.models import Attempt, Channel, Timer

SHOWN = 4


def describe_nudges(since: datetime) -> Overview:
    timers = Timer.objects.select_related("nudge").order_by(
        "-nudge__enabled", F("due_at").asc(nulls_last=True), "pk"
    )
    shown = list(timers[:SHOWN])
    sent = Attempt.objects.filter(arrived=True, started_at__gte=since)
    by_day = sent.annotate(day=TruncDate("started_at")).order_by().values_list("day").annotate(Count("pk"))
    return Overview(
        title=_("Nudges"),
        template="nudges/panel.html",
        context={"timers": shown, "last": Attempt.objects.filter(outcome=Attempt.Outcome.REPLIED).first()},
        empty=not shown,
        decisions=_failing(),
        activity={_("Nudges"): dict(by_day)} if shown else {},
    )


def _failing() -> list[Decision]:
    backends = [
        Decision(
            _("The chat backend “%(name)s” is failing") % {"name": timer.nudge.backend},
            reverse("admin:nudges_nudge_change", args=[timer.pk]),
        )
        for timer in Timer.objects.failing_by_backend()
    ]
    return backends + [
        Decision(
            _("Pushes to “%(name)s” are failing") % {"name": channel},
            reverse("admin:nudges_channel_change", args=[channel.pk]),
        )
        for channel in Channel.objects.failing()
    ]
