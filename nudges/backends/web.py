"""What the backends that speak HTTP have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from django.utils.translation import gettext as _

from config.nested import value_at
from nudges import environment, http
from nudges.backends.base import Chat, NotSent
from nudges.environment import reply_seconds
from nudges.reasons import Obstacle, Reason

BUSY_STATUSES = (409, 423, 429)
# A proxy's way of saying that it gave up, while the backend behind it may still be at work.
PROXY_STATUSES = (502, 504, 520, 524)


def segment(conversation_id: str) -> str:
    """An id as one step of a path, whatever it holds."""
    return quote(conversation_id, safe="").replace("..", "%2E%2E")


def objects(value: object, what: str) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        raise Obstacle(Reason.NOT_UNDERSTOOD, _("expected a list: %s") % what)
    return [item for item in value if isinstance(item, dict)]


def member(value: object, key: str) -> dict[str, Any]:
    """`value[key]` if both are JSON objects, or else an empty one."""
    found = value_at(value, key)
    return found if isinstance(found, dict) else {}


def text_of(parts: object) -> str:
    """The words among a message's parts, without thinking, tool calls or files."""
    if not isinstance(parts, list):
        return parts if isinstance(parts, str) else ""
    return "\n".join(
        part["text"]
        for part in objects(parts, "parts")
        if part.get("type") == "text" and isinstance(part.get("text"), str)
    )


class WebChat(Chat):
    @abstractmethod
    def authorization(self, token: str) -> str:
        """The Authorization header for a token."""

    def get(self, path: str) -> Any:
        with self.request("GET", path) as answer:
            return answer.json()

    @contextmanager
    def request(self, method: str, path: str, **options: Any) -> Iterator[http.Answer]:
        url, token = environment.address_and_token(self.backend)
        headers = {"Authorization": self.authorization(token)} if token else {}
        label = f"{method} {path.partition('?')[0]}"
        try:
            with http.request(
                method, url.rstrip("/") + path, label=label, headers=headers, **options
            ) as answer:
                yield answer
        except http.BadStatus as error:
            error.detail = "; ".join(filter(None, [error.detail, self.advice(url, path, error), error.said]))
            raise

    def advice(self, url: str, path: str, error: http.BadStatus) -> str:
        """What the person may have got wrong, for a backend that can tell."""
        return ""

    @contextmanager
    def post_message(self, path: str, body: object) -> Iterator[http.Answer]:
        """Post a nudge, raising NotSent for the failures that rule out its arrival."""
        try:
            with self.request("POST", path, body=body, seconds=reply_seconds()) as answer:
                answer.refuse_html()
                yield answer
        except http.BadStatus as error:
            if error.status in PROXY_STATUSES:
                raise
            reason = Reason.BUSY if error.status in BUSY_STATUSES else error.reason
            raise NotSent(reason, error.detail) from None
        except http.RequestFailed as error:
            if error.written:
                raise
            raise NotSent(error.reason, error.detail) from None
