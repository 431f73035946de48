"""The person's time zone, which static/familiar/zone.js puts in a cookie."""

from datetime import tzinfo

from django.http import HttpRequest
from django.utils import timezone

from config.process.zones import zone_named

COOKIE = "familiar_zone"


def zone_of(request: HttpRequest) -> tzinfo:
    return zone_named(request.COOKIES.get(COOKIE, "")) or timezone.get_current_timezone()
