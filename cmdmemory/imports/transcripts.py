"""The commands in an assistant's transcripts."""

from pathlib import Path

from cmdmemory.imports.writer import PastRun, Writer
from cmdmemory.runs.outcome import judge
from config.assistants.adapter import Assistant
from config.assistants.records import UNDATED
from config.assistants.transcripts import Records, read_events
from config.hooks.events import CommandFinished


def import_transcript(assistant: Assistant, path: Path, records: Records, writer: Writer) -> None:
    for position, event in read_events(assistant, records, writer.report, name=path.name, path=path):
        if not isinstance(event, CommandFinished):
            continue
        if event.occurred_at == UNDATED or not (event.launch_folder and event.call_id):
            writer.report.skip(position, "the call has no id, time or folder")
            continue
        writer.add_run(
            PastRun(
                event.session_id,
                event.call_id,
                event.launch_folder,
                event.cwd,
                event.command,
                judge(event),
                event.occurred_at,
                event.assistant,
                event.in_powershell,
            )
        )
