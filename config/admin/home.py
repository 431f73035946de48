"""The home page, and what each app adds to it."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from config.extending import additions
from config.health import findings
from config.health.findings import Level
from config.privacy.pause import is_paused
from config.server.discovery import command_name


@dataclass(frozen=True)
class Decision:
    """Something that waits for the person, such as "3 rules to approve"."""

    text: str
    url: str


@dataclass(frozen=True)
class Overview:
    title: str
    template: str  # the panel's body, rendered with `context`
    context: dict[str, Any]
    empty: bool  # the app has stored nothing yet
    decisions: list[Decision] = field(default_factory=list)
    activity: dict[str, dict[date, int]] = field(default_factory=dict)  # label -> count by day


DAYS = 30


@dataclass(frozen=True)
class Bar:
    day: date
    count: int
    percent: int


@dataclass(frozen=True)
class Series:
    label: str
    total: int
    bars: list[Bar]


def home_context(request: HttpRequest) -> dict[str, Any]:
    today = timezone.localdate()
    days = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    since = timezone.make_aware(datetime.combine(days[0], time.min))
    panels = [describe(since) for describe in additions().panels]
    found = findings.collect()
    activity = [_series(label, counts, days) for panel in panels for label, counts in panel.activity.items()]
    return {
        "title": _("Home"),
        "panels": [
            {"title": panel.title, "body": render_to_string(panel.template, panel.context, request)}
            for panel in panels
        ],
        "empty": all(panel.empty for panel in panels),
        "decisions": [decision for panel in panels for decision in panel.decisions],
        "activity": [series for series in activity if series.total],
        "days": days,
        "problems": [one for level in (Level.FAULT, Level.WARNING) for one in found if one.level is level],
        "offers": [one for one in found if one.level is Level.OFFER],
        "passed": [one for one in found if one.level is Level.OK],
        "paused": is_paused(settings.DATA_DIR),
        "program": command_name(),
    }


def _series(label: str, counts: dict[date, int], days: list[date]) -> Series:
    """Each series has its own scale: a day has hundreds of commands, and a handful of facts."""
    shown = {day: counts.get(day, 0) for day in days}
    most = max(*shown.values(), 1)
    return Series(
        label, sum(shown.values()), [Bar(day, n, round(100 * n / most)) for day, n in shown.items()]
    )
