"""Claude Code's transcripts, as under ~/.claude/projects."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel, Field

from config.importing import Report, read_json_lines
from config.privacy.pause import is_ignored
from config.privacy.redaction import storable
from knowledge.options import current
from knowledge.transfer.records import Conversation, Record, Time, skipping, text_blocks
from knowledge.transfer.sources import Source

NAME = "Claude Code transcripts"
_KEY = re.compile(r'"(?:parentUuid|leafUuid|sessionId)"\s*:')
# Neither the person nor the assistant talking to them wrote these.
_NOT_SPOKEN = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage", "toolUseResult")
_CLIENT_TEXT = re.compile(
    r"\s*(?:<(?:command-|local-command-|bash-|ide_|task-notification|system-reminder)|\[Request interrupted)"
)


class _Message(BaseModel):
    content: str | list[Any]


class _Line(BaseModel):
    message: _Message
    uuid: str | None = None
    session: str | None = Field(None, alias="sessionId")
    timestamp: Time = None
    cwd: str = ""


def recognises(source: Source, head: str) -> bool:
    lines = (line.strip() for line in head.split("\n", 200)[:200])
    return not re.match(r"\s*\[\s*\{", head) and any(line[:1] == "{" and _KEY.search(line) for line in lines)


def read(source: Source, report: Report) -> Iterator[Record]:
    conversations: dict[str, Conversation] = {}
    ignored_folders = current().recording.ignored_folders
    with source.text() as text:
        for position, values in read_json_lines(text, report, source.name):
            role = values.get("type")
            if role not in ("user", "assistant") or any(map(values.get, _NOT_SPOKEN)):
                continue
            with skipping(report, position):
                line = _Line.model_validate(values)
                if is_ignored([storable(line.cwd)], ignored_folders):
                    continue
                blocks = [
                    block for block in text_blocks(line.message.content) if not _CLIENT_TEXT.match(block)
                ]
                said, session = "\n\n".join(blocks), line.session or PurePath(source.name).stem
                if session not in conversations:
                    conversations[session] = Conversation(session, "claude-code", source.modified)
                key = line.uuid or (role, said, str(line.timestamp))
                yield from conversations[session].message(position, key, role, said, line.timestamp)
