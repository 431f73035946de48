"""What conversations were given, and what the person thought of it."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knowledge.limits import ID_LENGTH, PATH_LENGTH
from knowledge.models.conversation import Session


class Handover(models.Model):
    """What one hook told a conversation.

    Facts and messages are named by id, so that erasing one leaves no copy here. Lessons are stored as text.
    """

    class Moment(models.TextChoices):
        START = "start", _("As it began")
        SUBAGENT = "subagent", _("As a subagent began")
        PROMPT = "prompt", _("For a prompt")
        FILE = "file", _("As a file was opened")

    session = models.ForeignKey(Session, models.CASCADE, related_name="handovers")
    agent_id = models.CharField(max_length=ID_LENGTH, blank=True)  # a subagent has a context of its own
    moment = models.CharField(max_length=16, choices=Moment, default=Moment.PROMPT)
    path = models.CharField(max_length=PATH_LENGTH, blank=True)  # of the file that was opened
    given_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)  # by the server's clock, as a fact's is
    size = models.PositiveIntegerField(default=0)  # in bytes
    records = models.JSONField(default=list)  # each a kind and an id
    lessons = models.TextField(blank=True)  # in words, one on each line, since another app holds them
    # False once a compaction has taken it out of the model's context.
    held = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"{self.session_id} {self.given_at:%Y-%m-%d %H:%M}"


class Unwanted(models.Model):
    """A record that the person called not useful. It can still be searched for, but is not given unasked."""

    kind = models.CharField(max_length=16)
    record_id = models.CharField(max_length=ID_LENGTH)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["record_id", "kind"], name="unwanted_once"),)

    def __str__(self) -> str:
        return f"{self.kind} {self.record_id}"
