"""What is known of a repository's files. Paths are from its top, and are looked up, never searched for."""

from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import Grant, Scope
from config.models import Project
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


class CommitReasonQuerySet(models.QuerySet["CommitReason"]):
    def visible_to(self, grant: Grant) -> Self:
        """Like events, they have no domain."""
        if not grant.allows(Scope.EVENTS):
            return self.none()
        return self.filter(project__in=grant.projects) if grant.projects else self.all()

    def move_to(self, project: Project) -> None:
        """Two clones have read the same commits."""
        twin = {"path": models.OuterRef("path"), "sha": models.OuterRef("sha")}
        self.filter(models.Exists(CommitReason.objects.filter(project=project, **twin))).delete()
        self.update(project=project)


class CommitReason(models.Model):
    """A commit whose message says why, under one of the files that it changed."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    path = models.CharField(max_length=PATH_LENGTH)
    sha = models.CharField(max_length=64)
    message = models.TextField()
    committed_at = models.DateTimeField()

    objects = CommitReasonQuerySet.as_manager()

    class Meta:
        verbose_name_plural = _("commit messages")
        constraints = (models.UniqueConstraint(fields=["project", "path", "sha"], name="commit_reason_once"),)
        indexes = (models.Index(fields=["project", "path", "committed_at"], name="commit_reason_by_path"),)

    def __str__(self) -> str:
        return f"{self.sha[:7]} {self.path}"


class FollowedCheckout(models.Model):
    """A checkout on this machine, and how far its history and its shared files have been read."""

    path = models.CharField(max_length=PROJECT_LENGTH, unique=True)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    head = models.CharField(max_length=64, blank=True)
    last_move = models.CharField(max_length=100, blank=True)  # see config.repositories.last_move
    shared_mark = models.CharField(max_length=64, blank=True)  # of its shared files, as they were last read
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.path


class SharedFile(models.Model):
    """A file under a checkout's `.familiar/`, with the fact that it holds or the reason why it is skipped."""

    checkout = models.ForeignKey(
        FollowedCheckout, models.CASCADE, related_name="shared_files", db_index=False
    )
    key = models.CharField(max_length=64)  # a hash of its name, which has words that may be erased
    mark = models.CharField(max_length=64)
    fact = models.ForeignKey(Fact, models.SET_NULL, null=True, related_name="shared_files")
    problem = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = _("shared files")
        constraints = (models.UniqueConstraint(fields=["checkout", "key"], name="shared_file_once"),)

    def __str__(self) -> str:
        return self.key
