"""Time zones by name, and this machine's own."""

import os
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from django.conf import settings


def zone_named(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def server_zone() -> tzinfo:
    """Django has set this process to UTC, so the clock cannot say."""
    name = settings.ENV.ENVIRON.get("TZ", "").removeprefix(":") or "/etc/localtime"
    if not os.path.isabs(name):
        return zone_named(name) or UTC
    _, is_linked, rest = os.path.realpath(name).rpartition("zoneinfo")
    if is_linked and (zone := zone_named(rest.partition("/")[2])):
        return zone
    try:
        with open(name, "rb") as copy:  # as a container has it, with no name
            return ZoneInfo.from_file(copy, key="local time")
    except (OSError, ValueError):
        return UTC
