"""Why a nudge is where it is, in words for the person."""

from datetime import timedelta

from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _


class Reason(models.TextChoices):
    UNCHECKED = "unchecked", _("Not checked yet.")
    WAITING = "waiting", _("Waiting for the silence to pass.")
    SET = "set", _("A reminder is set for this time.")
    QUIET = "quiet", _("Held until the quiet time ends.")
    SNOOZED = "snoozed", _("Snoozed.")
    CAPPED = "capped", _("The last nudges went unanswered. It resumes when you reply.")
    MAX_PER_DAY = "max_per_day", _("Held until tomorrow: today's limit of nudges is reached.")
    UNSURE = "unsure", _("The last nudge may still be answered, so no other is sent yet.")
    SENDING = "sending", _("A nudge is on its way, or its reply is awaited.")
    DISABLED = "disabled", _("Switched off.")
    DISABLED_THERE = "disabled_by_backend", _("Switched off in the backend's settings.")
    NO_MESSAGE = "no_message", _("The backend's settings hold no message to send.")
    NO_CONVERSATION = "no_conversation", _("The backend has no conversation yet.")
    NO_USER_MESSAGE = "no_user_message", _("The conversation has no user message yet.")
    SPOKEN = "spoken", _("The conversation moved on just before sending.")
    INTERRUPTED = "interrupted", _("Familiar was stopped in mid-send.")
    BUSY = "busy", _("The backend is busy.")
    NOT_LISTENING = "not_listening", _("No open Claude Code conversation of this project is listening.")
    PAUSED = "paused", _("Recording is paused, so Claude Code's silence is unknown.")

    NOT_CONFIGURED = "not_configured", _("The environment does not say how to reach the backend.")
    UNREACHABLE = "unreachable", _("The backend cannot be reached.")
    SLOW = "slow", _("The backend timed out.")
    UNAUTHORISED = "unauthorised", _("The backend refused the token.")
    HTTP_ERROR = "http_error", _("The backend answered with an error.")
    NOT_UNDERSTOOD = "not_understood", _("The backend's answer was not understood.")
    BAD_SETTINGS = "bad_settings", _("The backend's settings are invalid.")
    REPLY_FAILED = "reply_failed", _("The reply failed.")
    INTERNAL = "internal_error", _("Familiar ran into an error; its log has the details.")


FAULTS = frozenset(
    {
        Reason.NOT_CONFIGURED,
        Reason.UNREACHABLE,
        Reason.SLOW,
        Reason.UNAUTHORISED,
        Reason.HTTP_ERROR,
        Reason.NOT_UNDERSTOOD,
        Reason.BAD_SETTINGS,
        Reason.INTERNAL,
    }
)


def for_status(status: int) -> Reason:
    return Reason.UNAUTHORISED if status in (401, 403) else Reason.HTTP_ERROR


def explain(reason: str, detail: str = "") -> str:
    """A detail is stored as it was said, so one in English is translated here."""
    label, detail = str(Reason(reason).label) if reason else "", detail and gettext(detail)
    return f"{label} ({detail})" if label and detail else label or detail


class Obstacle(Exception):
    """What stands in a nudge's way: a fault to retry with back-off, or just a reason to wait."""

    def __init__(self, reason: Reason, detail: str = "", *, pause: timedelta | None = None) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail
        self.pause = pause  # how long the backend asked to be left alone

    def __str__(self) -> str:
        return explain(self.reason, self.detail)
