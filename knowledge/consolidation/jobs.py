"""Consolidation as django-q2 jobs."""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from config.server.jobs import enqueue
from knowledge.consolidation.run import BusyError, OutOfTimeError, consolidate
from knowledge.consolidation.triggers import JOB, is_threshold_reached
from knowledge.language.meaning import ProviderError
from knowledge.language.reader import has_calls_to_spare, has_model, provider_for
from knowledge.models import Capture, Event, Fact, Session
from knowledge.options import current

WAIT_SECONDS = 5
# Well within django-q2's time limit, even when a slow model call begins at the end.
WORK_SECONDS = 240


def consolidate_in_background(trigger: str) -> None:
    try:
        with suppress(BusyError):
            consolidate(trigger=trigger, wait_seconds=WAIT_SECONDS, work_seconds=WORK_SECONDS)
    except OutOfTimeError:
        enqueue(JOB, trigger)


def consolidate_at_threshold() -> None:
    """Counts again: another run may have taken what waited, and the few since are not worth a model call."""
    if is_threshold_reached():
        consolidate_in_background("threshold")


def consolidate_overdue() -> None:
    """Catches up on what no trigger took, and on what the model missed."""
    if trigger := _overdue_trigger():
        consolidate_in_background(trigger)


def queue_overdue() -> None:
    """A loop, since a schedule would wake the cluster every minute to find nothing."""
    if _overdue_trigger():
        enqueue("knowledge.consolidation.jobs.consolidate_overdue")


def _overdue_trigger() -> str:
    if is_threshold_reached():
        return "threshold"
    if minutes := current().consolidation.max_wait_minutes:
        now = timezone.now()
        due = now - timedelta(minutes=minutes)
        oldest = (
            Capture.objects.filter(consolidated_at=None).order_by("pk").first(),
            Event.objects.filter(awaits_extraction=True).order_by("pk").first(),
        )
        missed = Session.objects.filter(due_at__lte=now).exists() or _may_revisit()
        # A row from the future was stamped by a clock that ran fast, and is due at once.
        if missed or any(row and not due <= row.created_at <= now for row in oldest):
            return "schedule"
    return ""


def _may_revisit() -> bool:
    """Whether facts that the rules filed in a model's absence could be put to it now."""
    waiting = Fact.objects.filter(awaits_model=True).order_by("pk").first()
    if waiting is None or not has_calls_to_spare():
        return False
    with suppress(ProviderError):
        return not has_model(waiting.client) or bool(provider_for(waiting.client))
    return False
