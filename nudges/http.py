"""HTTP requests that end on time, stay within a size and never follow a redirect."""

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx
from django.utils.translation import gettext as _

from config.llm import tls_context, uses_proxy
from config.streams import TooLargeError, parse, read_chunks, reason_in
from nudges.claims import free_connection
from nudges.reasons import Obstacle, Reason, for_status

READ_SECONDS = 10.0
LARGEST_REFUSAL = 8192
LARGEST_ANSWER = 32 * 1024 * 1024
# These failures come before any of the request is written.
NOT_WRITTEN = (
    httpx.ConnectError,
    httpx.ConnectTimeout,
    httpx.ProxyError,
    httpx.UnsupportedProtocol,
    httpx.LocalProtocolError,
    httpx.InvalidURL,
    UnicodeError,
)

# At INFO httpx logs each URL, and a push or data URL often holds a key.
logging.getLogger("httpx").setLevel(logging.WARNING)


class RequestFailed(Obstacle):
    """`written` is false only if the other side cannot have seen the request."""

    def __init__(self, reason: Reason, detail: str, *, written: bool = True) -> None:
        super().__init__(reason, detail)
        self.written = written


class BadStatus(RequestFailed):
    def __init__(self, response: httpx.Response, label: str) -> None:
        self.status, self.retry_after = response.status_code, response.headers.get("retry-after", "")
        # Apart from the detail, since it may quote an address that is a secret.
        self.said = ""
        with suppress(httpx.HTTPError):
            self.said = reason_in(parse(next(response.iter_bytes(LARGEST_REFUSAL), b"")))
        note = "; " + _("redirects are not followed") if response.is_redirect else ""
        super().__init__(for_status(self.status), f"{label}: HTTP {self.status}{note}")


@dataclass(frozen=True)
class Answer:
    """A successful response whose body is still to be read."""

    response: httpx.Response
    label: str
    deadline: float

    def refuse_html(self) -> None:
        if "html" in self.response.headers.get("content-type", "").lower():
            raise RequestFailed(Reason.NOT_UNDERSTOOD, f"{self.label}: " + _("an HTML page"))

    def chunks(self) -> Iterator[bytes]:
        return read_chunks(self.response, deadline=self.deadline, largest=LARGEST_ANSWER)

    def json(self) -> Any:
        body = b"".join(self.chunks())
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            found = _("an HTML page") if body.lstrip().startswith(b"<") else _("not JSON")
            raise RequestFailed(Reason.NOT_UNDERSTOOD, f"{self.label}: {found}") from None


@contextmanager
def request(
    method: str,
    url: str,
    *,
    label: str,
    headers: Mapping[str, str] | None = None,
    body: object = None,
    seconds: float | None = None,
) -> Iterator[Answer]:
    """Make a request that may take `seconds`. Failures name `label`, never the URL or a header."""
    free_connection()
    seconds = seconds or READ_SECONDS
    deadline = time.monotonic() + seconds
    timeout = httpx.Timeout(seconds, connect=min(seconds, READ_SECONDS))
    try:
        with (
            httpx.Client(verify=tls_context(), timeout=timeout, trust_env=uses_proxy(url)) as client,
            client.stream(method, url, headers=headers, json=body) as response,
        ):
            if not response.is_success:
                raise BadStatus(response, label)
            yield Answer(response, label, deadline)
    except TooLargeError:
        detail = _("over %d MB") % (LARGEST_ANSWER >> 20)
        raise RequestFailed(Reason.NOT_UNDERSTOOD, f"{label}: {detail}") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise _failure(error, label, seconds) from None


def _failure(error: Exception, label: str, seconds: float) -> RequestFailed:
    written = not isinstance(error, NOT_WRITTEN)
    if isinstance(error, httpx.TimeoutException):
        return RequestFailed(Reason.SLOW, f"{label}: " + _("not done in %g s") % seconds, written=written)
    # Other errors may quote the header that they object to.
    cause = str(error) if isinstance(error, httpx.NetworkError) else ""
    if "refused" in cause:
        cause = _("Connection refused")
    return RequestFailed(Reason.UNREACHABLE, f"{label}: {cause or type(error).__name__}", written=written)
