"""Time zones by name, and the person's own."""

import warnings
from datetime import UTC, tzinfo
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
