from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from cmdmemory.models.projects import Project
from cmdmemory.risk.verdict import Risk


class Rule(models.Model):
    """An allow rule in one project, from the first run that counts towards it."""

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
    project = models.ForeignKey(Project, models.CASCADE, verbose_name=_("project"))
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
    counted_since = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(_("changed"), default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("allow rule")
        verbose_name_plural = _("allow rules")

    def __str__(self) -> str:
        return self.text

    @property
    def approved_count(self) -> int:
        """The count that promotion goes by."""
        return self.success_count if self.risk == Risk.READ_ONLY else self.approval_count


class NeverAllow(models.Model):
    """A command that is never promoted, in one project or in all."""

    key = models.CharField(max_length=32, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True, verbose_name=_("project"))
    command = models.TextField(_("command"))
    created_at = models.DateTimeField(_("added"), default=timezone.now)

    class Meta:
        verbose_name = _("never-allowed command")
        verbose_name_plural = _("never-allowed commands")

    def __str__(self) -> str:
        return self.command[:100]
