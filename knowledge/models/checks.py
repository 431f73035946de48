"""How the checks of instructions are found, and what they have met."""

from django.db import models
from django.utils import timezone

from knowledge.limits import ID_LENGTH, PATH_LENGTH
from knowledge.models.conversation import Session
from knowledge.models.facts import Fact


class CheckKey(models.Model):
    """A program or a folder that a check is about, so that an action is compared with few checks."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    key = models.CharField(max_length=PATH_LENGTH, db_index=True)

    def __str__(self) -> str:
        return self.key


class Breach(models.Model):
    """A conversation, or one of its subagents, was about to break an instruction."""

    class Outcome(models.TextChoices):
        REMINDED = "reminded"
        STOPPED = "stopped"
        OVERRIDDEN = "overridden"  # it asked again after being stopped

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="breaches", db_index=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    agent_id = models.CharField(max_length=ID_LENGTH, blank=True)
    outcome = models.CharField(max_length=16, choices=Outcome)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "breaches"
        constraints = (
            models.UniqueConstraint(fields=["fact", "session", "agent_id", "outcome"], name="breach_once"),
        )

    def __str__(self) -> str:
        return f"{self.fact_id} {self.outcome}"
