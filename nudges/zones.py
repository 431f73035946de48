"""Time zones by name."""

import os
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


def _named(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def validate_zone(name: str) -> None:
    if _named(name) is None:
        raise ValidationError(_("Enter a time zone such as Europe/Lisbon or Asia/Shanghai."))


def server_zone() -> tzinfo:
    """The machine's own zone. Django has set this process to UTC, so the clock cannot say."""
    name = settings.ENV.ENVIRON.get("TZ", "").removeprefix(":") or "/etc/localtime"
    if os.path.isabs(name):
        name = os.path.realpath(name).rpartition("zoneinfo")[2].partition("/")[2]
    return _named(name) or UTC
