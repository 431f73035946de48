"""The items of a JSON list of any size, one at a time.

Streaming parsers give up at the first fault and refuse the half emoji that real exports hold. This reads on.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from config import importing as limits
from config.importing import Report

_CHUNK_LENGTH = 256 * 1024
_GAP = re.compile(r"[\s,\ufeff]*")
_NEXT_OBJECT = re.compile(r"(?<=[,\n])\s{0,200}\{")
_LONGEST_TOKEN = 16
_DECODER = json.JSONDecoder(strict=False)


class _UnreadableError(Exception):
    pass


def read_items(
    text: IO[str], report: Report, name: str, *, key: str, opening: str = r"\A\s*\["
) -> Iterator[tuple[str, Any]]:
    """Each item and its position. After a broken one, reading resumes at the next object that has `key`.

    The list starts where `opening` ends. Without one, the items are the file's top-level values.
    """
    window, number, lost = _Window(text), 0, False
    if in_list := re.search(opening, window.buffer):
        window.start = in_list.end()
    while (following := window.peek()) and not (following == "]" and not lost):
        position = f"{name}, item {number + 1}"
        try:
            item, end = window.decode()
        except _UnreadableError as error:
            if not lost:
                report.skip(position, str(error))
                number += 1
            lost = True
            window.skip_to_next_object()
            continue
        window.start = end
        if lost and not (isinstance(item, dict) and key in item):
            window.skip_to_next_object()
        else:
            lost, number = False, number + 1
            yield position, item
    if in_list and not following and not lost:
        report.skip(f"{name}, item {number + 1}", "the file ends before its list does")


class _Window:
    """The part of the file around `start`."""

    def __init__(self, text: IO[str]) -> None:
        self.text, self.buffer, self.start = text, text.read(_CHUNK_LENGTH), 0

    def _extend(self) -> bool:
        held = len(self.buffer) - self.start
        if more := self.text.read(max(_CHUNK_LENGTH, min(held, limits.RECORD_LENGTH + 1 - held))):
            self.buffer, self.start = self.buffer[self.start :] + more, 0
        return bool(more)

    def peek(self) -> str:
        """The first character of what comes next; empty at the end of the file."""
        while True:
            self.start = _GAP.match(self.buffer, self.start).end()  # type: ignore[union-attr]
            if self.start < len(self.buffer) or not self._extend():
                return self.buffer[self.start : self.start + 1]

    def decode(self) -> tuple[Any, int]:
        while True:
            try:
                return _DECODER.raw_decode(self.buffer, self.start)
            except json.JSONDecodeError as error:
                reason = f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting')})"
                cut = error.msg.startswith("Unterminated") or error.pos > len(self.buffer) - _LONGEST_TOKEN
            except (RecursionError, ValueError):
                reason, cut = "nested too deeply, or holds an endless number", False
            if cut and len(self.buffer) - self.start > limits.RECORD_LENGTH:
                raise _UnreadableError(f"longer than {limits.RECORD_LENGTH:,} characters")
            if not (cut and self._extend()):
                raise _UnreadableError(reason)

    def skip_to_next_object(self) -> None:
        while not (found := _NEXT_OBJECT.search(self.buffer, self.start + 1)):
            self.start = max(self.start, len(self.buffer) - 256)
            if not self._extend():
                self.start = len(self.buffer)
                return
        self.start = found.end() - 1
