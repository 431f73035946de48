from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import Grant
from config.models import Project
from knowledge.checks.patterns import Forbidden
from knowledge.limits import DOMAIN_LENGTH, NAME_LENGTH
from knowledge.models.base import Identified, InProject, within
from knowledge.models.conversation import Event, Session
from knowledge.text import shorten


class Origin(models.TextChoices):
    EXPLICIT = "explicit", _("Captured on purpose")
    INFERRED = "inferred", _("Noticed in a conversation")
    REPEATED = "repeated", _("Said again and again")
    IMPORTED = "imported", _("Imported")
    SHARED = "shared", _("Shared in the repository")


class FactKind(models.TextChoices):
    INSTRUCTION = "instruction", _("Instruction")
    DECISION = "decision", _("Decision")
    GOTCHA = "gotcha", _("Gotcha")
    ENVIRONMENT = "environment", _("Environment")
    OTHER = "other", _("Other")


class CheckMode(models.TextChoices):
    """What happens when an assistant is about to do what an instruction forbids."""

    NONE = "", ""
    UNCONFIRMED = "unconfirmed", _("Reminds until you confirm it")
    REMIND = "remind", _("Remind only")
    ONCE = "once", _("Stop once")
    ALWAYS = "always", _("Always stop")
    OFF = "off", _("No check")


class Telling(Identified, InProject):
    """What was said, where and when. A fact copies these from its first capture, `uid` included."""

    content = models.TextField(_("content"))
    content_hash = models.CharField(max_length=64, db_index=True, editable=False)
    confidence = models.FloatField(_("confidence"), default=0.7)
    origin = models.CharField(_("origin"), max_length=16, choices=Origin, default=Origin.EXPLICIT)
    client = models.CharField(_("assistant"), max_length=NAME_LENGTH, blank=True)
    session = models.ForeignKey(
        Session,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="%(class)ss",
        verbose_name=_("conversation"),
    )
    kind = models.CharField(_("kind"), max_length=16, choices=FactKind, default=FactKind.OTHER)
    # Paths or globs from the repository's top.
    files = models.JSONField(_("files"), default=list, blank=True)
    # An instruction's check: the beginnings of commands, and globs.
    forbids_commands = models.JSONField(default=list, db_default=[], blank=True)
    forbids_edits = models.JSONField(default=list, db_default=[], blank=True)
    quote = models.TextField(_("the words that it rests on"), blank=True)
    capture_context = models.TextField(_("context"), blank=True)
    occurred_at = models.DateTimeField(_("said"), default=timezone.now)
    created_at = models.DateTimeField(_("learned"), default=timezone.now)

    domain: "models.CharField[str, str]"

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return shorten(self.content, 80)

    @property
    def forbidden(self) -> Forbidden:
        return Forbidden(self.forbids_commands, self.forbids_edits)

    @property
    def is_shared(self) -> bool:
        """Whether it is a repository's word, and not the person's."""
        return self.origin == Origin.SHARED

    def is_visible_to(self, grant: Grant) -> bool:
        """As `visible_to`, for a row in hand."""
        return (not grant.domains or self.domain in grant.domains) and grant.reaches(self.project_id)


class FactQuerySet(models.QuerySet["Fact"]):
    def visible_to(self, grant: Grant) -> Self:
        """Of every status. A grant that is limited to projects sees no personal fact."""
        return self.filter(within(grant))

    def own(self) -> Self:
        """Without those that were read from a repository's files."""
        return self.exclude(origin=Origin.SHARED)

    def active(self) -> Self:
        return self.filter(status=Fact.Status.ACTIVE)

    def move_to(self, project: Project | None) -> None:
        """Their keys hold their project, so consolidation makes them again."""
        self.update(project=project, keys_edition=0)


