"""The tables that belong to no app: tokens, logins, hook receipts and what erasing keeps."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Token(models.Model):
    """One client's key to the API. Only its hash is stored.

    With a `client_id` it is a connection: that OAuth client holds short-lived tokens that stand for this one.
    """

    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField(_("permissions"), default=list)
    domains = models.JSONField(_("domains"), default=list, blank=True)
    projects = models.JSONField(_("projects"), default=list, blank=True)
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
