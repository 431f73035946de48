from django.db import models
from django.utils.translation import gettext_lazy as _

from cmdmemory.models.lessons import Lesson
from cmdmemory.models.projects import Conversation, Project


class Run(models.Model):
    """One Bash call."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs", db_index=False)
    tool_use_id = models.CharField(max_length=100)
    project = models.ForeignKey(Project, models.CASCADE, verbose_name=_("project"), db_index=False)
    command = models.TextField(_("command"))
    outcome = models.CharField(
        _("outcome"),
        max_length=10,
        choices=[("success", _("Success")), ("failure", _("Failure")), ("unknown", _("Unknown"))],
    )
    exit_code = models.IntegerField(_("exit code"), null=True)
    excerpt = models.TextField(_("output"), blank=True)
    occurred_at = models.DateTimeField(_("time"), db_index=True)
    lesson = models.ForeignKey(Lesson, models.SET_NULL, null=True, related_name="runs")
    # The owner ran it here, with permission checks on.
    counts_for_rules = models.BooleanField(default=False)
    approved = models.BooleanField(default=False)
    in_background = models.BooleanField(default=False)
    output_path = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tool_use_id", "conversation"], name="one_run_per_call")
        ]
        indexes = [models.Index(fields=["project", "occurred_at"], name="run_project_time")]
        verbose_name = _("run")
        verbose_name_plural = _("runs")

    def __str__(self) -> str:
        return self.command[:100]


class Tally(models.Model):
    """How often one command has worked and failed in one project. It outlives the runs."""

    key = models.CharField(max_length=32, unique=True)
    project = models.ForeignKey(Project, models.CASCADE)
    command = models.TextField()
    success_count = models.PositiveIntegerField(default=0)
    failure_count = models.PositiveIntegerField(default=0)
    last_success_at = models.DateTimeField(null=True)
    could_have_rule = models.BooleanField(default=False)
    hinted = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.command[:100]
