"""Reading JSON that another program wrote, whose shape cannot be relied on."""

from typing import Any


def value_at(value: Any, *path: str | int) -> Any:
    """None where the path leads nowhere."""
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value
