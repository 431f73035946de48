"""The server of `opencode serve`, in version 1 and in version 2, whose API is another."""

import time
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from datetime import tzinfo
from typing import Any
from urllib.parse import urlencode

from django.utils.translation import gettext as _

from config.nested import value_at
from nudges import claims
from nudges.backends.base import Listed, NotSent, ReplyFailed
from nudges.backends.web import WebChat, member, objects, segment, text_of
from nudges.conversation import Conversation, Message, user_message
from nudges.environment import reply_seconds
from nudges.models import Attempt, Backend
from nudges.reasons import Obstacle, Reason

PAGE_SIZE = 20
MOST_PAGES = 100
POLL_SECONDS = 1


class Server(WebChat):
    def authorization(self, token: str) -> str:
        return "Basic " + b64encode(f"opencode:{token}".encode()).decode()

    def _path(self, path: str, **query: object) -> str:
        query["directory"] = query.get("directory") or self.backend.project
        return f"{path}?{urlencode({key: value for key, value in query.items() if value})}"

    def _listed(self, sessions: object) -> list[Listed]:
        return [
            Listed(str(item["id"]), str(item.get("title", "")), self.timestamp(times.get("updated")))
            for item in objects(sessions, "sessions")
            if item.get("id") and not (times := member(item, "time")).get("archived")
        ]


class Opencode(Server):
    def conversations(self) -> list[Listed]:
        return self._listed(self.get(self._path("/session", roots="true")))

    def read(self, conversation_id: str) -> Conversation:
        messages = _since_the_person(map(self._message, self._newest_first(conversation_id)))
        session = self.get(self._path(f"/session/{segment(conversation_id)}"))
        # Each working folder has its own table of busy sessions.
        folder = str(session.get("directory", "")) if isinstance(session, dict) else ""
        status = member(self.get(self._path("/session/status", directory=folder)), conversation_id)
        # A new message would make an undo final, so the person is left to finish it.
        busy = status.get("type", "idle") != "idle" or bool(member(session, "revert"))
        return Conversation(conversation_id, messages, busy)

    def send(self, attempt: Attempt, arrived: Callable[[], None]) -> str:
        body = {**self._manner(attempt.conversation), "parts": [{"type": "text", "text": attempt.message}]}
        with self.post_message(
            self._path(f"/session/{segment(attempt.conversation)}/message"), body
        ) as answer:
            found = answer.json()
        reply = self._message(found) if isinstance(found, dict) else None
        if reply is None or reply.speaker != "assistant":
            raise Obstacle(Reason.NOT_UNDERSTOOD, _("expected the assistant's message"))
        arrived()
        if reply.error:
            raise ReplyFailed(Reason.REPLY_FAILED, reply.error)
        return reply.text

    def is_outdated(self) -> bool:
        """Version 2 serves its web app where version 1 has its API."""
        with self.request("GET", self._path("/session", limit=1)) as answer:
            return "html" in answer.response.headers.get("content-type", "")

    def _manner(self, conversation_id: str) -> dict[str, Any]:
        """The last user message's agent and model. Without them a planning session starts to edit files."""
        try:
            infos = (member(item, "info") for item in self._newest_first(conversation_id))
            info = next((info for info in infos if info.get("role") == "user"), {})
        except Obstacle as error:
            raise NotSent(error.reason, error.detail) from None
        if not info.get("agent"):
            raise NotSent(Reason.NOT_UNDERSTOOD, _("the last user message names no agent"))
        model = member(info, "model")
        manner = {key: info.get(key) for key in ("agent", "system", "tools")}
        manner |= {"variant": model.pop("variant", None), "model": model}
        return {key: value for key, value in manner.items() if value}

    def _newest_first(self, conversation_id: str) -> Iterator[dict[str, Any]]:
        cursor = ""
        for _page in range(MOST_PAGES):
            path = self._path(f"/session/{segment(conversation_id)}/message", limit=PAGE_SIZE, before=cursor)
            with self.request("GET", path) as answer:
                items, cursor = answer.json(), answer.response.headers.get("x-next-cursor", "")
            yield from reversed(objects(items, "messages"))
            if not cursor:
                return

    def _message(self, item: dict[str, Any]) -> Message | None:
        info, parts = member(item, "info"), objects(item.get("parts", []), "parts")
        at = self.timestamp(member(info, "time").get("created"))
        if info.get("role") == "assistant" and not info.get("summary"):
            error = member(info, "error")
            cause = member(error, "data").get("message") or error.get("name") or _cut_off(info)
            return Message("assistant", at, text_of(parts), str(cause))
        # opencode writes user messages of its own around a compaction.
        typed = [part for part in parts if not part.get("synthetic") and part.get("type") != "compaction"]
        if info.get("role") == "user" and (typed or not parts):
            return user_message(text_of(typed), at)
        return None


