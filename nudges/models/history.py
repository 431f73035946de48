from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from nudges.models.backend import Backend
from nudges.models.channel import Channel
from nudges.models.nudge import Nudge
from nudges.models.timer import Claimable
from nudges.reasons import Reason, explain
from nudges.rules.choices import LONGEST_ID


class Attempt(models.Model):
    """One try at sending a nudge. It is written before the send, so that a crash leaves a trace."""

    class Outcome(models.TextChoices):
        REQUESTED = "requested", _("About to be sent")
        SENDING = "sending", _("Waiting for the reply")
        UNSURE = "unsure", _("Interrupted; checking the conversation")
        REPLIED = "replied", _("Replied")
        NO_REPLY = "no_reply", _("The assistant had nothing to say")
        FAILED = "failed", _("Sent, but the reply failed")
        NOT_SENT = "not_sent", _("Not sent")

    UNDER_WAY = (Outcome.SENDING, Outcome.UNSURE)
    OPEN = (Outcome.REQUESTED, *UNDER_WAY)
    # "Send now" must not go out hours later, because that is when a server next ran.
    REQUEST_LIFETIME = timedelta(minutes=2)

    nudge = models.ForeignKey(Nudge, models.CASCADE, related_name="attempts", verbose_name=_("nudge"))
    backend = models.ForeignKey(Backend, models.SET_NULL, null=True, related_name="+", db_index=False)
    conversation = models.CharField(_("conversation"), max_length=LONGEST_ID, blank=True)
    manual = models.BooleanField(_("sent by hand"), default=False)
    message = models.TextField(_("message"), blank=True)
    holds_memory = models.BooleanField(default=False, help_text="Whether a memory placeholder was filled.")
    reply = models.TextField(_("reply"), blank=True)
    outcome = models.CharField(_("outcome"), max_length=20, choices=Outcome)
    reason = models.CharField(max_length=30, choices=Reason, blank=True)
    detail = models.TextField(blank=True)
    arrived = models.BooleanField(default=False, help_text="Whether it counts as a nudge that was sent.")
    follows = models.DateTimeField(null=True, help_text="The backend's time for the user message before it.")
    due_at = models.DateTimeField(_("due"), null=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True)

    class Meta:
        verbose_name = _("nudge attempt")
        verbose_name_plural = _("nudge history")
        ordering = ("-id",)
        indexes = (
            models.Index(fields=["backend", "conversation", "started_at"]),
            models.Index(fields=["outcome", "nudge"]),
        )
        constraints = (
            models.UniqueConstraint(
                fields=["backend", "conversation"],
                condition=models.Q(outcome__in=["sending", "unsure"]),
                name="one_nudge_at_a_time_per_conversation",
            ),
        )

    def __str__(self) -> str:
        return f"{self.nudge}, {timezone.localtime(self.started_at):%Y-%m-%d %H:%M}"

    @property
    def explanation(self) -> str:
        return explain(self.reason, self.detail)


class Delivery(Claimable):
    """The push of one reply to one channel."""

    class State(models.TextChoices):
        PENDING = "pending", _("Pending")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Failed")

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="deliveries")
    channel = models.ForeignKey(Channel, models.SET_NULL, null=True, related_name="+")
    channel_name = models.CharField(_("device or channel"), max_length=100)
    state = models.CharField(_("state"), max_length=20, choices=State, default=State.PENDING)
    tries = models.PositiveIntegerField(_("tries"), default=0)
    detail = models.TextField(_("last error"), blank=True)
    finished_at = models.DateTimeField(_("finished"), null=True)

    class Meta:
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")
        ordering = ("id",)

    def __str__(self) -> str:
        return self.channel_name
