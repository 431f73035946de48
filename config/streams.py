"""Reading what models and gateways answer with: server-sent events, and the words of a refusal."""

import json
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import httpx
from httpx_sse import EventSource

from config.nested import value_at

DONE = "[DONE]"
REASONING_TAGS = "think|thinking|thought|reasoning"


class TooLargeError(Exception):
    """The answer is larger than its reader allows."""


def read_chunks(response: httpx.Response, *, deadline: float, largest: int) -> Iterator[bytes]:
    """Yield the body until `deadline` on the monotonic clock. httpx alone times only each single read."""
    size = 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("")
        if size > largest:
            raise TooLargeError
        yield chunk


def read_events(chunks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    """Yield each event's name with its JSON document, or with its text if that is no JSON."""
    # Many servers close without the blank line that ends the last event.
    body = chain(chunks, [b"\n\n"])
    headers = {"Content-Type": "text/event-stream; charset=utf-8-sig"}
    for event in EventSource(httpx.Response(200, headers=headers, content=body)).iter_sse():
        document = parse(event.data.strip())
        if isinstance(document, str):
            # Some gateways send one document a line, with no blank lines between them.
            for line in document.split("\n"):
                yield event.event, parse(line)
        else:
            yield event.event, document


def is_cut_short(document: object) -> bool:
    """Say whether an event holds only the start of a JSON document."""
    return isinstance(document, str) and document.startswith("{")


def parse(data: str | bytes) -> Any:
    """Return the JSON document, or else the text."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return data if isinstance(data, str) else data.decode(errors="replace")


def is_error(document: object) -> bool:
    marks = value_at(document, "type"), value_at(document, "choices", 0, "finish_reason")
    return bool(value_at(document, "error") or value_at(document, "response", "error")) or "error" in marks


def reason_in(document: object) -> str:
    """Return a server's own words for a refusal. A proxy's HTML page has none worth showing."""
    # OpenRouter says only "Provider returned error", and quotes the provider's answer beside that.
    quoted = value_at(document, "error", "metadata", "raw")
    if quoted and (words := reason_in(parse(quoted) if isinstance(quoted, str) else quoted)):
        return words
    places = (
        ("error", "message"),
        (0, "error", "message"),
        ("response", "error", "message"),
        ("error",),
        ("message",),
        ("detail",),
        ("data", "message"),
        (),
    )
    words = next((found for place in places if isinstance(found := value_at(document, *place), str)), "")
    return "" if words.lstrip().startswith("<") else " ".join(words.split())


def whole_characters(text: str) -> str:
    """Join the two halves of an emoji that a stream has parted, and drop a half that is alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
