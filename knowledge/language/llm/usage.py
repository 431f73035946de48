"""How many model calls were made."""

from datetime import timedelta

from django.utils import timezone

from knowledge.models import ModelCall


def calls_today() -> int:
    """In the last 24 hours, which needs no time zone and allows no double burst at midnight."""
    return ModelCall.objects.filter(started_at__gt=timezone.now() - timedelta(days=1)).count()
