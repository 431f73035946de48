"""A nudge, its backend and its timer."""

import os
from collections.abc import Callable, Collection
from datetime import datetime, timedelta, tzinfo
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from config.zones import server_zone, zone_named
from nudges.addresses import validate_backend_address, validate_web_address
from nudges.conversation import LONGEST_ID, LONGEST_TEXT, Choices
from nudges.placeholders import MEMORY, names_in
from nudges.reasons import FAULTS, Reason, explain
from nudges.timing import LONGEST_MINUTES, Pace, Quiet

validate_token = RegexValidator(r"\A[ -~]*\Z", _("Use only plain ASCII characters, on one line."))


class Checked(models.Model):
    """Checks fields with Familiar's own functions. As `validators`, migrations would import them."""

    class Meta:
        abstract = True

    def field_checks(self) -> dict[str, Callable[[Any], None]]:
        return {}

    def clean_fields(self, exclude: Collection[str] | None = None) -> None:
        errors: dict[str, Any] = {}
        try:
            super().clean_fields(exclude)
        except ValidationError as error:
            errors = error.error_dict
        for name, check in self.field_checks().items():
            value = getattr(self, name)
            if value not in (None, "") and name not in {*errors, *(exclude or ())}:
                try:
                    check(value)
                except ValidationError as error:
                    errors[name] = error.error_list
        if errors:
            raise ValidationError(errors)


class Backend(Checked):
    """A place where the person chats."""

    class Kind(models.TextChoices):
        CHAT = "chat", _("Familiar's own chat, with a model's address and key")
        GATEWAY = "gateway", _("Chat gateway")
        OPENCODE = "opencode", _("opencode server")
        CLAUDE_CODE = "claude-code", _("Live Claude Code conversation")

    name = models.CharField(_("name"), max_length=100)
    kind = models.CharField(_("kind"), max_length=20, choices=Kind, default=Kind.GATEWAY)
    url = models.CharField(
        _("address"),
        max_length=500,
        blank=True,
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
        help_text=_("The most of your memory and messages that the model is sent at once."),
    )
    from_environment = models.BooleanField(_("set by CHAT_API"), default=False, editable=False)

    # What the companion has learned about its model. Saving the backend forgets it.
    fitting_tokens = models.PositiveIntegerField(
        null=True, editable=False, help_text="The request size, in tokens, that it was found to accept."
    )
    tool_trouble = models.TextField(blank=True, editable=False, help_text="Why it last refused tools.")
    no_tools_until = models.DateTimeField(null=True, editable=False)
    # It outlives the conversation, so that deleting one does not lengthen the silence.
    spoken_at = models.DateTimeField(null=True, editable=False, help_text="When the person last wrote.")

    KEPT_WHOLE = ("url", "token", "project", "model")  # by erasing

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

    def field_checks(self) -> dict[str, Callable[[Any], None]]:
        return {"url": validate_backend_address}

    def clean(self) -> None:
        if self.kind != self.Kind.GATEWAY and self.pk and self.nudges.filter(follow_settings=True).exists():
            raise ValidationError({"kind": _("A nudge follows this gateway's settings. Change that first.")})
        if self.kind != self.Kind.CHAT and self.pk and self.chats.exists():
            raise ValidationError({"kind": _("Delete this backend's conversations first.")})
        if self.kind != self.Kind.CHAT and self.pk and self.nudges.exclude(remind_at=None).exists():
            raise ValidationError({"kind": _("Cancel this backend's reminders first.")})
        if self.kind == self.Kind.CHAT and not self.model.strip():
            raise ValidationError({"model": _("Enter the model's name.")})
        if self.kind == self.Kind.CLAUDE_CODE:
            if not os.path.isabs(os.path.expanduser(self.project)) or not self.project.isprintable():
                raise ValidationError({"project": _("Enter the full path of the project's folder.")})
        elif not self.url and not self.from_environment:
            raise ValidationError({"url": _("Enter the backend's address.")})

    @property
    def pacing_nudge(self) -> "Nudge | None":
        """Return the nudge that tells the person's time zone and quiet hours."""
        nudges = self.nudges.after_silence().order_by("-enabled", "id")
        return nudges.exclude(time_zone="").first() or nudges.first()

    @property
    def zone(self) -> tzinfo:
        nudge = self.pacing_nudge
        return nudge.zone if nudge else server_zone()


MOST_UNANSWERED = 100


def validate_minutes(minutes: float) -> None:
    if not 0 < minutes <= LONGEST_MINUTES:
        raise ValidationError(_("Enter a number of minutes above 0 and within ten years."))


def validate_snooze(until: datetime) -> None:
    if not 2000 <= until.year <= timezone.now().year + 10:
        raise ValidationError(_("Enter a time within ten years."))


@cache
def _zone_spellings() -> dict[str, str]:
    names = sorted(available_timezones(), key=len, reverse=True)
    cities = {name.rpartition("/")[2].lower(): name for name in names if not name.startswith("Etc/")}
    return cities | {name.lower(): name for name in names}


def zone_spelled(typed: str) -> str:
    """Return the zone's name, given it in any letter case or as its city alone. Empty if there is none."""
    return _zone_spellings().get(typed.strip().lower().replace(" ", "_"), "")


