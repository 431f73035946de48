"""The conversations that Familiar keeps for a `chat` backend, and the phones that may open them."""

from uuid import uuid4

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from nudges.conversation import declines
from nudges.models.nudge import Backend, Nudge

SESSION_PREFIX = "chat-"


def new_id() -> str:
    return uuid4().hex


class ChatConversation(models.Model):
    id = models.CharField(primary_key=True, max_length=32, editable=False)
    backend = models.ForeignKey(Backend, models.PROTECT, related_name="chats")
    title = models.TextField(blank=True)
    ended = models.BooleanField(default=False, db_index=True, help_text="Memory was told that it went quiet.")
    unread = models.BooleanField(default=False, help_text="The companion wrote first, and was not read yet.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")
        ordering = ("-updated_at",)

    def __str__(self) -> str:
        return self.title or str(_("New conversation"))

    def get_absolute_url(self) -> str:
        return f"/chat/{self.pk}"


class Turn(models.Model):
    """A message from the person or a nudge, and the model's reply. It is stored before the model is asked."""

    class Origin(models.TextChoices):
        PERSON = "person"
        NUDGE = "nudge"
        REMINDER = "reminder"

    class State(models.TextChoices):
        WRITING = "writing"
        WAITING = "waiting"  # for the person to allow or refuse a tool call
        DONE = "done"
        CUT = "cut"  # by the model's limit or its filter
        STOPPED = "stopped"
        FAILED = "failed"
        POSTPONED = "postponed"  # a nudge that failed after a call with an effect; its next try continues it

    conversation = models.ForeignKey(ChatConversation, models.CASCADE, related_name="turns")
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.PERSON)
    nudge = models.ForeignKey(Nudge, models.SET_NULL, null=True, related_name="turns")
    key = models.CharField(max_length=32, help_text="Tells a message that is sent twice from a new one.")
    message = models.TextField()
    recalled = models.TextField(blank=True, help_text="What the message called to mind.")
    reply = models.TextField(blank=True)
    kept_reply = models.TextField(blank=True, help_text="The whole reply that a retry is to replace.")
    error = models.TextField(blank=True)
    left_out = models.BooleanField(
        default=False, help_text="The endpoint refused it, so it is not sent again."
    )
    state = models.CharField(max_length=10, choices=State)
    holder = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)
    asked_at = models.DateTimeField(default=timezone.now)
    replied_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(fields=["conversation", "key"], name="each_message_once"),
            models.UniqueConstraint(
                fields=["conversation"], condition=models.Q(state="writing"), name="one_reply_at_a_time"
            ),
        )

    def __str__(self) -> str:
        return self.message[:80]

    @property
    def is_nudge(self) -> bool:
        """Say whether a timer began this turn. A reminder is a nudge too."""
        return self.origin != self.Origin.PERSON

    @property
    def is_shown(self) -> bool:
        """A nudge leaves no trace, for the person or the model, unless it made the assistant speak."""
        return not self.is_nudge or (self.state == self.State.DONE and not declines(self.reply))

    def while_held(self) -> models.QuerySet["Turn"]:
        """Return this turn's row, for as long as its writer has not been stopped or replaced."""
        return Turn.objects.filter(pk=self.pk, holder=self.holder, state=self.State.WRITING)


class Phone(models.Model):
    """A browser that may only chat. `digest` is its link's until it joins, and then its cookie's."""

    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    joined = models.BooleanField(default=False)

    KEPT_WHOLE = ("digest",)  # by erasing

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name
