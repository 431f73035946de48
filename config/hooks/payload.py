"""Makes a hook payload safe to keep. Standard library only."""

import json
from typing import Any

from config.privacy.redaction import scrub_json, storable

LONGEST_TEXT = 200_000
LARGEST_FIELD = 400_000
# The client's own names for things. Redacting one that looked like a secret would only break a join.
IDENTIFIERS = frozenset(
    {
        "cwd",
        "hook_event_name",
        "model",
        "permission_mode",
        "prompt_id",
        "session_id",
        "tool_name",
        "tool_use_id",
        "transcript_path",
    }
)
LONGEST_IDENTIFIER = 4096


def clean_payload(payload: dict[str, Any]) -> dict[str, Any]:
    return {storable(key): _clean_field(key, value) for key, value in payload.items()}


def _clean_field(key: str, value: Any) -> Any:
    if key in IDENTIFIERS and isinstance(value, str):
        return storable(value[:LONGEST_IDENTIFIER])
    if isinstance(value, dict | list) and _size(value) > LARGEST_FIELD:
        # A result of very many small parts would take too long to redact one by one.
        value = json.dumps(value, ensure_ascii=False, indent=0)
    return scrub_json(value, LONGEST_TEXT)


def _size(value: Any) -> int:
    """About how much work redacting the value is, in characters."""
    if isinstance(value, dict):
        return sum(len(key) + _size(item) for key, item in value.items())
    if isinstance(value, list):
        return sum(map(_size, value))
    return 50 + (min(len(value), LONGEST_TEXT // 2) if isinstance(value, str) else 0)
