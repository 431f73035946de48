"""What a backend says, as plain values: a conversation, its times, and a gateway's settings."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal

from django.utils.translation import gettext as _

from nudges.timing import LONGEST_MINUTES, Silence

MARK = "[nudge]"
NO_REPLY = "NO_REPLY"
TITLE_LENGTH = 80
LONGEST_REPLY = 20_000
_DRESSING = " \t\r\n`*_\"'“”.。!！()[]（）<>"
_NO_REPLY_AT_AN_END = re.compile(
    r"""
    \A (?i:no_reply) (?! [\w@] | \ [a-z] )  # first, unless it is part of an address or a sentence
    | (?<! [\w-] ) (?i:no_reply) \Z
    | \A (?i:no[\ -]?reply) \Z
    """,
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True)
class Message:
    speaker: Literal["person", "nudge", "assistant"]
    at: datetime | None
    text: str = ""
    error: str = ""


def is_nudge(text: str) -> bool:
    return text.lstrip().startswith(MARK)


def declines(reply: str) -> bool:
    """Say whether the model chose to say nothing. Models like to dress the word up, or to muse around it."""
    words = reply.strip(_DRESSING).replace("\\_", "_")
    return not words or bool(_NO_REPLY_AT_AN_END.search(words))


def title_from(message: str) -> str:
    """Return the start of a message. The ellipsis tells erasing that a phrase may be cut off there."""
    words = " ".join(message[:1000].split())
    return words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1] + "…"


def user_message(text: str, at: datetime | None) -> Message:
    """A message with the user's role, which is the person's unless it is marked as a nudge."""
    return Message("nudge" if is_nudge(text) else "person", at, text)


@dataclass(frozen=True)
class Conversation:
    """The end of a conversation, oldest message first."""

    id: str
    messages: Sequence[Message]
    busy: bool = False

    @property
    def last_user_at(self) -> datetime | None:
        """The backend's time for the newest message from the person or a nudge."""
        return max((m.at for m in self.messages if m.speaker != "assistant" and m.at), default=None)

    def silence(self, sent_at: Sequence[datetime]) -> Silence | None:
        """The current silence, or None if the person has never spoken.

        `sent_at` is our own record of nudges. Either record may lack some: a gateway need not
        store nudges, and another program may have sent them.
        """
        began_at = max((m.at for m in self.messages if m.speaker == "person" and m.at), default=None)
        if began_at is None:
            return None
        seen = [m.at for m in self.messages if m.speaker == "nudge" and m.at and m.at > began_at]
        ours = [at for at in sent_at if at > began_at]
        return Silence(began_at, max(len(seen), len(ours)), max(seen + ours, default=None))

    def answers_to_nudge(self, after: datetime) -> list[Message] | None:
        """The assistant's answers to the first nudge later than `after`; None if there is no such nudge.

        `after` is on the backend's clock, so a clock that differs from ours cannot hide a nudge.
        """
        answers: list[Message] | None = None
        for message in self.messages:
            if answers is None:
                if message.speaker == "nudge" and message.at and message.at > after:
                    answers = []
            elif message.speaker == "assistant":
                answers.append(message)
            else:
                break
        return answers


def read_timestamp(value: object, *, zone: tzinfo, now: datetime) -> datetime | None:
    """Read ISO 8601, or seconds, milli-, micro- or nanoseconds since 1970; None if it is neither."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        moment = _from_number(value) or _from_iso(str(value), zone, now)
    except (ValueError, OverflowError, OSError):
        return None
    # Zero and its like stand for "unknown". Read as 1970 they would nudge someone who just spoke.
    return moment if 2000 <= moment.year <= 2200 else None


def _from_number(value: str | float) -> datetime | None:
    try:
        seconds = float(value)
    except ValueError:
        return None
    for _unit in ("milli", "micro", "nano"):
        if seconds > 1e11:
            seconds /= 1000
    return datetime.fromtimestamp(seconds, UTC)


def _from_iso(text: str, zone: tzinfo, now: datetime) -> datetime:
    moment = datetime.fromisoformat(text.strip().upper())
    if moment.tzinfo:
        return moment.astimezone(UTC)
    # Without an offset it is UTC or the person's own time. The latest reading that has already
    # happened never makes the silence longer than it is.
    readings = [moment.replace(tzinfo=reading).astimezone(UTC) for reading in (UTC, zone)]
    return max((reading for reading in readings if reading <= now), default=min(readings))


LONGEST_ID = 200
LONGEST_TEXT = 10_000


@dataclass(frozen=True)
class Choices:
    enabled: bool
    conversation: str
    message: str
    interval_min: float
    interval_max: float


def read_choices(settings: object) -> Choices:
    """Read a proactive-nudge settings document; a ValueError names the key at fault."""
    if not isinstance(settings, dict):
        raise ValueError(_("the settings must be a JSON object"))
    push = settings.get("push") or {}
    if not isinstance(push, dict):
        raise ValueError(_("push must be a JSON object"))
    enabled = _switch(push.get("enabled"))
    conversation = _text(push, "conversation_id", LONGEST_ID)
    message = _text(push, "message", LONGEST_TEXT)
    minimum, maximum = _minutes(push, "intervalMin"), _minutes(push, "intervalMax")
    # A default never contradicts the one value that the person did set.
    minimum = minimum or min(30.0, maximum or 30.0)
    maximum = maximum or max(60.0, minimum)
    if minimum > maximum:
        raise ValueError(
            _("intervalMin (%(min)g) is above intervalMax (%(max)g)") % {"min": minimum, "max": maximum}
        )
    return Choices(enabled, conversation, message, minimum, maximum)


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "on", "yes", "false", "0", "off", "no", "none", ""):
        raise ValueError(_("enabled must be true or false"))
    return word in ("true", "1", "on", "yes")


def _text(push: dict[str, Any], key: str, longest: int) -> str:
    value = "" if push.get(key) is None else push[key]
    if isinstance(value, bool) or not isinstance(value, str | int) or len(str(value)) > longest:
        raise ValueError(
            _("%(key)s must be text of at most %(longest)d characters") % {"key": key, "longest": longest}
        )
    return str(value).strip()


def _minutes(push: dict[str, Any], key: str) -> float | None:
    value = push.get(key)
    if value is None or value == "":
        return None
    try:
        minutes = float(str(value))
    except ValueError:
        minutes = math.nan
    if not 0 < minutes <= LONGEST_MINUTES:
        raise ValueError(_("%s must be a number of minutes above 0 and within ten years") % key)
    return minutes
