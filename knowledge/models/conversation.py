from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knowledge.limits import ID_LENGTH, NAME_LENGTH, PROJECT_LENGTH
from knowledge.models.base import Identified
from knowledge.text import shorten


class Repository(models.Model):
    """A project's folder, and the label under which its rows are stored. See `knowledge.projects`."""

    path = models.CharField(_("folder"), max_length=PROJECT_LENGTH, unique=True)
    name = models.CharField(_("name"), max_length=PROJECT_LENGTH, unique=True)

    class Meta:
        verbose_name = _("project")
        verbose_name_plural = _("projects")

    def __str__(self) -> str:
        return self.name


class Session(Identified):
    """One conversation. Its `uid` is the client's own id for it."""

    client = models.CharField(_("assistant"), max_length=NAME_LENGTH, blank=True)
    project = models.CharField(_("project"), max_length=PROJECT_LENGTH, blank=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    last_activity_at = models.DateTimeField(_("last active"), default=timezone.now, db_index=True)
    # Counted here rather than from the events, so that pruning never lets a number be used twice.
    last_sequence = models.PositiveIntegerField(default=0, editable=False)
    # One path on each line. Kept here because tool output is pruned.
    files = models.TextField(blank=True, default="", db_default="", editable=False)
    # A model's account of the conversation up to the event numbered `summarised_through`.
    summary = models.TextField(_("summary"), blank=True, default="", db_default="")
    summarised_through = models.PositiveIntegerField(default=0, db_default=0, editable=False)

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")
        indexes = (models.Index(fields=["project", "last_activity_at"], name="session_by_project"),)

    def __str__(self) -> str:
        return self.uid


class Event(Identified):
    """A prompt, a reply or a tool's result."""

    class Role(models.TextChoices):
        USER = "user", _("You")
        ASSISTANT = "assistant", _("Assistant")
        SYSTEM = "system", _("System")
        TOOL = "tool", _("Tool")

    class Type(models.TextChoices):
        MESSAGE = "message", _("Message")
        TOOL_CALL = "tool_call", _("Tool call")
        TOOL_RESULT = "tool_result", _("Tool result")
        ARTIFACT = "artifact", _("Artifact")

    session = models.ForeignKey(
        Session, models.CASCADE, related_name="events", db_index=False, verbose_name=_("conversation")
    )
    sequence = models.PositiveIntegerField(_("position"))
    role = models.CharField(_("speaker"), max_length=16, choices=Role, default=Role.USER)
    event_type = models.CharField(_("kind"), max_length=16, choices=Type, default=Type.MESSAGE)
    content_type = models.CharField(_("format"), max_length=16, default="text")
    content = models.TextField(_("content"), null=True, blank=True)  # noqa: DJ001 - null on the wire too
    content_ref = models.TextField(_("link"), blank=True)
    metadata = models.JSONField(_("details"), default=dict, blank=True)
    occurred_at = models.DateTimeField(_("said"), default=timezone.now, db_index=True)
    created_at = models.DateTimeField(_("recorded"), default=timezone.now)
    awaits_extraction = models.BooleanField(default=False, editable=False)
    # The provider that has read it for facts, so that an import which was stopped can go on.
    # Nullable, since SQLite adds any other column by copying the table.
    extracted_by = models.CharField(max_length=16, null=True, editable=False)  # noqa: DJ001

    class Meta:
        verbose_name = _("message")
        verbose_name_plural = _("messages")
        constraints = (models.UniqueConstraint(fields=["session", "sequence"], name="event_sequence"),)
        indexes = (
            models.Index(fields=["id"], condition=models.Q(awaits_extraction=True), name="event_unread"),
        )

    def __str__(self) -> str:
        return shorten(self.content or self.content_ref, 80)


class Handover(models.Model):
    """A briefing or a recall that a conversation was given.

    It names its records and does not quote them, so that erasing one leaves no copy here.
    """

    session = models.ForeignKey(Session, models.CASCADE, related_name="handovers")
    is_briefing = models.BooleanField(default=False)
    given_at = models.DateTimeField(default=timezone.now)
    records = models.JSONField(default=list)  # each a kind and an id
    lessons = models.TextField(blank=True)  # in words, one on each line, since another app holds them
    # False once a compaction has taken it out of the model's context.
    held = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"{self.session_id} {self.given_at:%Y-%m-%d %H:%M}"


class AnnouncedCall(models.Model):
    """Claude Code's notice that a conversation is about to call one of our tools.

    The call itself arrives through the bridge, which does not know the conversation.
    """

    session = models.ForeignKey(Session, models.CASCADE, related_name="+")
    tool_use_id = models.CharField(max_length=ID_LENGTH, db_index=True)
    fingerprint = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.tool_use_id
