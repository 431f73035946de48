"""The person's MCP servers, and each call that the companion makes to a tool."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.privacy.redaction import scrub, scrub_json
from nudges.addresses import origin, validate_web_address
from nudges.models.chat import Turn
from nudges.models.nudge import Backend, Checked, Nudge, validate_token


def _are_texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(text, str) and "\0" not in text for text in values)


class ToolServer(Checked):
    """An MCP server, at an address or as a program on this machine."""

    name = models.CharField(_("name"), max_length=100)
    backend = models.ForeignKey(Backend, models.CASCADE, related_name="tool_servers")
    url = models.CharField(_("address"), max_length=2000, blank=True)
    token = models.CharField(_("token"), max_length=4000, blank=True, validators=[validate_token])
    command = models.JSONField(default=list, blank=True, help_text="The program and its arguments.")
    env = models.JSONField(default=dict, blank=True, help_text="Environment variables for the program.")
    allowed_tools = models.JSONField(default=list, blank=True, help_text="The tools that run without a tap.")
    # Kept here, so that no reply has to wait for a server before its first word.
    tools = models.JSONField(default=list, blank=True, editable=False, help_text="As the server listed them.")
    asked_at = models.DateTimeField(null=True, editable=False, help_text="When it was last asked for them.")
    last_error = models.TextField(blank=True, editable=False)

    KEPT_WHOLE = ("url", "token", "command", "env", "allowed_tools", "tools")  # by erasing

    class Meta:
        verbose_name = _("tool server")
        verbose_name_plural = _("tool servers")
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name

    @property
    def shown_url(self) -> str:
        """Return the address without its password and its query, where some services put a key."""
        return origin(self.url) + scrub(urlsplit(self.url).path)

    @property
    def shown_command(self) -> list[str]:
        return list(scrub_json(self.command))

    def field_checks(self) -> dict[str, Callable[[Any], None]]:
        return {"url": validate_web_address}

    def clean(self) -> None:
        errors = {}
        if self.backend_id and self.backend.kind != Backend.Kind.CHAT:
            errors["backend"] = _("Only the companion can be given tools here.")
        if ToolServer.objects.filter(backend=self.backend_id, name=self.name).exclude(pk=self.pk).exists():
            errors["name"] = _("Another tool server has this name.")
        if bool(self.url) == bool(self.command):
            errors["url"] = _("Give either an address or a command.")
        if not _are_texts(self.command) or not all(self.command[:1]):
            errors["command"] = _("Give the program and its arguments as a list of texts.")
        if self.token and not self.url:
            errors["token"] = _("A token goes with an address. Give a program its key as a variable.")
        if not isinstance(self.env, dict) or not _are_texts([*self.env, *self.env.values()]):
            errors["env"] = _("Give each variable as a name with a text.")
        elif self.env and not self.command:
            errors["env"] = _("Variables go with a command. Give an address its key as the token.")
        if not _are_texts(self.allowed_tools):
            errors["allowed_tools"] = _("Give a list of the tools' names.")
        if errors:
            raise ValidationError(errors)


class ToolCall(models.Model):
    """One call that the model asked for. It is stored before it runs, so that it never runs twice."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waits for you")
        READY = "ready", _("About to run")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        UNKNOWN = "unknown", _("Interrupted; it may have run")
        REFUSED = "refused", _("Refused")
        SKIPPED = "skipped", _("Not run")

    OWN_TITLES = {
        "recall": _("Search memory"),
        "capture_fact": _("Remember a fact"),
        "update_fact": _("Correct a fact"),
        "retract_fact": _("Withdraw a fact"),
        "settle_conflict": _("Settle a conflict"),
        "settle_work": _("Settle unfinished work"),
        "remind_me": _("Set a reminder"),
        "list_reminders": _("Look at the reminders"),
        "cancel_reminder": _("Cancel a reminder"),
    }

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="calls")
    round = models.PositiveSmallIntegerField(
        help_text="The calls that the model asked for together share it."
    )
    superseded = models.BooleanField(default=False, help_text="It was made for an earlier try at the reply.")
    call_id = models.CharField(max_length=200, help_text="The model's id for it.")
    name = models.CharField(max_length=100, help_text="The tool's name, as the model knows it.")
    tool = models.CharField(max_length=200, help_text="The tool's name, as its server knows it.")
    server = models.ForeignKey(ToolServer, models.SET_NULL, null=True, related_name="+")
    server_name = models.CharField(max_length=100, blank=True, help_text="Empty for Familiar's own tools.")
    arguments = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State)
    result = models.TextField(blank=True)
    had_effect = models.BooleanField(default=False, help_text="It ran, and may have changed something.")
    read_events = models.BooleanField(default=False, help_text="Its result may quote other conversations.")
    reminder = models.ForeignKey(Nudge, models.SET_NULL, null=True, related_name="+")
    echo = models.JSONField(default=dict, help_text="What the model wants back with it. Emptied at the end.")
    created_at = models.DateTimeField(default=timezone.now)

    KEPT_WHOLE = ("call_id", "name", "tool")  # by erasing

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        if self.server_name:
            return f"{self.server_name} · {self.tool}"
        return str(self.OWN_TITLES.get(self.tool) or self.tool or _("Unknown tool"))

    @property
    def shown_arguments(self) -> list[tuple[str, str]]:
        """Return each argument's name and text. Characters that a page would hide are spelled out."""
        shown = []
        for name, value in self.arguments.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            shown.append((_spelled_out(name), _spelled_out(text)))
        return shown


def _spelled_out(text: str) -> str:
    return "".join(sign if sign.isprintable() or sign.isspace() else ascii(sign)[1:-1] for sign in text)
