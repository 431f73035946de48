"""Claude's export: conversations.json, of which the branch last shown is kept, and memories.json."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from django.utils.translation import gettext_noop
from pydantic import BaseModel, BeforeValidator

from config.importing import Report
from knowledge.transfer.formats.notes import Note, read_note
from knowledge.transfer.records import (
    EDITED_AWAY,
    Conversation,
    Record,
    Time,
    derived_id,
    message_of,
    skipping,
    text_blocks,
)
from knowledge.transfer.sources import Source

NAME = gettext_noop("Claude export")
_CUE = re.compile(r'"(?:chat_messages|conversations_memory|project_memories)"\s*:')


class _Chat(BaseModel):
    chat_messages: list[Any]
    uuid: str | None = None
    name: str | None = None
    created_at: Time = None
    current_leaf_message_uuid: str | None = None


class _Memories(BaseModel):
    conversations_memory: str | None = None
    project_memories: dict[str, str] | None = None


class _Attachment(BaseModel):
    file_name: str | None = None
    extracted_content: str | None = None


class _Message(BaseModel):
    sender: Annotated[
        Literal["human", "user", "assistant"], BeforeValidator(lambda role: str(role).strip().lower())
    ]
    uuid: str | None = None
    text: str | None = None
    content: str | list[Any] | None = None
    attachments: list[_Attachment] | None = None
    created_at: Time = None


def recognises(source: Source, head: str) -> bool:
    return head.lstrip().startswith(("[", "{")) and _CUE.search(head) is not None


def read(source: Source, report: Report) -> Iterator[Record]:
    for position, item in source.json_items(report):
        with skipping(report, position):
            if isinstance(item, dict) and item.keys() & _Memories.model_fields.keys():
                yield from _read_memories(_Memories.model_validate(item), source, report)
            else:
                yield from _read_chat(_Chat.model_validate(item), position, source, report)


def _read_memories(memories: _Memories, source: Source, report: Report) -> Iterator[Record]:
    listing = source.beside("projects.json")
    projects = [item for _, item in listing.json_items(Report()) if isinstance(item, dict)] if listing else []
    names = {str(project.get("uuid")): project.get("name") for project in projects}
    texts = {
        names.get(uuid) or f"claude-{uuid[:8]}": text
        for uuid, text in (memories.project_memories or {}).items()
    }
    for project, text in {"": memories.conversations_memory or "", **texts}.items():
        yield from read_note(
            Note({}, report.scrub(text, source.name), 1), source, report, project=project, client="claude"
        )


def _edited_away(chat: _Chat) -> set[str]:
    """An edit makes a sibling of the message that it replaces. Older exports name no parents."""
    parents = {
        item["uuid"]: str(item["parent_message_uuid"])
        for item in chat.chat_messages
        if isinstance(item, dict) and isinstance(item.get("uuid"), str) and item.get("parent_message_uuid")
    }
    answered = set(parents.values())
    leaves = [uuid for uuid in parents if uuid not in answered]
    live = (
        chat.current_leaf_message_uuid if chat.current_leaf_message_uuid in parents else "".join(leaves[-1:])
    )
    while live in parents:
        live = parents.pop(live)
    return set(parents) if leaves else set()


def _read_chat(chat: _Chat, position: str, source: Source, report: Report) -> Iterator[Record]:
    name = chat.uuid or (chat.name, str(chat.created_at), chat.chat_messages[:1])
    started = chat.created_at or source.modified
    conversation = Conversation(report, derived_id("claude", name), "claude", started, chat.name)
    edited_away = _edited_away(chat)
    report.left_out[EDITED_AWAY] += len(edited_away)
    for number, item in enumerate(chat.chat_messages, 1):
        with skipping(report, place := message_of(position, number)):
            message = _Message.model_validate(item)
            if message.uuid in edited_away:
                continue
            # `text` also holds the model's thinking and stand-ins for its tools, so the blocks come first.
            text = "\n\n".join(filter(None, text_blocks(message.content))) or message.text or ""
            if not text.strip() and not message.attachments:
                report.left_out[gettext_noop("messages without text")] += 1
            role = "assistant" if message.sender == "assistant" else "user"
            yield from conversation.message(place, message.uuid or number, role, text, message.created_at)
            for index, file in enumerate(message.attachments or []):
                if file.extracted_content:
                    # Not as the person's words, so that nothing in a pasted file becomes a fact about them.
                    key, content = (
                        (message.uuid or number, index),
                        f"{file.file_name or ''}\n{file.extracted_content}",
                    )
                    yield from conversation.message(place, key, "system", content.strip(), None, "artifact")
