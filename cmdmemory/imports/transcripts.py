"""Claude Code's transcripts."""

from collections.abc import Iterable
from typing import Any

from cmdmemory.imports.writer import PastRun, Writer
from cmdmemory.runs.outcome import judge
from cmdmemory.runs.transcripts import CallReader, text_of
from config.assistants.claude_payloads import read_error, read_response

NAME = "Claude Code transcripts"


def recognises(record: dict[str, Any]) -> bool:
    return "type" in record and bool({"sessionId", "message", "leafUuid"} & record.keys())


def import_records(records: Iterable[tuple[str, dict[str, Any]]], writer: Writer) -> None:
    reader, launch_folder = CallReader(), ""
    for position, record in records:
        launch_folder = launch_folder or text_of(record, "cwd")
        for call in reader.read(record):
            if call.was_denied or (call.error or "").startswith(("<tool_use_error>", "InputValidationError")):
                continue  # it never ran
            if not (call.occurred_at and launch_folder and call.tool_use_id):
                writer.report.skip(position, "the call has no id, time or folder")
                continue
            reported = read_response(call.response) if call.error is None else read_error(call.error)
            result = judge(call.command, reported)
            # Older clients mark no denial, which leaves an exit code as the only proof that it ran.
            if call.error is None or result.exit_code is not None:
                cwd = call.cwd or launch_folder
                writer.add_run(
                    PastRun(
                        call.session_id,
                        call.tool_use_id,
                        launch_folder,
                        cwd,
                        call.command,
                        result,
                        call.occurred_at,
                    )
                )
