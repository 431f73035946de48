"""What models and gateways answer with: server-sent events, and the words of a refusal.

Standard library only, since the nudges' models load it.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from config.nested import value_at

DONE = "[DONE]"
REASONING_TAGS = "think|thinking|thought|reasoning"
# Not str.splitlines or httpx's iter_lines: they also split at U+2028 and others, which are legal inside JSON.
_LINE_END = re.compile(r"\r\n|\r|\n")


def read_events(chunks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    """Each event's name and its JSON document, or its text if it is no JSON, or None if it has no data.

    A line that is a whole document is given at once: many servers send no blank line after it.
    """
    name, is_told = "", False
    partial: list[str] = []
    for line in _lines(chunks):
        field, _colon, value = (part.strip() for part in line.partition(":"))
        if field == "event":
            name, is_told = value, False
        elif field == "data" and value:
            document, is_told = parse(value), True
            if partial or (isinstance(document, str) and document != DONE):
                partial.append(value)
            else:
                yield name, document
        elif not line:
            if partial:
                whole = parse("\n".join(partial))
                for document in map(parse, partial) if isinstance(whole, str) else [whole]:
                    yield name, document
            elif name and not is_told:
                yield name, None
            name, partial = "", []


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    partial: list[str] = []
    after_return = False
    for text in codecs.iterdecode(chunks, "utf-8-sig", "replace"):
        first, *others = _LINE_END.split(text.removeprefix("\n") if after_return else text)
        after_return = text.endswith("\r")
        partial.append(first)
        for piece in others:
            yield "".join(partial)
            partial = [piece]
    yield "".join(partial)
    yield ""  # Many servers close without the blank line that ends the last event.


def is_cut_short(document: object) -> bool:
    return isinstance(document, str) and document.startswith("{")


def parse(data: str | bytes) -> Any:
    """The JSON document, or else the text."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return data if isinstance(data, str) else data.decode(errors="replace")


def is_error(document: object) -> bool:
    marks = value_at(document, "type"), value_at(document, "choices", 0, "finish_reason")
    return bool(value_at(document, "error") or value_at(document, "response", "error")) or "error" in marks


def reason_in(document: object) -> str:
    """A server's own words, wherever its kind puts them. A proxy's HTML page has none worth showing."""
    places = (
        *(("error", "message"), (0, "error", "message"), ("response", "error", "message"), ("error",)),
        *(("message",), ("detail",), ("data", "message"), ()),
    )
    words = next((found for place in places if isinstance(found := value_at(document, *place), str)), "")
    return "" if words.lstrip().startswith("<") else " ".join(words.split())


def whole_characters(text: str) -> str:
    """A stream may part the two halves of an emoji. They are joined, and a half that is alone is left out."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
