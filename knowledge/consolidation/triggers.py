"""Asking for a consolidation in the background."""

from django.utils import timezone

from config.server.jobs import enqueue
from knowledge.models import Capture, Event, Session
from knowledge.options import Trigger, current

JOB = "knowledge.consolidation.jobs.consolidate_in_background"
THRESHOLD_JOB = "knowledge.consolidation.jobs.consolidate_at_threshold"


def request_consolidation(trigger: Trigger) -> None:
    if trigger in current().consolidation.triggers and (
        Capture.objects.filter(consolidated_at=None).exists()
        or Event.objects.filter(awaits_extraction=True).exists()
    ):
        enqueue(JOB, trigger)


def request_reading(session_id: str, trigger: Trigger) -> None:
    """A conversation has ended or is being compacted, so what is new in it need not wait for a silence."""
    if trigger not in current().consolidation.triggers:
        return
    if Session.objects.filter(uid=session_id).exclude(due_at=None).update(due_at=timezone.now()):
        enqueue(JOB, trigger)
    else:
        request_consolidation(trigger)


def check_threshold(capture: Capture) -> None:
    """Ask on reaching the threshold, and beyond it now and then rather than for every capture."""
    if threshold := _threshold():
        waiting = _count_waiting(up_to=threshold + 1)
        if waiting == threshold or (waiting > threshold and capture.pk % threshold == 0):
            enqueue(THRESHOLD_JOB)


def is_threshold_reached() -> bool:
    threshold = _threshold()
    return bool(threshold) and _count_waiting(up_to=threshold) == threshold


def _threshold() -> int:
    options = current().consolidation
    return options.threshold if "threshold" in options.triggers else 0


def _count_waiting(up_to: int) -> int:
    return Capture.objects.filter(consolidated_at=None)[:up_to].count()
