"""What command memory stores: runs, lessons, reminders and allow rules."""

import hashlib
from datetime import datetime

from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from cmdmemory.kinds import Cause, Kind, advise
from cmdmemory.options import current
from cmdmemory.rules.usage import Risk
from config.accounts.grants import Grant
from config.models import Project
from config.shell import command_name

MAX_UNHEEDED = 5  # conversations
PROVEN = 2  # times that a fix has worked


def key_of(*parts: object) -> str:
    """A short stand-in for texts that are too long for PostgreSQL to index."""
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()


class Workspace(models.Model):
    """One checkout of a project, or a launch folder. Runs, counts and allow rules stay with it.

    Whoever changes those, or a project's lessons, locks the project's row first.
    """

    key = models.CharField(max_length=32, unique=True)
    path = models.TextField(_("folder"))
    project = models.ForeignKey(Project, models.CASCADE, related_name="workspaces")
    review_due = models.BooleanField(default=False)

    class Meta:
        ordering = ["path"]
        indexes = [models.Index(fields=["id"], condition=Q(review_due=True), name="project_review_due")]

    def __str__(self) -> str:
        return self.path


class Conversation(models.Model):
    """What command memory needs to know of one conversation with an assistant."""

    key = models.CharField(max_length=32, unique=True)
    launch_folder = models.TextField()
    started_at = models.DateTimeField()
    in_chinese = models.BooleanField(default=False)
    reminded = models.BooleanField(default=False)  # spares most runs the search for reminders to follow up
    # Set only by the owner's own events, since the server reads this file.
    transcript_path = models.TextField(blank=True)
    transcript_offsets = models.JSONField(default=dict)
    # Reviewing a workspace reads the transcripts of the conversations that were lately in it.
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True)
    seen_at = models.DateTimeField(null=True)
    # Runs before this were counted and then pruned, so an import must not count them again.
    pruned_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.launch_folder} at {self.started_at}"


class LessonQuerySet(models.QuerySet["Lesson"]):
    def visible_to(self, grant: Grant) -> "LessonQuerySet":
        """A lesson for all projects quotes one of them, so a grant that is limited to some sees none."""
        return self.filter(project__in=grant.projects) if grant.projects else self.all()

    def learned(self) -> "LessonQuerySet":
        """A row is kept from the first failure on. It is a lesson once it repeats or has a fix."""
        repeats = Q(failure_count__gte=current().commands.lesson_failures, ordinary=False)
        return self.filter(repeats | Q(fixed_at__isnull=False) | Q(kind=Kind.MANUAL) | Q(muted=True))

    def worth_telling(self) -> "LessonQuerySet":
        """A failing test or a compile error is the day's work, unless a command has cured it."""
        return self.learned().filter(muted=False).exclude(kind=Kind.CODE, fixed_at=None)

    def noteworthy(self) -> "LessonQuerySet":
        return self.worth_telling().with_state().filter(Q(muted_everywhere=False))

    def with_state(self) -> "LessonQuerySet":
        shared = Lesson.objects.filter(project=None, muted=True).values("signature")
        return self.annotate(muted_everywhere=Q(signature__in=shared))

    def newest_fixes(self, project_id: int | None, limit: int) -> "LessonQuerySet":
        """The project's latest lessons that have a fix or the person's advice."""
        advised = Lesson.objects.filter(Q(project_id=project_id), fixed_at__isnull=False).order_by(
            "-fixed_at"
        )
        return self.filter(pk__in=advised.values("pk")[:limit]).order_by("-fixed_at")

    def spelled(self, project_id: int, stem: str, command: str = "") -> "LessonQuerySet":
        """Each lesson once for each failed command with this stem, or only for `command`, as `spelling`."""
        exact = Q(spellings__command=command) if command else Q()
        lessons = self.filter(exact, spellings__project_id=project_id, spellings__stem=stem)
        return lessons.annotate(spelling=F("spellings__command"))


