"""The server of `opencode serve`."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlencode

from nudges.backends.base import Listed, NotSent, ReplyFailed
from nudges.backends.web import WebChat, member, objects, segment, text_of
from nudges.conversation import Conversation, Message, user_message
from nudges.reasons import Obstacle, Reason

PAGE_SIZE = 20
MOST_PAGES = 100


class Opencode(WebChat):
    def authorization(self, token: str) -> str:
        return "Basic " + b64encode(f"opencode:{token}".encode()).decode()

    def conversations(self) -> list[Listed]:
        return [
            Listed(str(item["id"]), str(item.get("title", "")), self.timestamp(times.get("updated")))
            for item in objects(self.get(self._path("/session", roots="true")), "sessions")
            if item.get("id") and not (times := member(item, "time")).get("archived")
        ]

    def read(self, conversation_id: str) -> Conversation:
        messages: list[Message] = []
        for item in self._newest_first(conversation_id):
            if message := self._message(item):
                messages.append(message)
                if message.speaker == "person":
                    break
        session = self.get(self._path(f"/session/{segment(conversation_id)}"))
        # Each working folder has its own table of busy sessions.
        folder = str(session.get("directory", "")) if isinstance(session, dict) else ""
        status = member(self.get(self._path("/session/status", directory=folder)), conversation_id)
        # A new message would make an undo final, so the person is left to finish it.
        busy = status.get("type", "idle") != "idle" or bool(member(session, "revert"))
        return Conversation(conversation_id, messages[::-1], busy)

    def send(self, conversation_id: str, message: str, arrived: Callable[[], None]) -> str:
        body = {**self._manner(conversation_id), "parts": [{"type": "text", "text": message}]}
        with self.post_message(self._path(f"/session/{segment(conversation_id)}/message"), body) as answer:
            found = answer.json()
        reply = self._message(found) if isinstance(found, dict) else None
        if reply is None or reply.speaker != "assistant":
            raise Obstacle(Reason.NOT_UNDERSTOOD, "expected the assistant's message")
        arrived()
        if reply.error:
            raise ReplyFailed(Reason.REPLY_FAILED, reply.error)
        return reply.text

    def _manner(self, conversation_id: str) -> dict[str, Any]:
        """The last user message's agent and model. Without them a planning session starts to edit files."""
        try:
            infos = (member(item, "info") for item in self._newest_first(conversation_id))
            info = next((info for info in infos if info.get("role") == "user"), {})
        except Obstacle as error:
            raise NotSent(error.reason, error.detail) from None
        if not info.get("agent"):
            raise NotSent(Reason.NOT_UNDERSTOOD, "the last user message names no agent")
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
            cause = member(error, "data").get("message") or error.get("name") or ""
            return Message("assistant", at, text_of(parts), str(cause))
        # opencode writes user messages of its own around a compaction.
        typed = [part for part in parts if not part.get("synthetic") and part.get("type") != "compaction"]
        if info.get("role") == "user" and (typed or not parts):
            return user_message(text_of(typed), at)
        return None

    def _path(self, path: str, **query: object) -> str:
        query["directory"] = query.get("directory") or self.backend.project
        return f"{path}?{urlencode({key: value for key, value in query.items() if value})}"
