"""HTTP requests that end on time, stay within a size and never follow a redirect."""

import json
import logging
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx
from django.utils.translation import gettext as _

from config.llm import tls_context, uses_proxy
from config.streams import parse, reason_in
from nudges.claims import free_connection
from nudges.reasons import Obstacle, Reason, for_status

READ_SECONDS = 10.0
LARGEST_REFUSAL = 8192
LARGEST_ANSWER = 32 * 1024 * 1024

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

    def refuse_html(self) -> None:
        if "html" in self.response.headers.get("content-type", "").lower():
            raise RequestFailed(Reason.NOT_UNDERSTOOD, f"{self.label}: " + _("an HTML page"))

    def chunks(self) -> Iterator[bytes]:
        size = 0
        for chunk in self.response.iter_bytes():
            size += len(chunk)
            if size > LARGEST_ANSWER:
                raise RequestFailed(
                    Reason.NOT_UNDERSTOOD, f"{self.label}: " + _("over %d MB") % (LARGEST_ANSWER >> 20)
                )
            yield chunk

    def json(self) -> Any:
        body = b"".join(self.chunks())
        try:
            return json.loads(body)
        except (ValueError, RecursionError):
            found = _("an HTML page") if body.lstrip().startswith(b"<") else _("not JSON")
            raise RequestFailed(Reason.NOT_UNDERSTOOD, f"{self.label}: {found}") from None


class _Watchdog:
    """Cuts the connection at the deadline. httpx times each read alone, so a drip would never end."""

    def __init__(self, seconds: float) -> None:
        self.expired = self.written = False
        self._socket: socket.socket | None = None
        self._timer = threading.Timer(seconds, self._cut)
        self._timer.daemon = True
        self._timer.start()

    def trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, because starting TLS detaches the original from the connection.
            self._socket = info["return_value"].get_extra_info("socket").dup()
            if self.expired:
                self._cut()
        elif event.endswith("send_request_headers.started"):
            self.written = True

    def _cut(self) -> None:
        self.expired = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._timer.cancel()
        if self._socket:
            self._socket.close()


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
    """Make a request, all within `seconds`. Failures name `label`, never the URL or a header."""
    free_connection()
    seconds = seconds or READ_SECONDS
    watchdog = _Watchdog(seconds)
    timeout = httpx.Timeout(seconds, connect=min(seconds, READ_SECONDS))
    try:
        with (
            httpx.Client(verify=tls_context(), timeout=timeout, trust_env=uses_proxy(url)) as client,
            client.stream(
                method, url, headers=headers, json=body, extensions={"trace": watchdog.trace}
            ) as response,
        ):
            if not response.is_success:
                raise BadStatus(response, label)
            yield Answer(response, label)
            # A body that ends with its connection looks complete when it was we who cut it.
            if watchdog.expired:
                raise httpx.ReadTimeout("")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise _failure(error, watchdog, label, seconds) from None
    except Obstacle as error:
        if watchdog.expired and not isinstance(error, BadStatus):
            raise _failure(error, watchdog, label, seconds) from None
        raise
    finally:
        watchdog.close()


def _failure(error: Exception, watchdog: _Watchdog, label: str, seconds: float) -> RequestFailed:
    if watchdog.expired or isinstance(error, httpx.TimeoutException):
        return RequestFailed(
            Reason.SLOW, f"{label}: " + _("not done in %g s") % seconds, written=watchdog.written
        )
    # Other errors may quote the header that they object to.
    cause = str(error) if isinstance(error, httpx.NetworkError) else ""
    if "refused" in cause:
        cause = _("Connection refused")
    detail = f"{label}: {cause or type(error).__name__}"
    return RequestFailed(Reason.UNREACHABLE, detail, written=watchdog.written)