class Lesson(models.Model):
    """One cause of failure in one project. Without a project, the cause across projects."""

    class State(models.TextChoices):
        ACTIVE = "active", _("Active")
        RETIRED = "retired", _("Retired")
        MUTED = "muted", _("Muted")
        SILENT = "silent", _("Silent: it never helped")

    key = models.CharField(max_length=32, unique=True, null=True, blank=True)  # finds a global lesson
    project = models.ForeignKey(Project, models.CASCADE, null=True, verbose_name=_("project"), db_index=False)
    command = models.TextField(_("command"))  # the one that the fix mended, or else the latest to fail
    in_powershell = models.BooleanField(default=False)
    signature = models.CharField(max_length=200, blank=True, db_index=True)
    kind = models.CharField(max_length=20)
    subject = models.CharField(max_length=200, blank=True)
    failure_count = models.PositiveIntegerField(_("failures"), default=0)
    last_failed_at = models.DateTimeField(_("last failed"), default=timezone.now, db_index=True)
    own_advice = models.TextField(blank=True)
    fix = models.TextField(_("fix"), blank=True)
    fix_is_step = models.BooleanField(default=False)
    fix_is_own = models.BooleanField(default=False)
    fix_successes = models.PositiveIntegerField(default=0)
    retired = models.BooleanField(default=False)
    muted = models.BooleanField(default=False)
    # Only looking around has met it, or it is an everyday state.
    ordinary = models.BooleanField(default=False)
    assistant = models.CharField(_("assistant"), max_length=32, blank=True)  # of the fix, or the last failure
    advised_at = models.DateTimeField(null=True)  # when a person last changed the advice or the fix
    fixed_at = models.DateTimeField(null=True)  # when the fix last worked, or the person advised
    # A hash of each unsure fix, and the failed run that it followed.
    suspects = models.JSONField(default=dict)
    reminder_count = models.PositiveIntegerField(default=0)
    helped_count = models.PositiveIntegerField(default=0)
    repeated_count = models.PositiveIntegerField(default=0)
    unheeded_count = models.PositiveIntegerField(default=0)  # conversations in a row that it did not help

    muted_everywhere = False  # set by `with_state()`
    spelling = ""  # set by `spelled()`

    objects = LessonQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project", "last_failed_at"], name="lesson_project_time"),
            models.Index(fields=["project", "fixed_at"], name="lesson_project_fixed"),
            models.Index(fields=["fixed_at"], name="lesson_fixed"),
        ]
        verbose_name = _("lesson")
        verbose_name_plural = _("lessons")

    def __str__(self) -> str:
        return self.command[:100]

    @property
    def scope(self) -> str:
        return "project" if self.project_id else "global"

    @property
    def state(self) -> State:
        if self.muted or self.muted_everywhere:
            return self.State.MUTED
        if self.unheeded_count >= MAX_UNHEEDED and not self.is_persons:
            return self.State.SILENT
        return self.State.RETIRED if self.retired else self.State.ACTIVE

    @property
    def is_quiet(self) -> bool:
        return self.state in {self.State.MUTED, self.State.SILENT}

    @property
    def is_persons(self) -> bool:
        return bool(self.own_advice or self.fix_is_own)

    @property
    def is_proven(self) -> bool:
        return bool(self.fix) and self.fix_successes >= PROVEN

    @property
    def cause(self) -> Cause:
        return Cause(self.signature, Kind(self.kind), self.subject)

    @property
    def confidence(self) -> float:
        return 1.0 if self.kind == Kind.MANUAL else round(min(0.5 + 0.15 * self.failure_count, 0.95), 2)

    @property
    def advice(self) -> str:
        kind = Kind.OTHER if self.fix and self.kind == Kind.CODE else Kind(self.kind)
        return self.own_advice or advise(kind, self.subject)

    @property
    def last_step(self) -> str:
        return self.fix.rpartition("; " if self.in_powershell else " && ")[2]

    def is_mended_since(self, moment: datetime) -> bool:
        return bool(self.fix and self.fixed_at and self.fixed_at >= moment)

    def drop_fix(self) -> None:
        self.fix, self.fix_is_step, self.fix_is_own, self.fix_successes = "", False, False, 0
        self.fixed_at = self.advised_at if self.own_advice else None

    def doubt_fix(self) -> None:
        """The fix has failed. A proven one may fail once more, and the person's own always stays."""
        if self.is_proven:
            self.fix_successes = 1
        elif not self.fix_is_own:
            self.drop_fix()

    @property
    def can_be_absorbed(self) -> bool:
        return not (self.fix or self.own_advice or self.muted)

    def absorb(self, other: "Lesson") -> "Lesson":
        """Take over the failures of a lesson that has turned out to have the same cause, and delete it."""
        self.failure_count += other.failure_count
        self.last_failed_at = max(self.last_failed_at, other.last_failed_at)
        self.retired, self.suspects = False, other.suspects | self.suspects
        self.save()
        other.spellings.exclude(command__in=self.spellings.values("command")).update(lesson=self)
        other.runs.update(lesson=self)
        other.delete()
        return self


