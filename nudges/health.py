"""What `doctor` and the home page say about nudges. It reads what the last checks stored."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Count, F, Q
from django.db.models.functions import TruncDate
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from config.admin.home import Decision, Overview
from config.health.findings import Finding, Level
from config.hooks.delivery import local_server
from nudges.environment import NUMBERS, is_malformed
from nudges.models import Attempt, Channel, Timer, ToolServer
from nudges.reasons import Reason

STALLED_AFTER = timedelta(minutes=10)


def check_nudges() -> Iterator[Finding]:
    faults = [*_variables(), *_backends(), *_channels(), *_tool_servers(), *_stalled()]
    yield from faults
    if not faults and (count := Timer.objects.filter(nudge__enabled=True, nudge__repeat="").count()):
        yield Finding(_("Nudges"), Level.OK, _("Switched on: %(count)d.") % {"count": count})


def _variables() -> Iterator[Finding]:
    for name, number in NUMBERS.items():
        if is_malformed(name):
            detail = _("It is not a number from %(least)d to %(most)d, so %(default)d is used.")
            yield Finding(name, Level.WARNING, detail % number._asdict(), _("Correct it and restart."))


def _backends() -> Iterator[Finding]:
    for timer in Timer.objects.failing_by_backend():
        if timer.reason == Reason.NOT_CONFIGURED:
            cure = _("Set the variable in the data folder's .env and restart, or delete the nudge.")
        else:
            cure = _("Check that it runs, and its address and token. Familiar keeps trying.")
        name = _("Chat backend “%(name)s”") % {"name": timer.nudge.backend}
        yield Finding(name, Level.WARNING, str(timer), cure)


def _channels() -> Iterator[Finding]:
    for channel in Channel.objects.failing():
        name = _("Push channel “%(name)s”") % {"name": channel}
        cure = _("Check its address, then send a test from “Devices and channels”.")
        yield Finding(name, Level.WARNING, channel.trouble, cure)


def _tool_servers() -> Iterator[Finding]:
    for server in ToolServer.objects.exclude(last_error=""):
        name = _("Tool server “%(name)s”") % {"name": server}
        cure = _("Check that it runs, then choose “Check again” on the Companion page.")
        yield Finding(name, Level.WARNING, server.last_error, cure)


def _stalled() -> Iterator[Finding]:
    """A check that is under way is held, so an old one that is not was never picked up."""
    overdue = Timer.objects.filter(run_at__lt=timezone.now() - STALLED_AFTER, holder="", nudge__enabled=True)
    if local_server(str(settings.DATA_DIR)) and overdue.exists():
        detail = _("Nudges have not been checked for over ten minutes.")
        yield Finding(_("Nudges"), Level.FAULT, detail, _("Restart Familiar, and read its log."))


SHOWN = 4


def describe_nudges(since: datetime) -> Overview:
    timers = Timer.objects.filter(Q(nudge__repeat="") | Q(nudge__remind_at__isnull=False))
    soonest_first = ("-nudge__enabled", F("due_at").asc(nulls_last=True), "pk")
    shown = list(timers.select_related("nudge").order_by(*soonest_first)[:SHOWN])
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