class Opencode2(Server):
    """The session keeps its own agent and model. A prompt is only admitted, so its reply is polled for."""

    def conversations(self) -> list[Listed]:
        found = self.get(self._path("/api/session", parentID="null", archived="false", order="desc"))
        return self._listed(value_at(found, "data"))

    def read(self, conversation_id: str) -> Conversation:
        session = member(self.get(f"/api/session/{segment(conversation_id)}"), "data")
        busy = self._is_running(conversation_id) or bool(member(session, "revert"))
        messages = _since_the_person(map(self._message, self._newest_first(conversation_id)))
        return Conversation(conversation_id, messages, busy)

    def send(self, attempt: Attempt, arrived: Callable[[], None]) -> str:
        body = {"text": attempt.message, "delivery": "queue"}  # never into the middle of a turn
        with self.post_message(f"/api/session/{segment(attempt.conversation)}/prompt", body) as answer:
            prompt_id = member(answer.json(), "data").get("id")
        arrived()
        deadline = time.monotonic() + reply_seconds()
        while time.monotonic() < deadline:
            claims.sleep(POLL_SECONDS)
            if not self._is_running(attempt.conversation) and (
                reply := self._reply(attempt.conversation, prompt_id)
            ):
                if reply.error:
                    raise ReplyFailed(Reason.REPLY_FAILED, reply.error)
                return reply.text
        raise Obstacle(Reason.SLOW, _("no reply in %g s") % reply_seconds())

    def _reply(self, conversation_id: str, prompt_id: object) -> Message | None:
        """The assistant's last word on this prompt."""
        reply = None
        for item in self._newest_first(conversation_id):
            if item.get("id") == prompt_id:
                return reply
            if message := self._message(item):
                reply = (reply or message) if message.speaker == "assistant" else None
        return None

    def _is_running(self, conversation_id: str) -> bool:
        return conversation_id in member(self.get("/api/session/active"), "data")

    def _newest_first(self, conversation_id: str) -> Iterator[dict[str, Any]]:
        query: dict[str, object] = {"order": "desc"}
        for _page in range(MOST_PAGES):
            path = f"/api/session/{segment(conversation_id)}/message?limit={PAGE_SIZE}&{urlencode(query)}"
            page = self.get(path)
            yield from objects(value_at(page, "data"), "messages")
            if not (cursor := member(page, "cursor").get("next")):
                return
            query = {"cursor": cursor}

    def _message(self, item: dict[str, Any]) -> Message | None:
        at, kind = self.timestamp(member(item, "time").get("created")), item.get("type")
        error = str(member(item, "error").get("message") or "")
        if kind == "user":
            return user_message(text_of(item.get("text")), at)
        if kind == "assistant":
            return Message("assistant", at, text_of(item.get("content")), error or _cut_off(item))
        if kind == "idle" and item.get("outcome") != "succeeded":
            return Message("assistant", at, error=error or _("The reply was stopped."))
        return None


def _cut_off(message: dict[str, Any]) -> str:
    return _("the model's reply was cut off") if message.get("finish") in ("length", "content-filter") else ""


def connect(backend: Backend, zone: tzinfo) -> Server:
    """Asked each time, since opencode updates itself."""
    first = Opencode(backend, zone)
    try:
        return Opencode2(backend, zone) if first.is_outdated() else first
    except Obstacle as error:
        raise NotSent(error.reason, error.detail) from None


def _since_the_person(newest_first: Iterable[Message | None]) -> list[Message]:
    messages = []
    for message in filter(None, newest_first):
        messages.append(message)
        if message.speaker == "person":
            break
    return messages[::-1]
