"""Asking for a consolidation in the background."""

from config.options.file import current
from config.options.knowledge import Trigger
from config.process.jobs import enqueue
from knowledge.models import Capture, Event

JOB = "knowledge.consolidation.jobs.consolidate_in_background"


def request_consolidation(trigger: Trigger) -> None:
    if trigger in current().consolidation.triggers and (
        Capture.objects.filter(consolidated_at=None).exists()
        or Event.objects.filter(awaits_extraction=True).exists()
    ):
        enqueue(JOB, trigger)


def check_threshold(capture: Capture) -> None:
    """Ask on reaching the threshold, and beyond it now and then rather than for every capture."""
    options = current().consolidation
    if options.threshold and "threshold" in options.triggers:
        waiting = Capture.objects.filter(consolidated_at=None)[: options.threshold + 1].count()
        if waiting == options.threshold or (
            waiting > options.threshold and capture.pk % options.threshold == 0
        ):
            enqueue(JOB, "threshold")
