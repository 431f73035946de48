from datetime import datetime, timedelta
from typing import Self

from django.apps import apps
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import NO_PROJECT, Grant, Scope
from knowledge.limits import ID_LENGTH, NAME_LENGTH
from knowledge.models.base import Identified, InProject, within
from knowledge.text import shorten

# A conversation that has been silent for this long is taken to be over.
SILENCE = timedelta(minutes=20)
# After a failure a conversation waits half as long as it has been silent, within these bounds.
SHORTEST_WAIT, LONGEST_WAIT = timedelta(minutes=30), timedelta(days=1)


class SessionQuerySet(models.QuerySet["Session"]):
    def visible_to(self, grant: Grant) -> Self:
        """Conversations have no domain. One that has no project is hidden from a grant that has some."""
        if not grant.allows(Scope.EVENTS):
            return self.none()
        return self.filter(project__in=grant.projects) if grant.projects else self.all()


class Session(Identified, InProject):
    """One conversation. Its `uid` is the client's own id for it."""

    client = models.CharField(_("assistant"), max_length=NAME_LENGTH, blank=True)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    last_activity_at = models.DateTimeField(_("last active"), default=timezone.now, db_index=True)
    # Counted here rather than from the events, so that pruning never lets a number be used twice.
    last_sequence = models.PositiveIntegerField(default=0, editable=False)
    ended_at = models.DateTimeField(_("ended"), null=True, blank=True, editable=False)
    branch = models.CharField(_("branch"), max_length=NAME_LENGTH, blank=True)
    # From its start until a briefing has reached it.
    awaits_briefing = models.BooleanField(default=False, editable=False)
    # A script's run, such as `claude -p`. It can be searched, but gives no facts and no handoff.
    is_scripted = models.BooleanField(default=False, editable=False)
    # Empty unless the local owner's hooks named it.
    transcript_path = models.TextField(blank=True, editable=False)
    # How a token that wrote to it was limited: see `note_writer`. What is learned from it stays within that.
    limits = models.JSONField(default=dict, blank=True, editable=False)
    # Paths and commits' subjects, one on each line, the latest first. Kept here because tool output is
    # pruned.
    files = models.TextField(blank=True, default="", db_default="", editable=False)
    commits = models.TextField(blank=True, editable=False)
    # A model's handoff, from reading up to the event numbered `summarised_through`.
    summary = models.TextField(_("summary"), blank=True, default="", db_default="")
    summarised_through = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    # When it is next to be read, and why the model could not read it the last time.
    due_at = models.DateTimeField(null=True, blank=True, editable=False)
    waits_because = models.TextField(blank=True, editable=False)

    objects = SessionQuerySet.as_manager()

    class Meta:
        verbose_name = _("conversation")
        verbose_name_plural = _("conversations")
        indexes = (
            models.Index(fields=["project", "last_activity_at"], name="session_by_project"),
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="session_due"),
        )

    def __str__(self) -> str:
        return self.uid

    def note_writer(self, grant: Grant) -> None:
        """Of its projects, only whether they include this one is kept, which no merge or export can undo."""
        if grant.is_limited:
            self.limits = {"domains": list(grant.domains)}
        if grant.projects:
            self.limits["in_its_projects"] = grant.reaches(self.project_id)

    @property
    def writers_grant(self) -> Grant:
        """What learning from it may see and change."""
        projects: tuple[int, ...] = ()
        if "in_its_projects" in self.limits:
            projects = ((self.limits["in_its_projects"] and self.project_id) or NO_PROJECT,)
        return Grant("reader", frozenset(Scope), tuple(self.limits.get("domains", ())), projects)

    @property
    def may_teach(self) -> bool:
        """Whether facts and a handoff may be drawn from it."""
        return not self.is_scripted and self.writers_grant.reaches(self.project_id)

    def is_running(self, now: datetime) -> bool:
        return self.ended_at is None and now - self.last_activity_at < SILENCE

    def postpone(self, reason: str, *, had_its_turn: bool) -> None:
        """One that had its turn goes behind the others, so that one which always fails holds none up."""
        now = timezone.now()
        wait = min(max(SHORTEST_WAIT, (now - self.last_activity_at) / 2), LONGEST_WAIT)
        wait += SHORTEST_WAIT if had_its_turn else timedelta()
        Session.objects.filter(pk=self.pk).update(due_at=now + wait, waits_because=reason)


class EventQuerySet(models.QuerySet["Event"]):
    def visible_to(self, grant: Grant) -> Self:
        """Less those of other projects, and those that a hidden fact came from."""
        if not grant.allows(Scope.EVENTS):
            return self.none()
        if not grant.is_limited:
            return self.all()
        citations = apps.get_model("knowledge", "Citation").objects.filter(event=models.OuterRef("pk"))
        events = self.filter(~models.Exists(citations.exclude(within(grant, "capture__"))))
        return events.filter(session__project__in=grant.projects) if grant.projects else events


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

    SPOKEN = models.Q(role__in=[Role.USER, Role.ASSISTANT], event_type=Type.MESSAGE, content__gt="")
    # What the person typed, and not an answer that they picked among the assistant's.
    TYPED = models.Q(role=Role.USER, event_type=Type.MESSAGE, content__gt="") & ~models.Q(
        metadata__has_key="picked"
    )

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
    # The person's words, until the rules have looked at them.
    awaits_extraction = models.BooleanField(default=False, editable=False)

    objects = EventQuerySet.as_manager()

    class Meta:
        verbose_name = _("message")
        verbose_name_plural = _("messages")
        constraints = (models.UniqueConstraint(fields=["session", "sequence"], name="event_sequence"),)
        indexes = (
            models.Index(fields=["id"], condition=models.Q(awaits_extraction=True), name="event_unread"),
        )

    def __str__(self) -> str:
        return shorten(self.content or self.content_ref, 80)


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