class Spelling(models.Model):
    """A command that has failed for a lesson's cause."""

    lesson = models.ForeignKey(Lesson, models.CASCADE, related_name="spellings")
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)  # the lesson's, for the index
    stem = models.CharField(max_length=200)  # the command without its arguments, such as `npm run lint`
    command = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["project", "stem"], name="spelling_project_stem")]

    def __str__(self) -> str:
        return self.command[:100]


class Reminder(models.Model):
    """A lesson that a conversation or one of its subagents was told, and what followed."""

    class Moment(models.TextChoices):
        BEFORE = "before"
        GUARD = "guard"
        AFTER = "after"

    conversation = models.ForeignKey(Conversation, models.CASCADE, db_index=False)
    lesson = models.ForeignKey(Lesson, models.CASCADE)
    moment = models.CharField(max_length=10, choices=Moment)
    agent_id = models.CharField(max_length=32, blank=True)
    fix_key = models.CharField(max_length=32, blank=True)  # recognises the fix that was told, when it is run
    helped = models.BooleanField(default=False)
    repeated = models.BooleanField(default=False)  # the same failure followed, and so far no fix
    forgotten = models.BooleanField(default=False)  # the context that held it was compacted
    given_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["conversation", "lesson"], name="reminder_conversation")]

    def __str__(self) -> str:
        return f"{self.moment} at {self.given_at}"


