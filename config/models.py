"""The tables that belong to no app: projects, tokens, logins, hook receipts and what erasing keeps."""

import os

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

PROJECT_LENGTH = 500


class Project(models.Model):
    """A repository wherever it is checked out, or a plain folder. See `config.projects`."""

    name = models.CharField(_("name"), max_length=PROJECT_LENGTH, unique=True)
    # The checkout that stands for it where one folder is shown. Empty while it is known by name alone.
    path = models.CharField(_("folder"), max_length=PROJECT_LENGTH, blank=True)

    # When it was reached through a submodule, the keys of the projects around that.
    enclosing: tuple[int, ...] = ()

    class Meta:
        ordering = ["name"]
        verbose_name = _("project")
        verbose_name_plural = _("projects")

    def __str__(self) -> str:
        return self.name

    @property
    def ids(self) -> tuple[int, ...]:
        """The keys of the projects whose memory holds here. One that is not stored yet has no own key."""
        return (self.pk, *self.enclosing) if self.pk else self.enclosing

    @property
    def whereabouts(self) -> str:
        return self.path or self.name

    @property
    def remotes(self) -> list[str]:
        return sorted({checkout.remote for checkout in self.checkouts.all() if checkout.remote})


class Checkout(models.Model):
    """A repository as it was seen at one path. The row outlasts the folder, so a later clone is known."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="checkouts")
    path = models.CharField(_("folder"), max_length=PROJECT_LENGTH)
    remote = models.CharField(max_length=200, blank=True, db_index=True)
    first_commit = models.CharField(max_length=64, blank=True, db_index=True)
    is_local = models.BooleanField(default=False)  # on the server's own disk
    seen_at = models.DateTimeField(default=timezone.now)  # when it took this path, or last changed

    class Meta:
        ordering = ["-is_local", "-seen_at"]
        constraints = [
            models.UniqueConstraint(fields=["path", "remote", "first_commit"], name="checkout_once")
        ]
        verbose_name_plural = _("checkouts")

    def __str__(self) -> str:
        return self.path

    @property
    def place(self) -> str:
        """Here, elsewhere or gone. It is gone, too, once another repository has its folder."""
        if not self.is_local:
            return "elsewhere"
        is_latest = Checkout.objects.filter(path=self.path).first() == self
        return "here" if is_latest and os.path.isdir(self.path) else "gone"


class FormerName(models.Model):
    """A name that still finds a project after it was renamed or merged."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="former_names")
    name = models.CharField(max_length=PROJECT_LENGTH, unique=True)

    class Meta:
        verbose_name_plural = _("former names")

    def __str__(self) -> str:
        return self.name


class Token(models.Model):
    """One client's key to the API. Only its hash is stored.

    With a `client_id` it is a connection: that OAuth client holds short-lived tokens that stand for this one.
    """

    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField(_("permissions"), default=list)
    domains = models.JSONField(_("domains"), default=list, blank=True)
    client_id = models.CharField(max_length=255, blank=True, default="", db_default="", editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    last_used_at = models.DateTimeField(_("last used"), null=True, editable=False)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        ordering = ["id"]
        verbose_name = _("token")
        verbose_name_plural = _("tokens")

    def __str__(self) -> str:
        return self.name

    @property
    def projects(self) -> list[str]:
        """The names of those that it is limited to."""
        return sorted({str(limit) for limit in self.project_limits.select_related("project")})


class ProjectLimit(models.Model):
    """One of the projects that a token is limited to. It outlasts an erased one, or it would see all."""

    token = models.ForeignKey(Token, models.CASCADE, related_name="project_limits")
    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="+")
    spelled = models.TextField()  # as the person gave it

    def __str__(self) -> str:
        return self.project.name if self.project else self.spelled


class LoginLink(models.Model):
    """An unused one-time link into the admin."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Login link until {self.expires_at}"


class HookReceipt(models.Model):
    """Proof that a hook event was handled, so that its spooled copy is not handled again."""

    id = models.CharField(primary_key=True, max_length=64)
    received_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.id


class Tombstone(models.Model):
    """The digest of erased words or of an erased id. See `config.privacy.phrases`."""

    digest = models.CharField(max_length=64)
    length = models.PositiveIntegerField()
    opening = models.PositiveSmallIntegerField()
    erased_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "length"], name="tombstone_once")]

    def __str__(self) -> str:
        return self.digest


class SecretCheck(models.Model):
    """How far one table has been checked by one edition of the rules for secrets."""

    table = models.CharField(max_length=100, unique=True)
    edition = models.PositiveSmallIntegerField()
    reached = models.CharField(max_length=200, blank=True)  # a primary key
    finished = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.table


class FoundSecret(models.Model):
    """A secret that a row still holds. It is withheld until the person has it redacted."""

    table = models.CharField(max_length=100)
    row = models.CharField(max_length=200, db_index=True)
    text = models.TextField()

    def __str__(self) -> str:
        return f"{self.table} {self.row}"
