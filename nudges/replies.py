"""The model's reply: reading it from server-sent events, and what of it is pushed."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

LONGEST_REPLY = 20_000
PUSHED_CHARACTERS = 200


def whole_characters(text: str) -> str:
    """Rejoin emoji whose halves came in separate JSON chunks, and replace halves left over."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def declines(reply: str) -> bool:
    """Whether the model chose to say nothing. Models like to dress the word in Markdown."""
    return reply.strip(" \t\r\n`*\"'.。") in ("", "NO_REPLY", r"NO\_REPLY")


def excerpt(reply: str) -> str:
    return reply[:PUSHED_CHARACTERS]


# Not str.splitlines: it also splits at U+2028 and others, which are legal inside JSON.
LINE_END = re.compile(r"\r\n|\r|\n")


class StreamError(ValueError):
    """The stream reported an error, was cut short, or was no event stream."""


def read_reply(chunks: Iterable[bytes]) -> str:
    parts: list[str] = []
    for name, data in _events(_lines(chunks)):
        if name == "error":
            raise StreamError(_error_in(_parse(data)) or data[:300] or "error event")
        for document in _documents(data):
            if document == "[DONE]":
                return whole_characters("".join(parts))
            if error := _error_in(document):
                raise StreamError(error)
            parts.append(_text_in(document))
    if not parts:
        raise StreamError("the answer held no events")
    return whole_characters("".join(parts))


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    partial: list[str] = []
    after_return = False
    for text in codecs.iterdecode(chunks, "utf-8-sig", "replace"):
        first, *others = LINE_END.split(text.removeprefix("\n") if after_return else text)
        after_return = text.endswith("\r")
        partial.append(first)
        for piece in others:
            yield "".join(partial)
            partial = [piece]
    yield "".join(partial)
    yield ""  # Many gateways close without the blank line that ends the last event.


def _events(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    name, data = "", []
    for line in lines:
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.strip())
        elif field == "event":
            name = value.strip()
        elif not line:
            if data or name == "error":
                yield name, "\n".join(data)
            name, data = "", []


def _documents(data: str) -> Iterator[object]:
    """One document over several lines, as the standard has it, or one a line, as many gateways do."""
    whole = _parse(data)
    if not isinstance(whole, str):
        yield whole
        return
    for document in map(_parse, data.split("\n")):
        if isinstance(document, str) and document.startswith("{"):
            raise StreamError("an event was cut short")
        yield document


def _parse(data: str) -> object:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return data


def _dig(value: Any, *path: str | int) -> Any:
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def _error_in(document: object) -> str:
    error = _dig(document, "error") or _dig(document, "response", "error")
    if not error and "error" not in (_dig(document, "type"), _dig(document, "choices", 0, "finish_reason")):
        return ""
    for words in (_dig(error, "message"), error, _dig(document, "message")):
        if words and isinstance(words, str):
            return words[:300]
    return "error event"


def _text_in(document: object) -> str:
    """The visible words of an event. Thinking and tool calls travel under other keys."""
    kind = _dig(document, "type")
    if kind == "content_block_delta":
        text = _dig(document, "delta", "text")
    elif kind == "content_block_start":
        text = _dig(document, "content_block", "text")
    elif kind == "response.output_text.delta":
        text = _dig(document, "delta")
    else:
        text = _dig(document, "choices", 0, "delta", "content")
    return text if isinstance(text, str) else ""
