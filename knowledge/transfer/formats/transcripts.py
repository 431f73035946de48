"""What the person and the assistant said, in any assistant's transcripts."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePath

from config.assistants.adapter import Assistant
from config.assistants.records import UNDATED
from config.assistants.transcripts import READERS, RECORDS_TO_RECOGNISE, Records, read_events, table_records
from config.hooks.events import PromptSubmitted, ReplyFinished
from config.importing import Report, read_json_lines
from config.privacy.pause import is_ignored
from config.privacy.redaction import storable
from config.projects import repository_at
from knowledge.options import current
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
        with _records(source, report) as records:
            for position, event in read_events(
                self.assistant, records, report, name=source.name, path=source.path
            ):
                if not (
                    isinstance(event, ReplyFinished) or (isinstance(event, PromptSubmitted) and event.typed)
                ):
                    continue
                folder = storable(event.cwd)
                if event.agent_id or is_ignored([folder], ignored_folders):
                    continue
                if event.session_id not in conversations:
                    conversations[event.session_id] = Conversation(
                        event.session_id, event.assistant, source.modified, folder=repository_at(folder)
                    )
                role = "user" if isinstance(event, PromptSubmitted) else "assistant"
                time = None if event.occurred_at == UNDATED else event.occurred_at
                key = event.id or (role, event.text, str(time))
                yield from conversations[event.session_id].message(position, key, role, event.text, time)


FORMATS = [Transcripts(assistant) for assistant in READERS]


@contextmanager
def _records(source: Source, report: Report) -> Iterator[Records]:
    if source.head().startswith(_DATABASE):
        with open_copy(source) as database:
            yield table_records(database.connection, source.name)
    else:
        with source.text() as text:
            yield read_json_lines(text, report, source.name)
