"""A person's approvals and refusals, which only the transcript shows."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from cmdmemory.models import Conversation
from cmdmemory.options import current
from cmdmemory.rules.counting import count_approval, count_refusal
from cmdmemory.rules.queue import request_review
from cmdmemory.runs.projects import find_project, lock_project
from cmdmemory.runs.recording import find_run
from cmdmemory.runs.transcripts import Call, CallReader
from config.privacy.redaction import storable
from config.projects import checkout_of

LONGEST_LINE = 8_000_000
# A call with no result this far on never gets one, and is no reason to read the same lines again.
LONGEST_WAIT = 1_000_000


def read_decisions(conversation: Conversation) -> None:
    """Read on from where the last reading stopped. Reading a line twice changes nothing."""
    main, offsets = Path(conversation.transcript_path), dict(conversation.transcript_offsets)
    if not main.is_absolute() or not main.name:
        return
    with suppress(OSError):
        for path in (main, *main.with_suffix("").glob("subagents/*.jsonl")):
            if path.is_file():
                offsets[storable(path.name)] = _read_file(
                    conversation, path, offsets.get(storable(path.name), 0)
                )
    if offsets != conversation.transcript_offsets:
        Conversation.objects.filter(pk=conversation.pk).update(transcript_offsets=offsets)


def _read_file(conversation: Conversation, path: Path, offset: int) -> int:
    reader, earlier_id = CallReader(), ""
    with path.open("rb") as file:
        position = file.seek(offset if offset <= path.stat().st_size else 0)
        while line := file.readline(LONGEST_LINE):
            if b'"tool_use' in line:
                for call in _calls_in(line, position, reader):
                    _apply(conversation, call, earlier_id)
                    earlier_id = earlier_id if call.was_denied else call.tool_use_id
            if not line.endswith(b"\n") and len(line) < LONGEST_LINE:
                break  # perhaps half written
            position += len(line)
    return min(
        [position, *(start for _, start in reader.unanswered.values() if position - start < LONGEST_WAIT)]
    )


def _calls_in(line: bytes, position: int, reader: CallReader) -> list[Call]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return []
    return list(reader.read(record, position)) if isinstance(record, dict) else []


def _apply(conversation: Conversation, call: Call, earlier_id: str) -> None:
    if call.decided_by == "user_reject":
        cwd = storable(call.cwd) or conversation.launch_folder
        folder = checkout_of(cwd, conversation.launch_folder, local=True)
        for project in {find_project(folder), conversation.project} - {None}:
            with transaction.atomic():
                refused_at = _refusal_time(conversation, call, earlier_id)
                count_refusal(project=lock_project(str(project)), command=call.command, refused_at=refused_at)
    elif call.decided_by in {"user_temporary", "user_permanent"}:
        run = find_run(conversation, storable(call.tool_use_id))
        if run and not run.approved and (not call.through_sdk or current().commands.trust_sdk_approvals):
            with transaction.atomic():
                project = lock_project(run.project.path)
                count_approval(run=run)
                if project != conversation.project:
                    request_review(project)


def _refusal_time(conversation: Conversation, call: Call, earlier_id: str) -> datetime:
    """Never before what is known to have come first, whatever the client's clock said."""
    earlier = find_run(conversation, storable(earlier_id))
    return max(
        call.occurred_at or timezone.now(), earlier.occurred_at if earlier else conversation.started_at
    )
