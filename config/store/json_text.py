"""Rewrites JSON text so that only what changed looks different."""

import json
import re
from dataclasses import dataclass
from typing import Any

_SPACE = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Style:
    indent: str | None  # None in a file of one line
    newline: str


@dataclass(frozen=True)
class _Member:
    lead: str  # the space before it
    label: str  # `"key": `, or nothing in a list
    key: str | None
    text: str
    value: Any


def rewrite(text: str, new: dict[str, Any]) -> str:
    """`text`, a JSON object or blank, changed to hold `new`."""
    body = text.strip()
    newline = "\r\n" if "\r\n" in text else "\n"
    if not body:
        return _fresh(new, _Style("  ", newline), "") + newline
    old = json.loads(body)
    indented = re.search(r"\n([ \t]*)\S", body)
    indent = "  " if not old else indented[1] if indented else None
    before, _, after = text.partition(body)
    return before + _rewrite(body, old, new, _Style(indent, newline), "") + after


def _rewrite(text: str, old: Any, new: Any, style: _Style, margin: str) -> str:
    if _same(old, new):
        return text
    if not (old and new and isinstance(old, dict | list) and type(old) is type(new)):
        return _fresh(new, style, margin)
    members, closing = _split(text)
    usual_lead = members[-1].lead if len(members) > 1 or "\n" in members[0].lead else " "
    parts = []
    for position, (key, value, member) in enumerate(_pair(members, new)):
        lead = members[position].lead if position < len(members) else usual_lead
        inner = lead.rpartition("\n")[2] if "\n" in lead else margin
        if member:
            parts.append(lead + member.label + _rewrite(member.text, member.value, value, style, inner))
        else:
            label = "" if key is None else json.dumps(key, ensure_ascii=False) + ": "
            parts.append(lead + label + _fresh(value, style, inner))
    return text[0] + ",".join(parts) + closing


def _pair(members: list[_Member], new: Any) -> list[tuple[str | None, Any, _Member | None]]:
    """Each new key and value, with the member whose text it can start from."""
    if isinstance(new, dict):
        by_key = {member.key: member for member in members}
        return [(key, value, by_key.get(key)) for key, value in new.items()]
    unused = dict(enumerate(members))
    found = []
    for value in new:
        same = (index for index, member in unused.items() if _same(member.value, value))
        found.append(unused.pop(next(same, -1), None))
    return [(None, value, found[index] or unused.get(index)) for index, value in enumerate(new)]


def _split(text: str) -> tuple[list[_Member], str]:
    """The members of a valid, non-empty object or list, and the text that closes it."""
    members = []
    position = 1
    while True:
        start = value_start = _skip(_SPACE, text, position)
        key = None
        if text[0] == "{":
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _skip(_COLON, text, key_end)
        value, end = _DECODER.raw_decode(text, value_start)
        members.append(
            _Member(text[position:start], text[start:value_start], key, text[value_start:end], value)
        )
        position = _skip(_SPACE, text, end) + 1
        if text[position - 1] != ",":
            return members, text[end:]


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _fresh(value: Any, style: _Style, margin: str) -> str:
    return json.dumps(value, ensure_ascii=False, indent=style.indent).replace("\n", style.newline + margin)


def _same(old: Any, new: Any) -> bool:
    # The second test tells true from 1, and one order of keys from another.
    return bool(old == new) and json.dumps(old) == json.dumps(new)
