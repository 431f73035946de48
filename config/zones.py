"""Time zones by name, and the person's own."""

import warnings
from datetime import UTC, date, datetime, time, tzinfo
from zoneinfo import ZoneInfo

import tzlocal
from django.conf import settings


def zone_named(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def machine_zone() -> tzinfo:
    """For the settings to call: once they are loaded, Django has set this process to UTC."""
    try:
        with warnings.catch_warnings(action="ignore"):  # a container often has no zone, and means UTC
            return tzlocal.get_localzone()
    except (KeyError, ValueError, OSError):
        return UTC


def server_zone() -> tzinfo:
    """`TZ`, from the environment or `.env`, or else the machine's."""
    return zone_named(settings.ENV.ENVIRON.get("TZ", "").removeprefix(":")) or settings.MACHINE_ZONE


def day_of(moment: datetime) -> date:
    """The person's day. A bare date is stored as midnight in UTC, and is that day in every zone."""
    in_utc = moment.astimezone(UTC)
    return (in_utc if in_utc.time() == time() else moment.astimezone(server_zone())).date()
