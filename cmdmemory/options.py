"""The `commands` section of config.json."""

from typing import Literal, cast

from pydantic import Field
from pydantic.config import JsonDict

from config.options import Options, Section, _
from config.options import current as current_options

Destination = Literal["shared", "local", "ask", "off"]
DESTINATION_LABELS: JsonDict = {
    "shared": _("Write them for the team"),
    "local": _("Write them for me"),
    "ask": _("Ask me first"),
    "off": _("Make none"),
}


class CommandOptions(Section):
    guard: bool = Field(
        default=False,
        title=_("Guard"),
        description=_(
            "Stop a command that is known to fail, once per conversation, and tell the assistant the fix. "
            "Without the guard, the assistant reads a reminder only after the command has run."
        ),
    )
    lesson_failures: int = Field(
        default=2,
        ge=1,
        title=_("Failures that make a lesson"),
        description=_(
            "Commands must fail this often for one cause in one project. A fix is kept from the first time."
        ),
    )
    global_lesson_projects: int = Field(
        default=2,
        ge=2,
        title=_("Projects that make a global lesson"),
        description=_("The same cause must appear in this many projects."),
    )
    reminder_failures: int = Field(
        default=3,
        ge=1,
        title=_("Failures before a reminder"),
        description=_("A lesson is recalled once it has this many failures, or the confidence below."),
    )
    reminder_confidence: float = Field(
        default=0.8,
        ge=0,
        le=1,
        title=_("Confidence before a reminder"),
        description=_("Confidence is 0.8 after two failures and 0.95 after three or more."),
    )
    habit_successes: int = Field(
        default=5,
        ge=1,
        title=_("Successes that make a habit"),
        description=_("A harmless command that has no allow rule gets one hint after this many successes."),
    )
    promotion_count: int = Field(
        default=6,
        ge=1,
        title=_("Runs or approvals before an allow rule"),
        description=_("Successful runs of a read-only command, or your approvals of a test or linter."),
    )
    read_only_rules: Destination = Field(
        default="shared",
        title=_("Rules for read-only commands"),
        json_schema_extra={"labels": DESTINATION_LABELS},
        description=_(
            "The team's rules go into the project's .claude/settings.json, and yours into "
            "settings.local.json."
        ),
    )
    project_code_rules: Destination = Field(
        default="local",
        title=_("Rules for tests and linters"),
        json_schema_extra={"labels": DESTINATION_LABELS},
        description=_("If they are written for the team, your approvals bind your teammates too."),
    )
    trust_sdk_approvals: bool = Field(
        default=False,
        title=_("Count approvals from SDK hosts"),
        description=_("Turn this on only if the program that hosts Claude Code asks you before it approves."),
    )
    keep_days: int = Field(
        default=90,
        ge=0,
        le=36500,
        title=_("Days to keep each run"),
        description=_("Older runs and their output are deleted. Lessons and counts stay. 0 keeps them all."),
    )


class CommandMemoryOptions(Options):
    commands: CommandOptions = Field(default=CommandOptions(), title=_("Command memory"))


def current() -> CommandMemoryOptions:
    return cast(CommandMemoryOptions, current_options())
