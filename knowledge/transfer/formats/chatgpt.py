"""ChatGPT's conversations.json. A conversation is a tree, of which the branch last shown is kept."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel

from config.importing import Report
from knowledge.transfer.markdown import read_items
from knowledge.transfer.records import (
    EDITED_AWAY,
    Conversation,
    Lowered,
    Record,
    Time,
    derived_id,
    message_of,
    read_time,
    skipping,
    statement,
)
from knowledge.transfer.sources import Source

NAME = gettext_noop("ChatGPT export")
_CUE = re.compile(r'"current_node"\s*:|"mapping"\s*:\s*\{\s*"[^"]{1,200}"\s*:\s*\{')
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*",\s*"([^"]*)"[^\ue201]{0,1000}\ue201')
_CITATION = re.compile(r" ?(?:\ue200[^\ue201]{0,2000}\ue201|【[^】]{0,200}†[^】]{0,200}】)|[\ue200-\ue206]")
_SAVED = re.compile(r"^\s*(?:\d+\.\s+)?(?:\[(\d{4}-\d\d-\d\d)\]\.?\s*)?(\S.*)", re.MULTILINE)
_NAMES_THE_USER = re.compile(r"\b(?:[Uu]ser|I|[Mm]y)\b|我|用户")


class _Chat(BaseModel):
    mapping: dict[str, Any]
    current_node: str | None = None
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: Time = None


class _Author(BaseModel):
    role: Lowered


class _Content(BaseModel):
    parts: list[Any] | None = None
    text: Any = None  # of code, or of a tool's output
    model_set_context: str | None = None  # the saved memories, as the model was given them
    user_profile: str | None = None
    user_instructions: str | None = None


class _Message(BaseModel):
    author: _Author
    content: _Content | None = None
    create_time: Time = None
    metadata: dict[str, Any] | None = None
    recipient: Lowered | None = None  # a tool's name, when the message is a call to it

    def text(self) -> str:
        parts = self.content.parts or [] if self.content else []
        # A spoken part is an object with its transcript; an image has no text.
        texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
        joined = "\n".join(text for text in texts if text and isinstance(text, str))
        return _CITATION.sub("", _ENTITY.sub(r"\1", joined))

    def has_content(self) -> bool:
        """False for the empty messages with which ChatGPT fills its tree."""
        return self.content is not None and bool(self.content.text or any(self.content.parts or ()))

    def shown_text(self) -> str:
        hidden = (self.metadata or {}).get("is_visually_hidden_from_conversation")
        if hidden or self.author.role not in ("user", "assistant") or self.recipient not in (None, "all"):
            return ""
        return self.text()

    def memories(self) -> Iterator[tuple[str, datetime | None]]:
        """What ChatGPT saved or was told about the person, each with its date if it has one."""
        if self.recipient == "bio":
            yield self.text(), self.create_time
        content = self.content or _Content()
        for day, text in _SAVED.findall(content.model_set_context or ""):
            with suppress(ValueError):
                yield text.strip(), read_time(day and f"{day}T12:00")
        for told in filter(None, [content.user_profile, content.user_instructions]):
            # The person's own words are fenced, behind ChatGPT's instructions on how to use them.
            own_words = "\n".join(re.findall(r"```(.*?)```", told, re.DOTALL)) or told
            yield from ((item.whole(), None) for item in read_items(own_words))


def recognises(source: Source, head: str) -> bool:
    return head.lstrip().startswith(("[", "{")) and _CUE.search(head) is not None


def read(source: Source, report: Report) -> Iterator[Record]:
    saved: set[str] = set()  # every conversation repeats the memories of its day
    for position, item in source.json_items(report):
        with skipping(report, position):
            yield from _read_chat(_Chat.model_validate(item), position, source, report, saved)


def _read_chat(
    chat: _Chat, position: str, source: Source, report: Report, saved: set[str]
) -> Iterator[Record]:
    branch = _branch(chat)
    messages = []
    for number, (key, node) in enumerate(branch, 1):
        if node.get("message") is not None:
            with skipping(report, place := message_of(position, number)):
                messages.append((place, key, _Message.model_validate(node["message"])))
    on_branch = dict(branch)
    report.left_out[EDITED_AWAY] += sum(key not in on_branch for key in chat.mapping)
    if not messages:
        return
    opening = next(filter(None, (message.shown_text() for _place, _key, message in messages)), "")
    name = chat.conversation_id or chat.id or (chat.title, str(chat.create_time), branch[0][0], opening)
    started = chat.create_time or next(
        filter(None, (m.create_time for _place, _key, m in messages)), source.modified
    )
    conversation = Conversation(report, derived_id("chatgpt", name), "chatgpt", started, chat.title)
    for place, key, message in messages:
        shown, memories = message.shown_text(), list(message.memories())
        yield from conversation.message(place, key, message.author.role, shown, message.create_time)
        if not (shown or memories) and message.has_content():
            report.left_out[gettext_noop("pictures, tool calls, their results and hidden messages")] += 1
        for text, said in memories:
            if re.match(r"\s*forget\b", text, re.IGNORECASE):
                report.skip(
                    place, _("ChatGPT was asked to forget something here. Retract that fact yourself")
                )
            elif text not in saved:
                saved.add(text)
                about = text if _NAMES_THE_USER.search(text) else f"User: {text}"
                yield statement(source, place, about, said, client="chatgpt")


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
