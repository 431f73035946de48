"""The three tools with which the model sets, lists and cancels reminders. Their words are for the model."""

from datetime import datetime, time, timedelta
from typing import Any, Literal

from django.utils import timezone
from django.utils.dateparse import parse_datetime, parse_time
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from config.errors import FamiliarError
from nudges import reminders
from nudges.models import Channel, Reminder, ToolCall
from nudges.placeholders import ENGLISH
from nudges.timing import LONGEST_MINUTES

MOST_LISTED = 50


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    def run(self, call: ToolCall) -> dict[str, Any]:
        raise NotImplementedError


class RemindMe(Arguments):
    """Set a reminder, which is pushed to the user at its time. Give `at` or `in_minutes`."""

    text: str = Field(min_length=1, max_length=500, description="What the user will read, in their language.")
    at: str = Field("", description="The first time, on the user's clock, such as 2026-03-02T17:00.")
    in_minutes: float = Field(0, ge=0, le=LONGEST_MINUTES)
    repeat: Literal["once", "hourly", "daily", "weekdays", "weekly", "monthly", "yearly"] = "once"
    every: int = Field(1, ge=1, le=100, description="With weekly, 2 is every other week.")
    look_up: str = Field(
        "", max_length=500, description="Only if the user wants you to check something with your tools then."
    )

    def run(self, call: ToolCall) -> dict[str, Any]:
        conversation = call.turn.conversation
        now = timezone.now().astimezone(conversation.backend.zone)
        call.reminder = reminder = reminders.set_reminder(
            conversation=conversation,
            text=self.text,
            first_at=self._first_time(now),
            repeat=self.repeat,
            every=self.every,
            look_up=self.look_up,
        )
        if Channel.objects.filter(enabled=True).exists():
            return _described(reminder)
        return _described(reminder) | {
            "note": "No device gets notifications, so it will only show in the chat."
        }

    def _first_time(self, now: datetime) -> datetime:
        if self.at:
            return _read_time(self.at, now)
        if self.in_minutes:
            return timezone.now() + timedelta(minutes=self.in_minutes)
        raise FamiliarError("Give `at` or `in_minutes`.")


def _read_time(text: str, now: datetime) -> datetime:
    """Read a date with a time, or a time of day, which means its next coming."""
    try:
        clock: time | None = parse_time(text) if ":" in text else None
        moment = parse_datetime(text.replace("/", "-")) if ":" in text else None
    except ValueError:
        clock = moment = None
    if moment:
        return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)
    if clock is None:
        raise FamiliarError("It must be a date with a time, such as 2026-03-02T17:00.", "at")
    today = datetime.combine(now.date(), clock, now.tzinfo)
    return today if today > now else today + timedelta(days=1)


class ListReminders(Arguments):
    """The reminders that are still to come, each with its id."""

    def run(self, call: ToolCall) -> dict[str, Any]:
        coming = reminders.coming_reminders()
        return {"count": coming.count(), "soonest": [_described(one) for one in coming[:MOST_LISTED]]}


class CancelReminder(Arguments):
    """Cancel a reminder, by its id from list_reminders. To move one, cancel it and set another."""

    id: int = Field(ge=1, lt=2**31)

    def run(self, call: ToolCall) -> dict[str, Any]:
        return {"cancelled": reminders.cancel_reminder(reminder_id=self.id).message}


def _described(reminder: Reminder) -> dict[str, Any]:
    when = reminder.remind_at and ENGLISH.moment(reminder.remind_at.astimezone(reminder.zone))
    every = {"every": reminder.every} if reminder.every > 1 else {}
    return {"id": reminder.pk, "text": reminder.message, "next": when, "repeat": reminder.repeat, **every}


TOOLS: dict[str, type[Arguments]] = {
    "remind_me": RemindMe,
    "list_reminders": ListReminders,
    "cancel_reminder": CancelReminder,
}


def schema_of(name: str) -> dict[str, Any]:
    """Return the tool's JSON Schema, with only the keys that every endpoint takes."""
    schema = TOOLS[name].model_json_schema()
    properties = {}
    for argument, field in schema["properties"].items():
        properties[argument] = {key: field[key] for key in ("type", "enum", "description") if key in field}
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def run_tool(call: ToolCall) -> dict[str, Any]:
    given = {name: value for name, value in call.arguments.items() if value not in (None, "")}
    try:
        arguments = TOOLS[call.tool].model_validate(given)
    except ValidationError as error:
        faults = [f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors()[:5]]
        raise FamiliarError(" ".join(faults)) from None
    return arguments.run(call)
