"""A nudge, its backend and its timer."""

import os
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.zones import server_zone, zone_named
from nudges.addresses import validate_backend_address, validate_web_address
from nudges.conversation import LONGEST_ID, LONGEST_TEXT, Choices
from nudges.placeholders import MEMORY, names_in
from nudges.reasons import FAULTS, Reason, explain
from nudges.timing import LONGEST_MINUTES, Pace, Quiet

PERMISSIONS_WARNING = _(
    "A nudged agent wakes with its usual permissions: it can run commands and edit files while you are away."
)
validate_token = RegexValidator(r"\A[ -~]*\Z", _("Use only plain ASCII characters, on one line."))


class Backend(models.Model):
    """A place where the person chats."""

    class Kind(models.TextChoices):
        CHAT = "chat", _("Familiar's own chat, with a model's address and key")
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
        help_text=_("Of the model, gateway or opencode, such as http://127.0.0.1:11434/v1."),
    )
    token = models.CharField(
        _("token"),
        max_length=4000,
        blank=True,
        validators=[validate_token],
        help_text=_("The model's key, the gateway's token or opencode's password. It is never shown again."),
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
    model = models.CharField(_("model"), max_length=200, blank=True, help_text=_("As the endpoint names it."))
    persona = models.TextField(
        _("persona"),
        blank=True,
        validators=[MaxLengthValidator(LONGEST_TEXT)],
        help_text=_("Who the companion is, and how it talks. Empty means a warm and brief one."),
    )
    context_tokens = models.PositiveIntegerField(
        _("budget (tokens)"),
        default=8000,
        blank=True,
        validators=[MinValueValidator(1000), MaxValueValidator(1_000_000)],
        help_text=_("The most that the model is sent at once. Older messages are left out."),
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
        if self.kind != self.Kind.CHAT and self.pk and self.chats.exists():
            raise ValidationError({"kind": _("Delete this backend's conversations first.")})
        if self.kind == self.Kind.CHAT and not self.model.strip():
            raise ValidationError({"model": _("Enter the model's name.")})
        if self.kind == self.Kind.CLAUDE_CODE:
            if not os.path.isabs(os.path.expanduser(self.project)) or not self.project.isprintable():
                raise ValidationError({"project": _("Enter the full path of the project's folder.")})
        elif not self.url and not self.from_environment:
            raise ValidationError({"url": _("Enter the backend's address.")})


MOST_UNANSWERED = 100


def validate_minutes(minutes: float) -> None:
    if not 0 < minutes <= LONGEST_MINUTES:
        raise ValidationError(_("Enter a number of minutes above 0 and within ten years."))


def validate_snooze(until: datetime) -> None:
    if not 2000 <= until.year <= timezone.now().year + 10:
        raise ValidationError(_("Enter a time within ten years."))


def validate_zone(name: str) -> None:
    if zone_named(name) is None:
        raise ValidationError(_("Enter a time zone such as Europe/Lisbon or Asia/Shanghai."))


def _is_weekday(day: object) -> bool:
    return type(day) is int and 0 <= day <= 6


def _is_domain(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= 100 and name.isprintable()


class Nudge(models.Model):
    """What the person wants said after a silence, where, and when not."""

    name = models.CharField(_("name"), max_length=100, unique=True)
    enabled = models.BooleanField(_("switched on"), default=True)
    backend = models.ForeignKey(
        Backend, models.PROTECT, related_name="nudges", verbose_name=_("chat backend")
    )
    follow_settings = models.BooleanField(
        _("follow the gateway's settings"),
        default=False,
        help_text=_("The gateway's own settings page then decides the conversation, message and intervals."),
    )
    conversation = models.CharField(
        _("conversation"), max_length=LONGEST_ID, blank=True, help_text=_("Empty means the most recent.")
    )
    message = models.TextField(
        _("message"),
        blank=True,
        validators=[MaxLengthValidator(LONGEST_TEXT)],
        help_text=_("Sent in your name, after “[nudge] ”. The assistant writes what you will read."),
    )
    interval_min = models.FloatField(
        _("shortest wait (minutes)"),
        default=30,
        validators=[validate_minutes],
        help_text=_("The first nudge comes this long after your last message."),
    )
    interval_max = models.FloatField(
        _("longest wait (minutes)"),
        default=60,
        validators=[validate_minutes],
        help_text=_("Later nudges wait a random time between the two."),
    )
    vary_first_wait = models.BooleanField(_("vary the first wait too"), default=False)

    time_zone = models.CharField(
        _("time zone"),
        max_length=64,
        blank=True,
        validators=[validate_zone],
        help_text=_("Yours, such as Asia/Shanghai. Empty means the server's."),
    )
    quiet_start = models.TimeField(_("quiet from"), null=True, blank=True)
    quiet_end = models.TimeField(_("quiet until"), null=True, blank=True)
    quiet_days = models.JSONField(
        _("quiet days"), default=list, blank=True, help_text="Weekdays without nudges; Monday is 0."
    )
    max_unanswered = models.PositiveSmallIntegerField(
        _("stop after unanswered nudges"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_UNANSWERED)],
        help_text=_("Waits double on the way there, and your reply resets the count. Empty means no limit."),
    )
    max_per_day = models.PositiveSmallIntegerField(
        _("most nudges a day"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(1000)],
        help_text=_("Counted from midnight in your time zone. Empty means no limit."),
    )
    snoozed_until = models.DateTimeField(
        _("snoozed until"), null=True, blank=True, validators=[validate_snooze]
    )

    domains = models.JSONField(
        _("allowed memory domains"),
        default=list,
        blank=True,
        help_text="Placeholders use only these domains; “commands” allows lessons. Empty allows all.",
    )
    data_url = models.CharField(
        _("data address"),
        max_length=2000,
        blank=True,
        validators=[validate_web_address],
        help_text=_("Its text replaces {{data}}. It may hold a key, so only its host is shown again."),
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("nudge")
        verbose_name_plural = _("nudges")
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        errors = self._content_errors() | self._timing_errors()
        if errors:
            raise ValidationError(errors)

    def _content_errors(self) -> dict[str, str]:
        errors = {}
        if self.follow_settings and self.backend_id and self.backend.kind != Backend.Kind.GATEWAY:
            errors["follow_settings"] = str(_("Only a chat gateway has settings to follow."))
        if not self.follow_settings and not self.message.strip():
            errors["message"] = str(_("Write the message to send."))
        if "data" in names_in(self.message) and not self.data_url:
            errors["data_url"] = str(_("The message uses {{data}}, so enter the address to read it from."))
        if not isinstance(self.domains, list) or not all(map(_is_domain, self.domains)):
            errors["domains"] = str(_("Enter a list of domain names."))
        return errors

    def _timing_errors(self) -> dict[str, str]:
        errors = {}
        if self.interval_min and self.interval_max and self.interval_min > self.interval_max:
            errors["interval_min"] = str(_("The shortest wait cannot be above the longest wait."))
        if (self.quiet_start is None) != (self.quiet_end is None):
            missing = "quiet_start" if self.quiet_start is None else "quiet_end"
            errors[missing] = str(_("Set both ends of the quiet hours, or neither."))
        elif self.quiet_start is not None and self.quiet_start == self.quiet_end:
            errors["quiet_end"] = str(_("Quiet hours cannot end when they start."))
        if not isinstance(self.quiet_days, list) or not all(map(_is_weekday, self.quiet_days)):
            errors["quiet_days"] = str(_("Enter a list of weekdays, from 0 for Monday to 6 for Sunday."))
        elif len(set(self.quiet_days)) == 7:
            errors["quiet_days"] = str(_("Leave one day open, or switch the nudge off."))
        return errors

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.time_zone) if self.time_zone else server_zone()

    @property
    def quiet(self) -> Quiet:
        return Quiet(self.zone, self.quiet_start, self.quiet_end, frozenset(self.quiet_days))

    @property
    def snoozing(self) -> bool:
        return self.snoozed_until is not None and self.snoozed_until > timezone.now()

    @property
    def uses_memory(self) -> bool:
        """Whether what Familiar remembers can get into it. A gateway's settings may ask for anything."""
        own_chat = self.backend.kind == Backend.Kind.CHAT
        return own_chat or self.follow_settings or bool(names_in(self.message) & MEMORY)

    @property
    def own_choices(self) -> Choices:
        return Choices(True, self.conversation, self.message, self.interval_min, self.interval_max)

    def pace(self, choices: Choices) -> Pace:
        return Pace(
            minimum=timedelta(minutes=choices.interval_min),
            maximum=timedelta(minutes=choices.interval_max),
            vary_first_wait=self.vary_first_wait,
            max_unanswered=self.max_unanswered,
            max_per_day=self.max_per_day,
            snoozed_until=self.snoozed_until,
            quiet=self.quiet,
        )


class Claimable(models.Model):
    """Work that falls due at `run_at`, for one worker at a time. See `nudges.claims`."""

    run_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    holder = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Timers(models.Manager["Timer"]):
    def check_soon(self, nudges: models.QuerySet[Nudge]) -> None:
        """For when a conversation is known to have changed."""
        self.filter(nudge__in=nudges, nudge__enabled=True).update(run_at=timezone.now(), failures=0)

    def failing_by_backend(self) -> list["Timer"]:
        """One failing timer for each backend that has any."""
        failing = self.filter(reason__in=FAULTS, nudge__enabled=True).select_related("nudge__backend")
        return list({timer.nudge.backend_id: timer for timer in failing}.values())


class Timer(Claimable):
    """What the last check of a nudge found. Apart from Nudge, so that saving a form cannot overwrite it."""

    nudge = models.OneToOneField(Nudge, models.CASCADE, primary_key=True, related_name="timer")
    due_at = models.DateTimeField(null=True)
    reason = models.CharField(max_length=30, choices=Reason, default=Reason.UNCHECKED)
    detail = models.TextField(blank=True)
    conversation = models.TextField(blank=True)
    unanswered = models.PositiveIntegerField(default=0)
    failures = models.PositiveIntegerField(default=0)
    checked_at = models.DateTimeField(null=True)

    objects = Timers()

    def __str__(self) -> str:
        return explain(self.reason, self.detail)

    @property
    def failing(self) -> bool:
        return self.reason in FAULTS
