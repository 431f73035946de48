"""What the person and the assistant said, in any assistant's transcripts."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import PurePath

from django.utils.translation import gettext_noop

from config.assistants.adapter import Assistant
from config.assistants.records import UNDATED
from config.assistants.transcripts import READERS, RECORDS_TO_RECOGNISE, Records, read_events, table_records
from config.hooks.events import PromptSubmitted, ReplyFinished
from config.importing import IN_IGNORED_FOLDERS, Report, read_json_lines
from config.privacy.pause import is_ignored
from config.privacy.redaction import storable
from config.projects.folders import repository_at
from knowledge.memory.conversations import as_stored
from knowledge.options import current
from knowledge.text import is_bare_command
from knowledge.transfer.records import Conversation, Record
from knowledge.transfer.sources import Source, open_copy

_DATABASE = "SQLite format 3\0"


class Transcripts:
    def __init__(self, assistant: Assistant) -> None:
        self.assistant, self.NAME = assistant, f"{assistant.title} transcripts"

    def recognises(self, source: Source, head: str) -> bool:
        if head.startswith(_DATABASE):
            is_its_own = PurePath(source.name).name.startswith("opencode") or "CREATE TABLE `part`" in head
            return is_its_own and self.assistant.name == "opencode"
        if re.match(r"\s*\[\s*\{", head):
            return False
        # A pasted picture can make the first line longer than the head.
        with source.text() if source.name.endswith(".jsonl") else io.StringIO(head) as text:
            first = islice(read_json_lines(text, Report(), ""), RECORDS_TO_RECOGNISE)
            return any(self.assistant.recognises(record) for _, record in first)

    def read(self, source: Source, report: Report) -> Iterator[Record]:
        conversations: dict[str, Conversation] = {}
        ignored_folders = current().recording.ignored_folders
        is_unwanted = cache(lambda *folders: is_ignored(folders, ignored_folders))
        with _records(source, report) as records:
            events = read_events(self.assistant, records, report, name=source.name, path=source.path)
            for position, event in events:
                if not isinstance(event, PromptSubmitted | ReplyFinished):
                    continue
                if is_unwanted(event.cwd, event.launch_folder):
                    report.left_out[IN_IGNORED_FOLDERS] += 1
                elif event.agent_id or (isinstance(event, PromptSubmitted) and not _is_said(event)):
                    report.left_out[gettext_noop("messages of subagents and programs")] += 1
                else:
                    if event.session_id not in conversations:
                        conversations[event.session_id] = Conversation(
                            report,
                            event.session_id,
                            event.assistant,
                            source.modified,
                            folder=repository_at(storable(event.cwd)),
                            is_scripted=event.scripted,
                        )
                    yield from _message(conversations[event.session_id], position, event)


def _is_said(prompt: PromptSubmitted) -> bool:
    return prompt.typed and not is_bare_command(prompt.text)


def _message(
    conversation: Conversation, position: str, event: PromptSubmitted | ReplyFinished
) -> Iterator[Record]:
    role = "user" if isinstance(event, PromptSubmitted) else "assistant"
    details = as_stored(event).get("metadata", {})  # as a hook marks an answer that was only picked
    time = None if event.occurred_at == UNDATED else event.occurred_at
    key = event.id or (role, event.text, str(time))
    return conversation.message(position, key, role, event.text, time, **details)


FORMATS = [Transcripts(assistant) for assistant in READERS]


@contextmanager
def _records(source: Source, report: Report) -> Iterator[Records]:
    if source.head().startswith(_DATABASE):
        with open_copy(source) as database:
            yield table_records(database.connection, source.name)
    else:
        with source.text() as text:
            yield read_json_lines(text, report, source.name)
