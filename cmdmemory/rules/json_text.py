"""Change one value in a JSON document, and leave every other byte as its author wrote it."""

import json
import re
from collections.abc import Sequence
from typing import Any

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[ \t\r\n:,]*")


def put(text: str, path: Sequence[str], value: Any) -> str:
    """Set the value under these keys of a valid JSON object, adding the objects that are missing."""
    start = text.index("{")
    for depth, key in enumerate(path):
        spans, last_end = _members(text, start)
        if key not in spans:
            for outer in reversed(path[depth + 1 :]):
                value = {outer: value}
            return _add_member(text, start, last_end, key, value, depth + 1)
        start, end = spans[key]
    was_on_one_line = "\n" not in text[start:end] and bool(json.loads(text[start:end]))
    dumped = json.dumps(value, ensure_ascii=False) if was_on_one_line else _dump(text, value, len(path))
    return text[:start] + dumped + text[end:]


def _members(text: str, start: int) -> tuple[dict[str, tuple[int, int]], int]:
    """Where each value of the object at `start` lies, and where the last one ends."""
    spans, end = {}, start + 1
    while text[position := _skip(text, end)] != "}":
        key, position = _DECODER.raw_decode(text, position)
        position = _skip(text, position)
        end = _DECODER.raw_decode(text, position)[1]
        spans[key] = (position, end)
    return spans, end


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position


def _add_member(text: str, start: int, last_end: int, key: str, value: Any, depth: int) -> str:
    if last_end == start + 1:
        return text[:start] + _dump(text, {key: value}, depth - 1) + text[text.index("}", start) + 1 :]
    if "\n" not in text[start:last_end]:
        member = f" {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}"
    else:
        member = f"{_line_break(text, depth)}{json.dumps(key)}: {_dump(text, value, depth)}"
    return f"{text[:last_end]},{member}{text[last_end:]}"


def _dump(text: str, value: Any, depth: int) -> str:
    return json.dumps(value, ensure_ascii=False, indent=_indent(text)).replace("\n", _line_break(text, depth))


def _indent(text: str) -> str:
    first_key = re.search(r'\n([ \t]*)"', text)
    return first_key[1] if first_key else "  "


def _line_break(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _indent(text) * depth
