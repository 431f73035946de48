from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from cmdmemory.causes.kinds import Kind
from cmdmemory.lessons.advice import advise
from cmdmemory.models.projects import Conversation, Project
from cmdmemory.options import current
from config.database.prepared import Slot


class LessonQuerySet(models.QuerySet["Lesson"]):
    def learned(self, enough: Slot | None = None) -> "LessonQuerySet":
        """A row is kept from the first failure on, but is no lesson until the failure repeats."""
        failures = enough or current().commands.lesson_failures
        return self.filter(models.Q(failure_count__gte=failures) | models.Q(kind=Kind.MANUAL))

    def noteworthy(self, enough: Slot | None = None) -> "LessonQuerySet":
        return self.learned(enough).filter(muted=False).exclude(kind=Kind.CODE)


class Lesson(models.Model):
    """One command failing for one cause in one project. Without a project, the cause across projects."""

    class State(models.TextChoices):
        ACTIVE = "active", _("Active")
        RETIRED = "retired", _("Retired")
        MUTED = "muted", _("Muted")

    key = models.CharField(max_length=32, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, null=True, verbose_name=_("project"), db_index=False)
    command = models.TextField(_("command"))
    # Commands with one stem share a lesson; `spellings` are the ones that have failed.
    stem_key = models.CharField(max_length=32, db_index=True)
    spellings = models.JSONField(default=list)
    signature = models.CharField(max_length=200, blank=True, db_index=True)
    kind = models.CharField(max_length=20)
    subject = models.CharField(max_length=200, blank=True)
    failure_count = models.PositiveIntegerField(_("failures"), default=0)
    last_failed_at = models.DateTimeField(_("last failed"), default=timezone.now, db_index=True)
    own_advice = models.TextField(blank=True)
    fix = models.TextField(_("fix"), blank=True)
    fix_is_step = models.BooleanField(default=False)
    fix_is_own = models.BooleanField(default=False)
    retired = models.BooleanField(default=False)
    muted = models.BooleanField(default=False)
    reminder_count = models.PositiveIntegerField(default=0)
    helped_count = models.PositiveIntegerField(default=0)

    objects = LessonQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["project", "last_failed_at"], name="lesson_project_time")]
        verbose_name = _("lesson")
        verbose_name_plural = _("lessons")

    def __str__(self) -> str:
        return self.command[:100]

    @property
    def scope(self) -> str:
        return "project" if self.project_id else "global"

    @property
    def state(self) -> State:
        if self.muted:
            return self.State.MUTED
        return self.State.RETIRED if self.retired else self.State.ACTIVE

    @property
    def confidence(self) -> float:
        return 1.0 if self.kind == Kind.MANUAL else round(min(0.5 + 0.15 * self.failure_count, 0.95), 2)

    @property
    def advice(self) -> str:
        return self.own_advice or advise(Kind(self.kind), self.subject)


class Reminder(models.Model):
    """A lesson that a conversation was told, so that it is not told again for nothing."""

    class Moment(models.TextChoices):
        BEFORE = "before"
        GUARD = "guard"
        AFTER = "after"

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    lesson = models.ForeignKey(Lesson, models.CASCADE)
    moment = models.CharField(max_length=10, choices=Moment)
    failure_count = models.PositiveIntegerField()
    helped = models.BooleanField(default=False)
    given_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["conversation", "lesson"], name="reminder_conversation")]

    def __str__(self) -> str:
        return f"{self.moment} at {self.given_at}"
