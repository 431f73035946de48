"""Finds the parts of a text that stand in `<private>` tags. Standard library only.

The same letters are also a type in `PKey<Private>`, and a stand-in in the log line "connect to <private>
failed". Such a doubtful tag hides something only if it is closed. Any other hides the rest of the text.
"""

import re
from itertools import accumulate
from typing import Any, NamedTuple

PRIVATE_MARK = "[private]"
UNCLOSED_MARK = "[private, never closed]"

# As written, and as JSON or HTML escapes it.
_TAG = re.compile(
    r"(?:<|\\{1,4}u003c|&lt;)(?P<slash>\\{0,4}/)?private\s{0,9}(?:>|\\{1,4}u003e|&gt;)", re.IGNORECASE
)
_CONTEXT = 200  # characters of its line that are read on each side of a tag
_LOG_LINE = re.compile(r"\d\d:\d\d:\d\d|\w\[\d+(?::\w+)?\]|\b(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FATAL)\b")
_BEFORE_A_NOUN = re.compile(r"\b(?:a|the|to|for|from|at|on|of|in|by|via|with|as) $", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur)\b[^:.!?`\"]*$")
_LINE_PREFIX = re.compile(r"[\s\d+→|#/*-]*")  # a diff's sign, a line's number or a comment's mark


class Part(NamedTuple):
    start: int
    end: int
    mark: str = PRIVATE_MARK


def remove_private(text: str) -> str:
    return remove_private_lines([text])[0]


def remove_private_lines(lines: list[str]) -> list[str]:
    """Remove the private parts of a text that is kept as a list of lines, such as a patch."""
    text = "\n".join(lines)
    parts = private_parts(text)
    if not parts:
        return lines
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    return [_without(parts, line, start) for line, start in zip(lines, starts, strict=False)]


def _without(parts: list[Part], line: str, start: int) -> str:
    kept, position = [], 0
    for part in parts:
        if part.start < start + len(line) and part.end > start:
            kept += [line[position : max(part.start - start, 0)], part.mark]
            position = part.end - start
    return "".join(kept) + line[position:]


def hide_private_edit(payload: dict[str, Any]) -> dict[str, Any]:
    """Hide an edit that begins or ends inside a private part of a file. It does not show both tags."""
    call, result = payload.get("tool_input"), payload.get("tool_response")
    if not (isinstance(call, dict) and isinstance(result, dict)):
        return payload
    original, replaced = result.get("originalFile"), call.get("old_string")
    if not (isinstance(original, str) and isinstance(replaced, str) and replaced):
        return payload
    edges = (edge for found in re.finditer(re.escape(replaced), original) for edge in found.span())
    parts = private_parts(original)
    if not parts or not any(part.start < edge < part.end for edge in edges for part in parts):
        return payload
    hidden = {"old_string": PRIVATE_MARK, "new_string": PRIVATE_MARK}
    return payload | {"tool_input": call | hidden, "tool_response": {"filePath": result.get("filePath")}}


def private_parts(text: str) -> list[Part]:
    """The parts to hide, with their tags, in order. Tags may nest."""
    if "private" not in text.lower():
        return []
    parts: list[Part] = []
    sure: list[int] = []
    doubtful: list[int] = []
    for tag in _TAG.finditer(text):
        before = text[max(tag.start() - _CONTEXT, 0) : tag.start()].rpartition("\n")[2]
        after = text[tag.end() : tag.end() + _CONTEXT].partition("\n")[0]
        if not tag["slash"]:
            (doubtful if _may_be_no_tag(tag[0], before, after) else sure).append(tag.start())
        elif opened := sure or doubtful:
            _add(parts, Part(opened.pop(), tag.end()))
        elif _LINE_PREFIX.fullmatch(before) and not after.strip():
            _add(parts, Part(0, tag.end()))  # an excerpt that begins inside a private part
    if sure:
        _add(parts, Part(sure[0], len(text), UNCLOSED_MARK))
    return parts


def _add(parts: list[Part], new: Part) -> None:
    """Add a part that ends after all the others, in place of those that it overlaps."""
    while parts and parts[-1].end > new.start:
        new = new._replace(start=min(new.start, parts.pop().start))
    parts.append(new)


def _may_be_no_tag(tag: str, before: str, after: str) -> bool:
    """Is this opening tag perhaps a type's argument, a log's stand-in, or talk about the tag itself?"""
    if re.match(r"\w", after):
        return False
    is_type = "Private" in tag and re.search(r"(?:[A-Za-z0-9_]|::)$", before)
    is_quoted = before[-1:] + after[:1] in ("``", '""', "''", "()", "[]", "“”")
    is_value = re.search(r"\w=$", before) or _LOG_LINE.search(before)
    is_noun = _BEFORE_A_NOUN.search(before) and not _FIRST_PERSON.search(before)
    return bool(is_type or is_quoted or is_value or is_noun)
