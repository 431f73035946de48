"""The model's reply: reading it from server-sent events, and what of it is pushed."""

import re
from collections.abc import Iterable

from django.utils.translation import gettext as _

from config.nested import value_at
from config.streams import (
    DONE,
    REASONING_TAGS,
    is_cut_short,
    is_error,
    read_events,
    reason_in,
    whole_characters,
)
from nudges.conversation import MARK

_REASONING = re.compile(rf"<({REASONING_TAGS})>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
# Some chat templates leave the opening tag in the prompt.
_REASONING_UNOPENED = re.compile(rf"\A.*</(?:{REASONING_TAGS})>", re.DOTALL | re.IGNORECASE)
STARTS = ("message_start", "response.created")
ENDS = ("message_stop", "response.completed")
# How OpenAI and Anthropic say that a reply ran out of tokens, or was stopped by a filter.
CUT = ("length", "content_filter", "max_tokens", "refusal", "model_context_window_exceeded")


def without_reasoning(reply: str) -> str:
    return _REASONING_UNOPENED.sub("", _REASONING.sub("", reply)).strip()


def without_mark(reply: str) -> str:
    """Drop the nudge's mark from the start of a reply, where a model has copied it."""
    return reply[len(MARK) :].lstrip(" :：\n") if reply.lower().startswith(MARK) else reply


class StreamError(ValueError):
    """The stream reported an error, was cut short, or was no event stream."""


def read_reply(chunks: Iterable[bytes]) -> str:
    """Return a gateway's reply. A stream that marks its start must also mark its end."""
    parts: list[str] = []
    unfinished = False
    for name, document in read_events(chunks):
        if document == DONE:
            return whole_characters("".join(parts))
        if name == "error" or is_error(document):
            raise StreamError(reason_in(document) or _("error event"))
        if is_cut_short(document):
            raise StreamError(_("an event was cut short"))
        kind = value_at(document, "type") or name
        if kind == "response.incomplete" or _stop_reason(document) in CUT:
            raise StreamError(_("the model's reply was cut off"))
        unfinished = kind in STARTS or (unfinished and kind not in ENDS)
        parts.append(_text_in(document))
    if unfinished:
        raise StreamError(_("the stream ended before the reply did"))
    if not parts:
        raise StreamError(_("the answer held no events"))
    return whole_characters("".join(parts))


def _stop_reason(document: object) -> object:
    return value_at(document, "choices", 0, "finish_reason") or value_at(document, "delta", "stop_reason")


def _text_in(document: object) -> str:
    """Return the visible words of an event. Thinking and tool calls travel under other keys."""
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
