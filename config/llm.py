"""The one client for OpenAI-compatible endpoints, which consolidation and chat share."""

import math
import re
import ssl
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any
from urllib.request import getproxies_environment

import httpx
from django.utils.translation import gettext as _

from config.errors import FamiliarError
from config.nested import value_at
from config.privacy.redaction import scrub
from config.server.discovery import is_loopback
from config.streams import (
    DONE,
    REASONING_TAGS,
    is_cut_short,
    is_error,
    parse,
    read_events,
    reason_in,
    whole_characters,
)

LARGEST_ANSWER = 16 * 1024 * 1024
CONNECT_SECONDS = 10
LONGEST_PAUSE = timedelta(days=1)
REASON_LENGTH = 300
_THINK = re.compile(rf"\s*<(?:{REASONING_TAGS})>")
_END_THINK = re.compile(rf"</(?:{REASONING_TAGS})>")

Messages = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str = field(default="", repr=False)
    seconds: float = 120  # for the whole reply


@dataclass(frozen=True)
class Reply:
    text: str  # without the model's reasoning
    hit_limit: bool = False  # the model ran out of tokens


class ModelError(FamiliarError):
    """No usable reply. `status` and `retry_after` are the endpoint's, if it refused."""

    def __init__(self, message: str, *, status: int = 0, retry_after: timedelta | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class ModelTimeoutError(ModelError):
    """The reply was not complete in time."""


class ModelUnreachableError(ModelError):
    """The endpoint gave no answer at all."""


def complete(endpoint: Endpoint, messages: Messages, **fields: Any) -> Reply:
    """The whole reply. `fields` go into the request as they are, such as `response_format`."""
    return deque(_replies(endpoint, {"messages": messages, **fields}), maxlen=1).pop()


def stream(endpoint: Endpoint, messages: Messages, **fields: Any) -> Iterator[Reply]:
    """The reply so far, as it grows. The last is the whole; a stream that is cut short raises instead."""
    return _replies(endpoint, {"messages": messages, "stream": True, **fields})


def estimate_tokens(text: str) -> int:
    """On the high side for common tokenizers: a token for three ASCII characters, or one Chinese one."""
    return math.ceil(len(text.encode(errors="replace")) / 3)


def read_retry_after(header: str) -> timedelta | None:
    try:
        seconds = float(header)
    except ValueError:
        try:
            until = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return None
        seconds = (until.replace(tzinfo=until.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return timedelta(seconds=min(seconds, LONGEST_PAUSE.total_seconds())) if seconds >= 0 else None


def uses_proxy(url: str) -> bool:
    """Only proxy variables count: asking macOS for its proxies can crash a forked worker."""
    return not is_loopback(url) and bool(getproxies_environment())


@cache
def tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _replies(endpoint: Endpoint, request: dict[str, Any]) -> Iterator[Reply]:
    content = finish = ""
    for document, is_last in _documents(endpoint, request):
        if is_cut_short(document):
            raise ModelError(_("The model's reply was cut short."))
        if is_error(document):
            raise ModelError(_("The model failed: %s") % _reason(document, endpoint))
        part = value_at(document, "choices", 0, "delta") or value_at(document, "choices", 0, "message")
        content += _words(value_at(part, "content") or value_at(part, "refusal"))
        finish = value_at(document, "choices", 0, "finish_reason") or finish or ("stop" if is_last else "")
        text = _after_reasoning(whole_characters(content))
        may_be_tag = not finish and re.fullmatch("<[a-z]*", text)
        yield Reply("" if may_be_tag else text, finish == "length")
    if not finish:
        raise ModelError(_("The model's reply was cut short."))


def _after_reasoning(content: str) -> str:
    """Some templates leave the opening tag in the prompt. A pair of tags further on is part of the reply."""
    opening, closing = _THINK.match(content), _END_THINK.search(content)
    if closing and (opening or not _THINK.search(content, 0, closing.start())):
        return content[closing.end() :].lstrip()
    return "" if opening else content.lstrip()


def _documents(endpoint: Endpoint, request: dict[str, Any]) -> Iterator[tuple[Any, bool]]:
    """The answer's JSON documents, and whether each ends it. Either kind may answer either request."""
    deadline = time.monotonic() + endpoint.seconds
    url = endpoint.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        raise ModelError(_("The model's key holds a character that no key has."))
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    timeout = httpx.Timeout(endpoint.seconds, connect=min(endpoint.seconds, CONNECT_SECONDS))
    response = None
    try:
        with (
            httpx.Client(verify=tls_context(), timeout=timeout, trust_env=uses_proxy(url)) as client,
            client.stream(
                "POST", url, json={"model": endpoint.model, **request}, headers=headers
            ) as response,
        ):
            chunks = _within_limits(response, deadline)
            if not response.is_success:
                raise _refusal(response, parse(b"".join(chunks)), endpoint)
            if "event-stream" in response.headers.get("content-type", ""):
                for _name, document in read_events(chunks):
                    yield document, document == DONE
                    if document == DONE:
                        return
            else:
                yield _whole(b"".join(chunks)), True
    except httpx.TimeoutException:
        message = _("The model's endpoint timed out after %s ms.") % round(endpoint.seconds * 1000)
        raise ModelTimeoutError(message) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        if response is not None:
            raise ModelError(_("The model's reply was cut short.")) from None
        # Protocol errors may quote the header that they object to.
        cause = "" if isinstance(error, httpx.ProtocolError) else scrub(str(error))
        message = _("The model's endpoint cannot be reached (%s).") % (cause or type(error).__name__)
        raise ModelUnreachableError(message) from None


def _within_limits(response: httpx.Response, deadline: float) -> Iterator[bytes]:
    size = 0
    for chunk in response.iter_bytes():
        size += len(chunk)
        if time.monotonic() > deadline:  # httpx times each read alone, so a drip would never end
            raise httpx.ReadTimeout("")
        if size > LARGEST_ANSWER:
            raise ModelError(_("The model's answer is too large."))
        yield chunk


def _whole(body: bytes) -> Any:
    document = parse(body)
    if not (value_at(document, "choices", 0, "message") or value_at(document, "error")):
        raise ModelError(_("The answer is not a chat completion. The address usually ends in /v1."))
    return document


def _refusal(response: httpx.Response, body: Any, endpoint: Endpoint) -> ModelError:
    message = _("The model's endpoint answered with HTTP %s.") % response.status_code
    return ModelError(
        f"{message} {_reason(body, endpoint)}".strip(),
        status=response.status_code,
        retry_after=read_retry_after(response.headers.get("retry-after", "")),
    )


def _reason(body: Any, endpoint: Endpoint) -> str:
    """Without the key, which some endpoints quote."""
    words = reason_in(body)
    words = words.replace(endpoint.key, "…") if endpoint.key else words
    return scrub(words[: 10 * REASON_LENGTH])[:REASON_LENGTH]


def _words(content: Any) -> str:
    """Content is a string, or a list of typed parts."""
    if isinstance(content, list):
        return "".join(_words(value_at(part, "text")) for part in content if value_at(part, "type") == "text")
    return content if isinstance(content, str) else ""
