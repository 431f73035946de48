"""The settings that a nudge either holds itself or takes from a gateway's `GET /settings`."""

import math
from dataclasses import dataclass
from typing import Any

from nudges.rules.placeholders import LONGEST_TEXT
from nudges.rules.timing import LONGEST_MINUTES

LONGEST_ID = 200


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
        raise ValueError("the settings must be a JSON object")
    push = settings.get("push") or {}
    if not isinstance(push, dict):
        raise ValueError("push must be a JSON object")
    enabled = _switch(push.get("enabled"))
    conversation = _text(push, "conversation_id", LONGEST_ID)
    message = _text(push, "message", LONGEST_TEXT)
    minimum, maximum = _minutes(push, "intervalMin"), _minutes(push, "intervalMax")
    # A default never contradicts the one value that the person did set.
    minimum = minimum or min(30.0, maximum or 30.0)
    maximum = maximum or max(60.0, minimum)
    if minimum > maximum:
        raise ValueError(f"intervalMin ({minimum:g}) is above intervalMax ({maximum:g})")
    return Choices(enabled, conversation, message, minimum, maximum)


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "1", "on", "yes", "false", "0", "off", "no", "none", ""):
        raise ValueError("enabled must be true or false")
    return word in ("true", "1", "on", "yes")


def _text(push: dict[str, Any], key: str, longest: int) -> str:
    value = "" if push.get(key) is None else push[key]
    if isinstance(value, bool) or not isinstance(value, str | int) or len(str(value)) > longest:
        raise ValueError(f"{key} must be text of at most {longest} characters")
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
        raise ValueError(f"{key} must be a number of minutes above 0 and within ten years")
    return minutes
