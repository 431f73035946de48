from django.db import models
from django.utils import timezone

from nudges.models.nudge import Nudge
from nudges.reasons import FAULTS, Reason, explain


class Claimable(models.Model):
    """Work that falls due at `run_at`, for one worker at a time. See `nudges.services.claims`."""

    run_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    holder = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Timers(models.Manager["Timer"]):
    def failing_by_backend(self) -> list["Timer"]:
        """One failing timer for each backend that has any."""
        failing = self.filter(reason__in=FAULTS, nudge__enabled=True).select_related("nudge__backend")
        return list({timer.nudge.backend_id: timer for timer in failing}.values())


class Timer(Claimable):
    """What the last check of a nudge found. Apart from Nudge, so that saving a form cannot overwrite it."""

    nudge = models.OneToOneField(Nudge, models.CASCADE, primary_key=True, related_name="timer")
    due_at = models.DateTimeField(null=True)
    reason = models.CharField(max_length=30, choices=Reason, default=Reason.UNCHECKED)
    detail = models.TextField(blank=True)
    conversation = models.TextField(blank=True)
    unanswered = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    checked_at = models.DateTimeField(null=True)

    objects = Timers()

    def __str__(self) -> str:
        return explain(self.reason, self.detail)

    @property
    def failing(self) -> bool:
        return self.reason in FAULTS