class Run(models.Model):
    """One shell command that an assistant ran."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs", db_index=False)
    tool_use_id = models.CharField(max_length=100)
    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    assistant = models.CharField(max_length=32, blank=True)
    agent_id = models.CharField(max_length=32, blank=True)
    command = models.TextField()
    in_powershell = models.BooleanField(default=False)
    outcome = models.CharField(max_length=10)
    exit_code = models.IntegerField(null=True)
    excerpt = models.TextField(blank=True)
    occurred_at = models.DateTimeField(db_index=True)
    lesson = models.ForeignKey(Lesson, models.SET_NULL, null=True, related_name="runs")
    # The owner ran it here, with permission checks on.
    counts_for_rules = models.BooleanField(default=False)
    approved = models.BooleanField(default=False)
    in_subfolder = models.BooleanField(default=False)  # an earlier command had moved there
    edited = models.JSONField(default=list)  # the names of the files that were edited next
    in_background = models.BooleanField(default=False)
    output_path = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tool_use_id", "conversation"], name="one_run_per_call")
        ]
        indexes = [models.Index(fields=["workspace", "occurred_at"], name="run_workspace_time")]

    def __str__(self) -> str:
        return self.command[:100]

    @cached_property
    def name(self) -> str:
        """The command without what only shapes its output."""
        return command_name(self.command, self.workspace.path, in_powershell=self.in_powershell)

    @property
    def context(self) -> tuple[int, str]:
        """The conversation or subagent that ran it."""
        return self.conversation_id, self.agent_id


class Tally(models.Model):
    """How often one command has worked and failed in one workspace. It outlives the runs."""

    key = models.CharField(max_length=32, unique=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE)
    command = models.TextField()
    success_count = models.PositiveIntegerField(default=0)
    failure_count = models.PositiveIntegerField(default=0)
    last_success_at = models.DateTimeField(null=True)
    could_have_rule = models.BooleanField(default=False)
    hinted = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.command[:100]


class RuleQuerySet(models.QuerySet["Rule"]):
    def visible_to(self, grant: Grant) -> "RuleQuerySet":
        return self.filter(workspace__project__in=grant.projects) if grant.projects else self.all()


class Rule(models.Model):
    """An allow rule in one workspace, from the first run that counts towards it."""

    class State(models.TextChoices):
        COUNTING = "counting", _("Counting")
        PENDING = "pending", _("Awaits your approval")
        WAITING = "waiting", _("Cannot be written")
        ACTIVE = "active", _("Active")
        COVERED = "covered", _("Allowed by another rule")
        OVERRULED = "overruled", _("Held by your ask or deny rule")
        DELETED = "deleted", _("Deleted by hand")
        REVOKED = "revoked", _("Never allowed")

    key = models.CharField(max_length=32, unique=True)
    workspace = models.ForeignKey(Workspace, models.CASCADE, verbose_name=_("project"))
    command = models.TextField(_("command"))
    text = models.TextField(_("rule"))
    risk = models.CharField(
        _("risk"),
        max_length=20,
        choices=[
            ("read_only", _("Read-only")),
            ("project_code", _("Runs the project's code")),
            ("risky", _("Risky")),
        ],
    )
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.COUNTING, db_index=True)
    reason = models.TextField(_("reason"), blank=True)
    file_name = models.CharField(_("file"), max_length=30, blank=True)
    success_count = models.PositiveIntegerField(_("successful runs"), default=0)
    approval_count = models.PositiveIntegerField(_("your approvals"), default=0)
    clicked = models.BooleanField(default=False)
    was_ignored = models.BooleanField(default=False)  # the person was asked, although the shared file held it
    too_wide = models.BooleanField(_("allows more than was approved"), default=False)
    counted_since = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(_("changed"), default=timezone.now, db_index=True)

    objects = RuleQuerySet.as_manager()

    class Meta:
        verbose_name = _("allow rule")
        verbose_name_plural = _("allow rules")

    def __str__(self) -> str:
        return self.text

    @property
    def note(self) -> str:
        """What the person should know of it."""
        wide = _("It allows more than you approved: it ignores a folder, a variable or a flag's value.")
        return self.reason or (str(wide) if self.too_wide else "")

    @property
    def approved_count(self) -> int:
        """The count that promotion goes by."""
        return self.success_count if self.risk == Risk.READ_ONLY else self.approval_count


class NeverAllowQuerySet(models.QuerySet["NeverAllow"]):
    def visible_to(self, grant: Grant) -> "NeverAllowQuerySet":
        return self.filter(project__in=grant.projects) if grant.projects else self.all()

    def copy_to(self, project: Project) -> None:
        for entry in self:
            copy = {"project": project, "command": entry.command, "created_at": entry.created_at}
            NeverAllow.objects.get_or_create(key=key_of(project.pk, entry.command), defaults=copy)

    def move_to(self, project: Project) -> None:
        self.copy_to(project)
        self.delete()


class NeverAllow(models.Model):
    """A command that is never promoted, in one project or in all."""

    key = models.CharField(max_length=32, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, verbose_name=_("project"))
    command = models.TextField(_("command"))
    created_at = models.DateTimeField(_("added"), default=timezone.now)

    objects = NeverAllowQuerySet.as_manager()

    class Meta:
        verbose_name = _("never-allowed command")
        verbose_name_plural = _("never-allowed commands")

    def __str__(self) -> str:
        return self.command[:100]
