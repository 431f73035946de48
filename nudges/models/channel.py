from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Channels(models.Manager["Channel"]):
    def failing(self) -> models.QuerySet["Channel"]:
        return self.filter(enabled=True).exclude(last_error="")


class Channel(models.Model):
    """Somewhere that replies are pushed to."""

    class Kind(models.TextChoices):
        APPRISE = "apprise", _("Apprise URL (ntfy, Bark, Telegram and others)")
        ENDPOINT = "endpoint", _("Push endpoint")
        WEB_PUSH = "web-push", _("Phone or browser")

    name = models.CharField(_("name"), max_length=100)
    kind = models.CharField(_("kind"), max_length=20, choices=Kind, default=Kind.APPRISE)
    enabled = models.BooleanField(_("switched on"), default=True)
    address = models.CharField(
        _("address"),
        max_length=2000,
        blank=True,
        help_text=_("Such as ntfys://ntfy.sh/TOPIC or barks://api.day.app/KEY. It is never shown again."),
    )
    keys = models.JSONField(default=dict, blank=True, help_text="A Web Push subscription's p256dh and auth.")
    from_environment = models.BooleanField(_("set by PUSH_ENDPOINT"), default=False, editable=False)
    paused_until = models.DateTimeField(_("rate-limited until"), null=True, editable=False)
    last_error = models.TextField(_("last error"), blank=True, editable=False)
    created_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)

    objects = Channels()

    class Meta:
        verbose_name = _("device or channel")
        verbose_name_plural = _("devices and channels")
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(
                fields=["from_environment"],
                condition=models.Q(from_environment=True),
                name="one_channel_from_environment",
            ),
        )

    def __str__(self) -> str:
        return self.name


class VapidKey(models.Model):
    """The one key that signs Web Push messages.

    Subscriptions work only with the key they were made for, so it lives beside them in the
    database: backups hold it, and all servers share it.
    """

    private_pem = models.TextField()

    def __str__(self) -> str:
        return "VAPID key"
