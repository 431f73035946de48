"""The person's time zone, which static/familiar/zone.js puts in a cookie."""

from datetime import tzinfo
from zoneinfo import ZoneInfo

from django.http import HttpRequest
from django.utils import timezone

COOKIE = "familiar_zone"


def zone_of(request: HttpRequest) -> tzinfo:
    try:
        return ZoneInfo(request.COOKIES[COOKIE])
    except (KeyError, ValueError, OSError):
        return timezone.get_current_timezone()