def validate_zone(name: str) -> None:
    if not zone_spelled(name):
        raise ValidationError(_("Enter a time zone such as Europe/Lisbon or Asia/Shanghai."))


def _is_weekday(day: object) -> bool:
    return type(day) is int and 0 <= day <= 6


def _is_domain(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= 100 and name.isprintable()


class NudgeQuerySet(models.QuerySet["Nudge"]):
    def after_silence(self) -> "NudgeQuerySet":
        return self.filter(repeat="")

    def reminders(self) -> "NudgeQuerySet":
        return self.exclude(repeat="")


class Nudge(Checked):
    """What the person wants said after a silence, where, and when not. A reminder has a time instead."""

    class Repeat(models.TextChoices):
        ONCE = "once", _("Once")
        HOURLY = "hourly", _("Every hour")
        DAILY = "daily", _("Every day")
        WEEKDAYS = "weekdays", _("Monday to Friday")
        WEEKLY = "weekly", _("Every week")
        MONTHLY = "monthly", _("Every month")
        YEARLY = "yearly", _("Every year")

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
        help_text=_("The first nudge comes this long after your last message."),
    )
    interval_max = models.FloatField(
        _("longest wait (minutes)"),
        default=60,
        help_text=_("Later nudges wait a random time between the two."),
    )
    vary_first_wait = models.BooleanField(_("vary the first wait too"), default=False)

    time_zone = models.CharField(
        _("time zone"),
        max_length=64,
        blank=True,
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
    snoozed_until = models.DateTimeField(_("snoozed until"), null=True, blank=True)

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
        help_text=_("Its text replaces {{data}}. It may hold a key, so only its host is shown again."),
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)

    # Only a reminder has these. Its `message` is what the person reads.
    repeat = models.CharField(max_length=10, choices=Repeat, blank=True, editable=False)
    every = models.PositiveSmallIntegerField(default=1, editable=False, help_text="2 is every other time.")
    first_at = models.DateTimeField(null=True, editable=False)
    remind_at = models.DateTimeField(
        null=True, editable=False, help_text="When it is next due. Empty after a one-off was sent."
    )
    look_up = models.TextField(blank=True, editable=False, help_text="What the model is to find out then.")

    objects = NudgeQuerySet.as_manager()

    KEPT_WHOLE = ("conversation", "time_zone", "domains", "data_url")  # by erasing

    class Meta:
        verbose_name = _("nudge")
        verbose_name_plural = _("nudges")
        ordering = ("id",)

    def __str__(self) -> str:
        return Truncator(self.message).chars(80) if self.is_reminder else self.name

    def get_absolute_url(self) -> str:
        """Return its page in the admin."""
        if self.is_reminder:
            return reverse("admin:nudges_reminder_changelist")
        return reverse("admin:nudges_nudge_change", args=[self.pk])

    def field_checks(self) -> dict[str, Callable[[Any], None]]:
        return {
            "interval_min": validate_minutes,
            "interval_max": validate_minutes,
            "time_zone": validate_zone,
            "snoozed_until": validate_snooze,
            "data_url": validate_web_address,
        }

    def clean(self) -> None:
        self.time_zone = zone_spelled(self.time_zone) or self.time_zone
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
        if self.interval_min and self.interval_max and self.interval_min > self.interval_max > 0:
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
    def is_reminder(self) -> bool:
        return bool(self.repeat)

    @property
    def zone(self) -> tzinfo:
        return (zone_named(self.time_zone) if self.time_zone else None) or server_zone()

    @property
    def quiet(self) -> Quiet:
        return Quiet(self.zone, self.quiet_start, self.quiet_end, frozenset(self.quiet_days))

    @property
    def snoozing(self) -> bool:
        return self.snoozed_until is not None and self.snoozed_until > timezone.now()

    @property
    def uses_memory(self) -> bool:
        """Say whether what Familiar remembers can get into it. A gateway's settings may ask for any."""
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


class Reminder(Nudge):
    """A nudge that comes at a set time, whatever the silence. See `nudges.reminders`."""

    class Meta:
        proxy = True
        verbose_name = _("reminder")
        verbose_name_plural = _("reminders")

    @property
    def rhythm(self) -> str:
        """Say how often it comes."""
        several = {
            "hourly": _("Every %d hours"),
            "daily": _("Every %d days"),
            "weekly": _("Every %d weeks"),
            "monthly": _("Every %d months"),
            "yearly": _("Every %d years"),
        }
        if self.every > 1 and self.repeat in several:
            return several[self.repeat] % self.every
        return self.get_repeat_display()


class Claimable(models.Model):
    """Work that falls due at `run_at`, for one worker at a time. See `nudges.claims`."""

    run_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    holder = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Timers(models.Manager["Timer"]):
    def check_soon(self, nudges: models.QuerySet[Nudge]) -> None:
        """Have these nudges checked at once, since their conversation has changed."""
        watching = self.filter(nudge__in=nudges, nudge__enabled=True, nudge__repeat="")
        watching.update(run_at=timezone.now(), failures=0)

    def failing_by_backend(self) -> list["Timer"]:
        """Return one failing timer for each backend that has any."""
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
