"""The one client for OpenAI-compatible endpoints, which consolidation and chat share."""

import json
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
from uuid import uuid4

import httpx
from django.utils.translation import gettext as _

from config.errors import FamiliarError
from config.nested import value_at
from config.privacy.redaction import scrub
from config.server.discovery import is_loopback
from config.streams import (
    DONE,
    REASONING_TAGS,
    TooLargeError,
    is_cut_short,
    is_error,
    parse,
    read_chunks,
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
# Endpoints have no common codes for these refusals, so their words have to tell.
_TOO_LONG = re.compile(
    r"context[ _](?:length|size|window|limit)|too (?:long|large)|input length|超长"
    r"|tokens.*(?:exceed|maximum|at most|<=)|(?:exceed|maximum|too many).*token",
    re.IGNORECASE,
)
_ABOUT_TOOLS = re.compile(r"tool|function", re.IGNORECASE)
_ABOUT_CONTENT = re.compile(r"filter|content.{0,20}(?:policy|risk)|moderation|inspection|敏感", re.IGNORECASE)

Messages = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str = field(default="", repr=False)
    seconds: float = 120  # for the whole reply


@dataclass
class Call:
    """A tool that the model asks to have run."""

    id: str = ""
    name: str = ""
    arguments: str = ""  # as the model wrote them, which may be no JSON
    signature: Any = None  # Gemini's `extra_content`, which it wants back with the call


@dataclass(frozen=True)
class Reply:
    text: str  # without the model's reasoning
    finish: str = ""  # why the model stopped, once it has
    calls: tuple[Call, ...] = ()
    # The fields of reasoning that DeepSeek and OpenRouter want back with the calls.
    reasoning: Mapping[str, Any] = field(default_factory=dict)

    @property
    def hit_limit(self) -> bool:
        """Say whether the model ran out of tokens."""
        return self.finish == "length"

    @property
    def was_filtered(self) -> bool:
        return self.finish.startswith("content_filter")


class ModelError(FamiliarError):
    """No usable reply. `status`, `reason` and `retry_after` are the endpoint's, where it gave them."""

    def __init__(
        self, message: str, *, status: int = 0, reason: str = "", retry_after: timedelta | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.reason, self.retry_after = status, reason, retry_after

    @property
    def is_too_long(self) -> bool:
        """Say whether the request was larger than the model's context."""
        is_rate_limit = "rate limit" in self.reason.lower()
        return self.status == 413 or (self._is_about(_TOO_LONG) and not is_rate_limit)

    @property
    def is_about_content(self) -> bool:
        return self._is_about(_ABOUT_CONTENT)

    @property
    def is_about_tools(self) -> bool:
        return self._is_about(_ABOUT_TOOLS)

    @property
    def is_about_request(self) -> bool:
        """Say whether the endpoint objects to what was sent, so that sending it again cannot help."""
        return self.status in (400, 403, 422, 451)

    def _is_about(self, words: re.Pattern[str]) -> bool:
        is_about_account = self.status in (401, 402, 429)
        return not is_about_account and bool(words.search(self.reason))


class ModelTimeoutError(ModelError):
    """The reply was not complete in time."""


class ModelUnreachableError(ModelError):
    """The endpoint gave no answer at all."""


def complete(endpoint: Endpoint, messages: Messages, **fields: Any) -> Reply:
    """Return the whole reply. `fields` go into the request as they are, such as `response_format`."""
    return deque(_replies(endpoint, {"messages": messages, **fields}), maxlen=1).pop()


def stream(endpoint: Endpoint, messages: Messages, **fields: Any) -> Iterator[Reply]:
    """Yield the reply as it grows. The last is the whole, and only that one holds the tool calls."""
    return _replies(endpoint, {"messages": messages, "stream": True, **fields})


def estimate_tokens(text: str) -> int:
    """Count a token for three ASCII characters or one Chinese one, which is on the high side."""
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
    """Say whether a proxy variable applies. An address on this machine never goes through one."""
    return not is_loopback(url) and bool(getproxies_environment())


@cache
def tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _replies(endpoint: Endpoint, request: dict[str, Any]) -> Iterator[Reply]:
    content = text = finish = ""
    calls = _Calls()
    reasoning: dict[str, Any] = {}
    for document, is_last in _documents(endpoint, request):
        if is_cut_short(document):
            raise ModelError(_("The model's reply was cut short."))
        if is_error(document):
            reason = _reason(document, endpoint)
            raise ModelError(_("The model failed: %s") % reason, reason=reason)
        choice = value_at(document, "choices", 0)
        part = value_at(choice, "delta") or value_at(choice, "message")
        content += _words(value_at(part, "content") or value_at(part, "refusal"))
        calls.add(value_at(part, "tool_calls"))
        _add_reasoning(reasoning, part)
        finish = _words(value_at(choice, "finish_reason")) or finish or ("stop" if is_last else "")
        text = _after_reasoning(whole_characters(content))
        may_become_tag = re.fullmatch("<[a-z]*", text)
        yield Reply("" if may_become_tag else text)
    if not finish:
        raise ModelError(_("The model's reply was cut short."))
    yield Reply(text, finish, calls.whole(), reasoning)


class _Calls:
    """Puts tool calls together from the pieces of a stream.

    OpenAI and DeepSeek number the pieces of each call. Ollama may give every call the number 0, and Gemini
    may give neither a number nor an id.
    """

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.by_number: dict[int, Call] = {}

    def add(self, pieces: Any) -> None:
        for piece in pieces if isinstance(pieces, list) else []:
            call = self._call_of(piece)
            call.id = call.id or _words(value_at(piece, "id"))
            call.name = call.name or _words(value_at(piece, "function", "name"))
            call.signature = value_at(piece, "extra_content") or call.signature
            arguments = value_at(piece, "function", "arguments")
            if arguments is not None:
                call.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def _call_of(self, piece: Any) -> Call:
        number = value_at(piece, "index")
        if not isinstance(number, int):
            number = max(self.by_number, default=0)
        call = self.by_number.get(number)
        if call is None or _begins_another(piece, call):
            call = self.by_number[number] = Call()
            self.calls.append(call)
        return call

    def whole(self) -> tuple[Call, ...]:
        """Return the calls, each with an id of its own, which its result has to name."""
        ids = {""}
        for call in self.calls:
            if call.id in ids:
                call.id = uuid4().hex[:9]  # the one length that Mistral takes
            ids.add(call.id)
            call.arguments = whole_characters(call.arguments)
        return tuple(self.calls)


def _begins_another(piece: Any, call: Call) -> bool:
    call_id, name = value_at(piece, "id"), value_at(piece, "function", "name")
    if not (name and call.name):
        return False
    if call_id and call.id:
        return bool(call_id != call.id or name != call.name)
    return bool(name != call.name) or isinstance(parse(call.arguments), dict)


def _add_reasoning(reasoning: dict[str, Any], part: Any) -> None:
    for name, kind in (("reasoning_content", str), ("reasoning_details", list)):
        piece = value_at(part, name)
        if isinstance(piece, kind):
            reasoning[name] = reasoning.get(name, kind()) + piece


def _after_reasoning(content: str) -> str:
    """Drop the reasoning at the start. Some chat templates leave its opening tag in the prompt."""
    opening, closing = _THINK.match(content), _END_THINK.search(content)
    if closing and (opening or not _THINK.search(content, 0, closing.start())):
        return content[closing.end() :].lstrip()
    return "" if opening else content.lstrip()


def _documents(endpoint: Endpoint, request: dict[str, Any]) -> Iterator[tuple[Any, bool]]:
    """Yield the answer's JSON documents, and whether each ends it. Some endpoints ignore `stream`."""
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
            chunks = read_chunks(response, deadline=deadline, largest=LARGEST_ANSWER)
            if not response.is_success:
                raise _refusal(response, parse(b"".join(chunks)), endpoint)
            if "event-stream" in response.headers.get("content-type", ""):
                for _name, document in read_events(chunks):
                    yield document, document == DONE
                    if document == DONE:
                        return
            else:
                yield _whole(b"".join(chunks)), True
    except TooLargeError:
        raise ModelError(_("The model's answer is too large.")) from None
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


def _whole(body: bytes) -> Any:
    document = parse(body)
    if not (value_at(document, "choices", 0, "message") or value_at(document, "error")):
        raise ModelError(_("The answer is not a chat completion. The address usually ends in /v1."))
    return document


def _refusal(response: httpx.Response, body: Any, endpoint: Endpoint) -> ModelError:
    message = _("The model's endpoint answered with HTTP %s.") % response.status_code
    reason = _reason(body, endpoint)
    return ModelError(
        f"{message} {reason}".strip(),
        status=response.status_code,
        reason=f"{reason} {_words(value_at(body, 'error', 'code'))}".strip(),
        retry_after=read_retry_after(response.headers.get("retry-after", "")),
    )


def _reason(body: Any, endpoint: Endpoint) -> str:
    """Return the endpoint's words without the key, which some endpoints quote."""
    words = reason_in(body)
    words = words.replace(endpoint.key, "…") if endpoint.key else words
    return scrub(words[: 10 * REASON_LENGTH])[:REASON_LENGTH]


def _words(content: Any) -> str:
    """Return the text of a field, which is a string or a list of typed parts."""
    if isinstance(content, list):
        return "".join(_words(value_at(part, "text")) for part in content if value_at(part, "type") == "text")
    return content if isinstance(content, str) else ""
