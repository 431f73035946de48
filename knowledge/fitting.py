"""Keeps a tool's result small enough for an assistant's context window. Scripts get whole records."""

import json
from collections.abc import Iterable
from typing import Any

from knowledge.limits import RESULT_LENGTH
from knowledge.text import spoken_length

# The longest text and the longest list, each step harsher. Lists come best first, so their ends go.
STEPS = ((2000, 100), (500, 100), (300, 50), (300, 30), (200, 20), (200, 10), (200, 5), (200, 2), (100, 1))


def fit(result: dict[str, Any]) -> dict[str, Any]:
    """The result itself, or as much of it as fits, with `truncated` set."""
    fitted = result
    for length, count in STEPS:
        if _size(fitted) <= RESULT_LENGTH:
            break
        fitted = _cut(result, length, count) | {"truncated": True}
    return fitted


def first_that_fit(records: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a list that is read page by page, where fewer whole records are better than many cut ones."""
    kept: list[dict[str, Any]] = []
    room = RESULT_LENGTH - 1000  # less the rest of the result
    for record in records:
        room -= _size(record) + 2
        if kept and room < 0:
            break
        kept.append(record)
    return kept


def _size(value: object) -> int:
    return spoken_length(json.dumps(value, ensure_ascii=False))


def _cut(value: Any, length: int, count: int) -> Any:
    if isinstance(value, dict):
        return {key: _cut(item, length, count) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, length, count) for item in value[:count]]
    return value[: length - 1] + "…" if isinstance(value, str) and len(value) > length else value
