"""ChatGPT's conversations.json. A conversation is a tree, of which the branch last shown is kept."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from config.importing import Report
from knowledge.transfer.json_items import read_items
from knowledge.transfer.records import Conversation, Record, Time, derived_id, skipping
from knowledge.transfer.sources import Source

NAME = "ChatGPT export"
_CUE = re.compile(r'"current_node"\s*:|"mapping"\s*:\s*\{\s*"[^"]{1,200}"\s*:\s*\{')


class _Chat(BaseModel):
    mapping: dict[str, Any]
    current_node: str | None = None
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: Time = None


class _Author(BaseModel):
    role: str


class _Content(BaseModel):
    parts: list[Any] | None = None


class _Message(BaseModel):
    author: _Author
    content: _Content | None = None
    create_time: Time = None
    metadata: dict[str, Any] | None = None
    recipient: str | None = None  # a tool's name, when the message is a call to it

    def shown_text(self) -> str:
        hidden = (self.metadata or {}).get("is_visually_hidden_from_conversation")
        if hidden or self.author.role not in ("user", "assistant") or self.recipient not in (None, "all"):
            return ""
        parts = self.content.parts or [] if self.content else []
        # A spoken part is an object with its transcript; an image has no text.
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        return "\n".join(text for text in texts if text and isinstance(text, str))


def recognises(name: str, head: str) -> bool:
    return head.lstrip().startswith(("[", "{")) and _CUE.search(head) is not None


def read(source: Source, report: Report) -> Iterator[Record]:
    with source.text() as text:
        for position, item in read_items(text, report, source.name, key="mapping"):
            with skipping(report, position):
                yield from _read_chat(_Chat.model_validate(item), position, source, report)


def _read_chat(chat: _Chat, position: str, source: Source, report: Report) -> Iterator[Record]:
    branch = _branch(chat)
    messages = []
    for number, (key, node) in enumerate(branch, 1):
        if node.get("message") is not None:
            with skipping(report, place := f"{position}, message {number}"):
                messages.append((place, key, _Message.model_validate(node["message"])))
    if not messages:
        return
    opening = next(filter(None, (message.shown_text() for _, _, message in messages)), "")
    name = chat.conversation_id or chat.id or (chat.title, str(chat.create_time), branch[0][0], opening)
    started = chat.create_time or next(filter(None, (m.create_time for _, _, m in messages)), source.modified)
    conversation = Conversation(derived_id("chatgpt", name), "chatgpt", started, chat.title)
    for place, key, message in messages:
        yield from conversation.message(
            place, key, message.author.role, message.shown_text(), message.create_time
        )


def _branch(chat: _Chat) -> list[tuple[str, dict[str, Any]]]:
    nodes = {key: node for key, node in chat.mapping.items() if isinstance(node, dict)}
    key = chat.current_node
    if key not in nodes:
        parents = {str(node.get("parent")) for node in nodes.values()}
        key = next((leaf for leaf in reversed(nodes) if leaf not in parents), None)
    branch = []
    # Taking each node out ends the walk even if the parents form a loop.
    while isinstance(key, str) and key in nodes:
        branch.append((key, nodes.pop(key)))
        key = branch[-1][1].get("parent")
    return branch[::-1]
