"""What the readers of conversations share. Only what the two sides said is kept, not their tools' output."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from knowledge.transfer.records import Record, derived_id


@dataclass
class Conversation:
    id: str
    client: str
    clock: datetime  # the latest time seen, which an undated message takes
    title: str | None = None
    begun: bool = False

    def message(
        self, position: str, key: object, role: str, text: str, time: datetime | None
    ) -> Iterator[Record]:
        """`key` tells the message from the conversation's others, on this import and on the next."""
        self.clock = time or self.clock
        if not text.strip():
            return
        if not self.begun:
            self.begun = True
            times = {"started_at": self.clock, "last_activity_at": self.clock}
            yield Record("session", position, {"id": self.id, "client": self.client, **times})
        event = {"id": derived_id(self.id, key), "session": self.id, "role": role, "content": text}
        metadata = {"conversation": self.title} if self.title else None
        yield Record("event", position, event | {"occurred_at": self.clock, "metadata": metadata})


def text_blocks(content: str | list[Any] | None) -> list[str]:
    """The text in a message of Anthropic's, without its thinking, images and tool calls."""
    if isinstance(content, str):
        return [content]
    blocks = [block for block in content or [] if isinstance(block, dict) and block.get("type") == "text"]
    return [block["text"] for block in blocks if isinstance(block.get("text"), str)]
