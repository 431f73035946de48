"""Claude's conversations.json."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from config.importing import Report
from knowledge.transfer.json_items import read_items
from knowledge.transfer.records import Conversation, Record, Time, derived_id, skipping, text_blocks
from knowledge.transfer.sources import Source

NAME = "Claude export"
_CUE = re.compile(r'"chat_messages"\s*:')


class _Chat(BaseModel):
    chat_messages: list[Any]
    uuid: str | None = None
    name: str | None = None
    created_at: Time = None


class _Message(BaseModel):
    sender: Literal["human", "user", "assistant"]
    uuid: str | None = None
    text: str | None = None
    content: str | list[Any] | None = None
    created_at: Time = None


def recognises(name: str, head: str) -> bool:
    return head.lstrip().startswith(("[", "{")) and _CUE.search(head) is not None


def read(source: Source, report: Report) -> Iterator[Record]:
    with source.text() as text:
        for position, item in read_items(text, report, source.name, key="chat_messages"):
            with skipping(report, position):
                yield from _read_chat(_Chat.model_validate(item), position, source, report)


def _read_chat(chat: _Chat, position: str, source: Source, report: Report) -> Iterator[Record]:
    name = chat.uuid or (chat.name, str(chat.created_at), chat.chat_messages[:1])
    started = chat.created_at or source.modified
    conversation = Conversation(derived_id("claude", name), "claude", started, chat.name)
    for number, item in enumerate(chat.chat_messages, 1):
        with skipping(report, place := f"{position}, message {number}"):
            message = _Message.model_validate(item)
            # `text` also holds the model's thinking and stand-ins for its tools, so the blocks come first.
            text = "\n\n".join(filter(None, text_blocks(message.content))) or message.text or ""
            role = "assistant" if message.sender == "assistant" else "user"
            yield from conversation.message(place, message.uuid or number, role, text, message.created_at)
