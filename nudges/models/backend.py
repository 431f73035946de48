import os

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from nudges.addresses import validate_backend_address

PERMISSIONS_WARNING = _(
    "A nudged agent wakes with its usual permissions: it can run commands and edit files while you are away."
)
validate_token = RegexValidator(r"\A[ -~]*\Z", _("Use only plain ASCII characters, on one line."))


class Backend(models.Model):
    """A place where the person chats."""

    class Kind(models.TextChoices):
        GATEWAY = "gateway", _("Chat gateway")
        OPENCODE = "opencode", _("opencode server")
        CLAUDE_CODE = "claude-code", _("Live Claude Code conversation")

    name = models.CharField(_("name"), max_length=100)
    kind = models.CharField(
        _("kind"),
        max_length=20,
        choices=Kind,
        default=Kind.GATEWAY,
        help_text=PERMISSIONS_WARNING,
    )
    url = models.CharField(
        _("address"),
        max_length=500,
        blank=True,
        validators=[validate_backend_address],
        help_text=_("For a gateway or opencode, such as http://127.0.0.1:4096."),
    )
    token = models.CharField(
        _("token"),
        max_length=4000,
        blank=True,
        validators=[validate_token],
        help_text=_("The gateway's token or opencode's password. It is never shown again."),
    )
    project = models.CharField(
        _("project folder"),
        max_length=1000,
        blank=True,
        help_text=_(
            "For Claude Code, the full path of the folder that you start it in. "
            "For opencode, only if it is not the folder that the server runs in."
        ),
    )
    from_environment = models.BooleanField(_("set by CHAT_API"), default=False, editable=False)

    class Meta:
        verbose_name = _("chat backend")
        verbose_name_plural = _("chat backends")
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(
                fields=["from_environment"],
                condition=models.Q(from_environment=True),
                name="one_backend_from_environment",
            ),
        )

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.kind != self.Kind.GATEWAY and self.pk and self.nudges.filter(follow_settings=True).exists():
            raise ValidationError({"kind": _("A nudge follows this gateway's settings. Change that first.")})
        if self.kind == self.Kind.CLAUDE_CODE:
            if not os.path.isabs(os.path.expanduser(self.project)) or not self.project.isprintable():
                raise ValidationError({"project": _("Enter the full path of the project's folder.")})
        elif not self.url and not self.from_environment:
            raise ValidationError({"url": _("Enter the backend's address.")})
