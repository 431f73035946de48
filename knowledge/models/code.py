"""What is known of a repository's files. Paths are from its top, and are looked up, never searched for."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from knowledge.limits import PATH_LENGTH, PROJECT_LENGTH
from knowledge.models.conversation import Session
from knowledge.models.facts import Fact


class FactFile(models.Model):
    """A path that a fact names or, for a glob, the folder that it begins with."""

    fact = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    stem = models.CharField(max_length=PATH_LENGTH, db_index=True)

    def __str__(self) -> str:
        return self.stem


class ChangedFile(models.Model):
    """A conversation's last edit of a file."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="changed_files", db_index=False)
    path = models.CharField(max_length=PATH_LENGTH)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = _("changed files")
        constraints = (models.UniqueConstraint(fields=["session", "path"], name="changed_file_once"),)
        indexes = (models.Index(fields=["path", "changed_at"], name="changed_file_by_path"),)

    def __str__(self) -> str:
        return self.path


class CommitReason(models.Model):
    """A commit whose message says why, under one of the files that it changed."""

    project = models.CharField(max_length=PROJECT_LENGTH)
    path = models.CharField(max_length=PATH_LENGTH)
    sha = models.CharField(max_length=64)
    message = models.TextField()
    committed_at = models.DateTimeField()

    class Meta:
        verbose_name_plural = _("commit messages")
        constraints = (models.UniqueConstraint(fields=["project", "path", "sha"], name="commit_reason_once"),)
        indexes = (models.Index(fields=["project", "path", "committed_at"], name="commit_reason_by_path"),)

    def __str__(self) -> str:
        return f"{self.sha[:7]} {self.path}"


class FollowedCheckout(models.Model):
    """How far the history of a checkout on this machine has been read."""

    path = models.CharField(max_length=PROJECT_LENGTH, unique=True)
    project = models.CharField(max_length=PROJECT_LENGTH)
    head = models.CharField(max_length=64, blank=True)
    last_move = models.CharField(max_length=100, blank=True)  # see config.repositories.last_move
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.path
