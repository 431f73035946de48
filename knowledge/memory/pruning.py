"""Keeps raw events and bookkeeping from growing for ever."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from knowledge.models import AnnouncedCall, Event, ModelCall
from knowledge.options import current

BATCH = 500
TOOL_OUTPUT = Q(event_type__in=[Event.Type.TOOL_CALL, Event.Type.TOOL_RESULT])


def prune() -> None:
    now, retention = timezone.now(), current().retention
    AnnouncedCall.objects.filter(created_at__lt=now - timedelta(days=1)).delete()
    ModelCall.objects.filter(started_at__lt=now - timedelta(days=90)).delete()
    for kind, days in ((TOOL_OUTPUT, retention.tool_output_days), (~TOOL_OUTPUT, retention.message_days)):
        if days:
            # By when it was recorded, so that an old conversation is not pruned as soon as it is imported.
            old = Event.objects.filter(kind, created_at__lt=now - timedelta(days=days))
            _delete(old.filter(citations=None, awaits_extraction=False))


def _delete(events: QuerySet[Event]) -> None:
    last = 0
    while batch := list(events.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True)[:BATCH]):
        with transaction.atomic():
            events.filter(pk__in=batch).delete()
        last = batch[-1]
