"""A chat gateway that speaks proactive-nudge's protocol."""

import re
from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _

from nudges.backends.base import Listed, ReplyFailed
from nudges.backends.web import WebChat, objects, segment, text_of
from nudges.conversation import Choices, Conversation, Message, read_choices, user_message
from nudges.http import BadStatus, RequestFailed
from nudges.models import Attempt
from nudges.reasons import Obstacle, Reason
from nudges.replies import StreamError, read_reply


class Gateway(WebChat):
    def authorization(self, token: str) -> str:
        return f"Bearer {token}"

    def advice(self, url: str, path: str, error: BadStatus) -> str:
        no_gateway = path in ("/conversations", "/settings") or re.search(r"/v\d\w*(/|$)", url)
        if error.status in (404, 405) and no_gateway:
            return _("if this is a model's address, set the backend's kind to “chat”")
        return ""

    def choices(self) -> Choices:
        try:
            return read_choices(self.get("/settings"))
        except ValueError as error:
            raise Obstacle(Reason.BAD_SETTINGS, str(error)) from None

    def conversations(self) -> list[Listed]:
        return [
            Listed(
                str(item["id"]),
                str(item.get("title") or ""),
                self.timestamp(item.get("updated_at")) or self.timestamp(item.get("created_at")),
            )
            for item in objects(self.get("/conversations"), "conversations")
            if item.get("id") not in (None, "")
        ]

    def read(self, conversation_id: str) -> Conversation:
        found = self.get(f"/conversations/{segment(conversation_id)}")
        items = objects(found.get("messages", []) if isinstance(found, dict) else None, "messages")
        messages = [message for item in items if (message := self._message(item))]
        spoken = [message for message in messages if message.speaker != "assistant"]
        if spoken and spoken[-1].at is None:
            raise Obstacle(Reason.NOT_UNDERSTOOD, _("the last user message has no readable timestamp"))
        return Conversation(conversation_id, messages)

    def _message(self, item: dict[str, Any]) -> Message | None:
        at, content = self.timestamp(item.get("timestamp") or item.get("created_at")), item.get("content")
        if item.get("role") == "assistant":
            return Message("assistant", at, text_of(content))
        if item.get("role") == "user" and not _only_tool_results(content):
            # Familiar's own chat says when it was the person who typed a nudge's mark.
            return Message("person", at) if item.get("typed") is True else user_message(text_of(content), at)
        return None

    def send(self, attempt: Attempt, arrived: Callable[[], None]) -> str:
        body = {"conversation_id": attempt.conversation, "message": attempt.message}
        streaming = False
        try:
            with self.post_message("/gateway/send", body) as answer:
                streaming = True
                arrived()
                try:
                    return read_reply(answer.chunks())
                except StreamError as error:
                    raise ReplyFailed(Reason.REPLY_FAILED, str(error)) from None
        except RequestFailed as error:
            # A gateway that broke off may have stored half a reply; a slow one may yet finish.
            if streaming and error.reason != Reason.SLOW:
                raise ReplyFailed(Reason.REPLY_FAILED, error.detail) from None
            raise


def _only_tool_results(content: object) -> bool:
    """Anthropic-style histories give a tool's output the user's role, though nobody spoke."""
    parts = objects(content, "parts") if isinstance(content, list) else []
    return bool(parts) and all(part.get("type") == "tool_result" for part in parts)
