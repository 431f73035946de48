"""What was sent, and the channels that its replies were pushed to."""

from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from nudges.conversation import LONGEST_ID
from nudges.models.chat import Phone
from nudges.models.nudge import Backend, Claimable, Nudge
from nudges.reasons import Reason, explain


class Channels(models.Manager["Channel"]):
    def failing(self) -> models.QuerySet["Channel"]:
        return self.filter(~models.Q(last_error="") | models.Q(paused_until__gt=timezone.now()), enabled=True)


class Channel(models.Model):
    """Somewhere that replies are pushed to."""

    class Kind(models.TextChoices):
        APPRISE = "apprise", _("Apprise URL (ntfy, Bark, Telegram and others)")
        ENDPOINT = "endpoint", _("Push endpoint")
        WEB_PUSH = "web-push", _("Phone or browser")

    name = models.CharField(_("name"), max_length=100)
    kind = models.CharField(_("kind"), max_length=20, choices=Kind, default=Kind.APPRISE)
    enabled = models.BooleanField(_("switched on"), default=True)
    address = models.CharField(
        _("address"),
        max_length=2000,
        blank=True,
        help_text=_("Such as ntfys://ntfy.sh/TOPIC or barks://api.day.app/KEY. It is never shown again."),
    )
    keys = models.JSONField(default=dict, blank=True, help_text="A Web Push subscription's p256dh and auth.")
    from_environment = models.BooleanField(_("set by PUSH_ENDPOINT"), default=False, editable=False)
    phone = models.ForeignKey(Phone, models.CASCADE, null=True, editable=False, related_name="channels")
    paused_until = models.DateTimeField(_("rate-limited until"), null=True, editable=False)
    last_error = models.TextField(_("last error"), blank=True, editable=False)
    created_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)

    objects = Channels()

    KEPT_WHOLE = ("address", "keys")  # by erasing

    class Meta:
        verbose_name = _("device or channel")
        verbose_name_plural = _("devices and channels")
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(
                fields=["from_environment"],
                condition=models.Q(from_environment=True),
                name="one_channel_from_environment",
            ),
        )

    def __str__(self) -> str:
        return self.name

    @property
    def paused(self) -> bool:
        return self.paused_until is not None and self.paused_until > timezone.now()

    @property
    def trouble(self) -> str:
        error = self.last_error and gettext(self.last_error)
        if not self.paused:
            return error
        until = f"{timezone.localtime(self.paused_until):%Y-%m-%d %H:%M %Z}"
        pause = gettext("Paused until %(time)s, as the service asked.") % {"time": until}
        return f"{pause} {error}".strip()


class VapidKey(models.Model):
    """The one key that signs Web Push messages.

    Subscriptions work only with the key they were made for, so it lives beside them in the
    database: backups hold it, and all servers share it.
    """

    private_pem = models.TextField()
    signatures = models.JSONField(default=dict, help_text="The one in use for each push service.")

    KEPT_WHOLE = ("private_pem", "signatures")  # by erasing

    def __str__(self) -> str:
        return "VAPID key"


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
    holds_memory = models.BooleanField(default=False, help_text="Its message or reply may quote memory.")
    topics = models.JSONField(default=list, help_text="The keys of the topics in its message.")
    reply = models.TextField(_("reply"), blank=True)
    outcome = models.CharField(_("outcome"), max_length=20, choices=Outcome)
    reason = models.CharField(max_length=30, choices=Reason, blank=True)
    detail = models.TextField(blank=True)
    arrived = models.BooleanField(default=False, help_text="Whether it counts as a nudge that was sent.")
    follows = models.DateTimeField(null=True, help_text="The backend's time for the user message before it.")
    due_at = models.DateTimeField(_("due"), null=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True)

    KEPT_WHOLE = ("topics",)  # by erasing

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