class Fact(Telling):
    """Something known. Its text never changes: a correction is a new fact that supersedes it."""

    class Status(models.TextChoices):
        ACTIVE = "active", _("Current")
        SUPERSEDED = "superseded", _("Replaced")
        RETRACTED = "retracted", _("Retracted")

    class Precision(models.TextChoices):
        DAY = "day"
        WEEK = "week"
        MONTH = "month"
        YEAR = "year"

    class Drift(models.TextChoices):
        NONE = "", ""
        CHANGED = "changed", _("Its file has changed much since")
        GONE = "gone", _("Its file is gone")

    PRIVATE = models.Q(domain__in=["medical", "people"])

    domain = models.CharField(_("domain"), max_length=DOMAIN_LENGTH, default="general")
    subdomain = models.CharField(_("subdomain"), max_length=DOMAIN_LENGTH, blank=True)
    importance = models.FloatField(_("importance"), default=0.5)

    status = models.CharField(_("status"), max_length=16, choices=Status, default=Status.ACTIVE)
    superseded_by = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="supersedes",
        verbose_name=_("replaced by"),
    )
    # When it held in the world: from the date that its text names, or else from when it was said.
    valid_from = models.DateTimeField(_("true from"), default=timezone.now, db_index=True)
    valid_until = models.DateTimeField(_("true until"), null=True, blank=True)
    # Empty unless the text names a date, in which case `valid_from` starts a period of this length.
    date_precision = models.CharField(max_length=8, choices=Precision, blank=True, editable=False)
    # "MM-DD" for a birthday or an anniversary.
    recurs_on = models.CharField(max_length=5, blank=True, editable=False)
    # When we learned that it no longer held.
    retired_at = models.DateTimeField(_("retired"), null=True, blank=True)
    retired_reason = models.TextField(_("reason"), blank=True)

    source_count = models.PositiveIntegerField(_("times told"), default=1)
    confirmed_at = models.DateTimeField(_("last repeated"), null=True, blank=True)
    decided_by = models.CharField(_("sorted by"), max_length=16, default="heuristic")
    drift = models.CharField(max_length=8, choices=Drift, blank=True, editable=False)
    check_mode = models.CharField(max_length=16, choices=CheckMode, blank=True, default="", db_default="")
    check_chosen_at = models.DateTimeField(null=True, blank=True, editable=False)  # by the person
    # When the person chose to keep something that Familiar had noticed by itself.
    kept_at = models.DateTimeField(null=True, blank=True, editable=False)
    awaits_model = models.BooleanField(_("waiting for the model"), default=False)
    # Which edition of the heuristic made its MatchKeys. Consolidation makes missing and outdated ones.
    keys_edition = models.PositiveSmallIntegerField(default=0, db_index=True, editable=False)

    objects = FactQuerySet.as_manager()

    KEPT_WHOLE = ("domain",)  # by erasing

    class Meta:
        verbose_name = _("fact")
        verbose_name_plural = _("facts")
        indexes = (
            models.Index(fields=["status", "domain", "importance"], name="fact_by_domain"),
            models.Index(fields=["project", "status", "occurred_at"], name="fact_by_project"),
            models.Index(
                fields=["project", "status", "kind", "importance", "occurred_at"], name="fact_by_worth"
            ),
            models.Index(fields=["created_at"], name="fact_by_age"),
            models.Index(fields=["importance"], name="fact_by_importance"),
            models.Index(
                fields=["retired_at"], condition=models.Q(retired_at__isnull=False), name="fact_retired"
            ),
            models.Index(fields=["recurs_on"], name="fact_recurring"),
            models.Index(fields=["id"], condition=models.Q(awaits_model=True), name="fact_awaiting_model"),
        )


class CaptureQuerySet(models.QuerySet["Capture"]):
    def visible_to(self, grant: Grant) -> Self:
        return self.filter(within(grant))

    def pending(self) -> Self:
        return self.filter(consolidated_at=None)


class Capture(Telling):
    """One telling of a fact: pending until `consolidated_at` is set, and from then on a source of `fact`."""

    domain_hint = models.CharField(_("suggested domain"), max_length=DOMAIN_LENGTH, blank=True)
    # Decides who may see it. Empty while a model has yet to choose, which hides it from limited tokens.
    domain = models.CharField(_("domain"), max_length=DOMAIN_LENGTH, blank=True)
    # The domains of the token that wrote it, if limited. It can neither join nor replace a fact outside them.
    domain_limits = models.JSONField(default=list, blank=True, editable=False)
    importance = models.FloatField(_("importance"), null=True, blank=True)
    # Minutes east of UTC where it was said, if the client told us.
    utc_offset = models.SmallIntegerField(null=True, blank=True, editable=False)
    # Imports clear this, so that they spend no model calls unasked.
    use_model = models.BooleanField(default=True, editable=False)
    # An import that does not say when it was told. It neither replaces a fact nor brings one back.
    undated = models.BooleanField(default=False, db_default=False, editable=False)

    fact = models.ForeignKey(
        Fact, models.CASCADE, null=True, blank=True, related_name="captures", verbose_name=_("fact")
    )
    consolidation = models.ForeignKey(
        "knowledge.Consolidation", models.SET_NULL, null=True, blank=True, related_name="captures"
    )
    consolidated_at = models.DateTimeField(_("consolidated"), null=True, blank=True)
    # Why consolidation set it aside without making a fact of it.
    error = models.TextField(_("problem"), blank=True)

    objects = CaptureQuerySet.as_manager()

    KEPT_WHOLE = ("domain", "domain_limits")  # by erasing

    class Meta:
        verbose_name = _("capture")
        verbose_name_plural = _("captures")
        indexes = (
            models.Index(fields=["id"], condition=models.Q(consolidated_at=None), name="capture_pending"),
            models.Index(fields=["project", "consolidated_at"], name="capture_by_project"),
        )


class Citation(models.Model):
    """An event that a capture came from. A cited event is never pruned."""

    class Kind(models.TextChoices):
        PRIMARY = "primary"
        CORROBORATING = "corroborating"
        CONTEXTUAL = "contextual"

    capture = models.ForeignKey(Capture, models.CASCADE, related_name="citations", db_index=False)
    event = models.ForeignKey(Event, models.PROTECT, related_name="citations")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.PRIMARY)
    relevance = models.FloatField(default=1.0)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["capture", "event"], name="citation_once"),)

    def __str__(self) -> str:
        return f"{self.capture_id} cites {self.event_id}"
