from pathlib import PurePosixPath

from django.db import models
from django.utils.translation import gettext_lazy as _


class Project(models.Model):
    """A git root or launch folder. Whoever changes its counts, lessons or rules locks this row first."""

    key = models.CharField(max_length=32, unique=True)
    path = models.TextField(_("folder"))
    review_due = models.BooleanField(default=False)

    class Meta:
        ordering = ["path"]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(review_due=True), name="project_review_due")
        ]
        verbose_name = _("project")
        verbose_name_plural = _("projects")

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name or self.path


class Conversation(models.Model):
    """What command memory needs to know of one Claude Code session."""

    key = models.CharField(max_length=32, unique=True)
    launch_folder = models.TextField()
    started_at = models.DateTimeField()
    in_chinese = models.BooleanField(default=False)
    # Set only by the owner's own events, since the server reads this file.
    transcript_path = models.TextField(blank=True)
    transcript_offsets = models.JSONField(default=dict)
    # Reviewing a project reads the transcripts of the conversations that were lately in it.
    project = models.ForeignKey(Project, models.SET_NULL, null=True)
    seen_at = models.DateTimeField(null=True)
    # Runs before this were counted and then pruned, so an import must not count them again.
    pruned_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.launch_folder} at {self.started_at}"
