from django.db import models

from cmdmemory.models.lessons import Lesson
from cmdmemory.models.projects import Conversation, Project


class Run(models.Model):
    """One Bash call."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="runs", db_index=False)
    tool_use_id = models.CharField(max_length=100)
    project = models.ForeignKey(Project, models.CASCADE, db_index=False)
    command = models.TextField()
    outcome = models.CharField(max_length=10)
    exit_code = models.IntegerField(null=True)
    excerpt = models.TextField(blank=True)
    occurred_at = models.DateTimeField(db_index=True)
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
