"""The model's reply: reading it from server-sent events, and what of it is pushed."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from config.nested import value_at

LONGEST_REPLY = 20_000
PUSHED_CHARACTERS = 200
_TAGS = "think|thinking|thought|reasoning"
_REASONING = re.compile(rf"<({_TAGS})>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
# Some chat templates leave the opening tag in the prompt.
_REASONING_UNOPENED = re.compile(rf"\A.*</(?:{_TAGS})>", re.DOTALL | re.IGNORECASE)
STARTS = ("message_start", "response.created")
ENDS = ("message_stop", "response.completed", "response.incomplete")


def whole_characters(text: str) -> str:
    """Rejoin emoji whose halves came in separate JSON chunks, and replace halves left over."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def without_reasoning(reply: str) -> str:
    return _REASONING_UNOPENED.sub("", _REASONING.sub("", reply)).strip()


def declines(reply: str) -> bool:
    """Whether the model chose to say nothing. Models like to dress the word up, or to muse around it."""
    words = reply.strip(" \t\r\n`*_\"'“”.。!！()[]（）").replace("\\_", "_")
    return not words or words.startswith("NO_REPLY\n") or words.endswith("NO_REPLY")


def excerpt(reply: str) -> str:
    return reply[:PUSHED_CHARACTERS]


# Not str.splitlines: it also splits at U+2028 and others, which are legal inside JSON.
LINE_END = re.compile(r"\r\n|\r|\n")


class StreamError(ValueError):
    """The stream reported an error, was cut short, or was no event stream."""


def read_reply(chunks: Iterable[bytes]) -> str:
    """A stream that marks its start must mark its end. Any other ends with its connection."""
    parts: list[str] = []
    unfinished = False
    for name, data in _events(_lines(chunks)):
        if name == "error":
            raise StreamError(_error_in(_parse(data)) or data[:300] or _("error event"))
        for document in _documents(data):
            if document == "[DONE]":
                return whole_characters("".join(parts))
            if error := _error_in(document):
                raise StreamError(error)
            kind = value_at(document, "type") or name
            unfinished = kind in STARTS or (unfinished and kind not in ENDS)
            parts.append(_text_in(document))
    if unfinished:
        raise StreamError(_("the stream ended before the reply did"))
    if not parts:
        raise StreamError(_("the answer held no events"))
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
            if data or name in ("error", *ENDS):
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
            raise StreamError(_("an event was cut short"))
        yield document


def _parse(data: str) -> object:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return data


def reason_in(body: bytes) -> str:
    """A refusal's own words: JSON's message, or plain text. An HTML page has none worth showing."""
    document = _parse(body.decode(errors="replace"))
    places = (("error", "message"), ("error",), ("message",), ("detail",), ("data", "message"), ())
    words = next((found for place in places if isinstance(found := value_at(document, *place), str)), "")
    return "" if words.lstrip().startswith("<") else " ".join(words.split())


def _error_in(document: object) -> str:
    error = value_at(document, "error") or value_at(document, "response", "error")
    marks = value_at(document, "type"), value_at(document, "choices", 0, "finish_reason")
    if not error and "error" not in marks:
        return ""
    for words in (value_at(error, "message"), error, value_at(document, "message")):
        if words and isinstance(words, str):
            return words[:300]
    return _("error event")


def _text_in(document: object) -> str:
    """The visible words of an event. Thinking and tool calls travel under other keys."""
    kind = value_at(document, "type")
    if kind == "content_block_delta":
        text = value_at(document, "delta", "text")
    elif kind == "content_block_start":
        text = value_at(document, "content_block", "text")
    elif kind == "response.output_text.delta":
        text = value_at(document, "delta")
    else:
        text = value_at(document, "choices", 0, "delta", "content")
    return text if isinstance(text, str) else ""
