from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from nudges.conversation import LONGEST_ID

WAITER_SILENCE = timedelta(seconds=35)


class LiveConversation(models.Model):
    """An open Claude Code conversation of an opted-in project, as its hooks describe it."""

    session_id = models.CharField(max_length=LONGEST_ID, unique=True)
    project = models.CharField(max_length=1000)
    title = models.CharField(max_length=80, blank=True)
    busy = models.BooleanField(default=False)
    active_at = models.DateTimeField(default=timezone.now)
    person_at = models.DateTimeField(null=True)

    waiter_seen_at = models.DateTimeField(null=True)
    offer = models.TextField(blank=True, help_text="A nudge for the waiter to take.")
    offer_until = models.DateTimeField(null=True)

    nudged_at = models.DateTimeField(null=True)
    reply = models.TextField(blank=True)
    reply_error = models.TextField(blank=True)
    replied_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.title or str(_("New conversation"))

    @property
    def listening(self) -> bool:
        return self.waiter_seen_at is not None and timezone.now() - self.waiter_seen_at < WAITER_SILENCE
