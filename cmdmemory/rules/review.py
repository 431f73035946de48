"""The web process's loop that reads transcripts and writes rules, so that no hook waits for either."""

import json
import logging
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

from django.db import DatabaseError, transaction
from django.utils import timezone

from cmdmemory.models import Conversation, Workspace
from cmdmemory.options import current
from cmdmemory.rules.counting import count_approval, count_refusal, request_review, review_requested
from cmdmemory.rules.decisions import revoke_in_worktrees
from cmdmemory.rules.syncing import misplaced_rules, stuck_rules, sync_rules
from cmdmemory.runs.recording import find_run
from cmdmemory.workspaces import find_workspace, lock_workspace, place_of
from config.assistants.claude_code import Call, CallReader
from config.privacy.redaction import storable
from config.shell import without_cd_to

logger = logging.getLogger(__name__)

RETRY_SECONDS = 20
RECENT = timedelta(days=1)
MAX_TRANSCRIPTS = 50
TRANSCRIPT_LAG = 1.0  # seconds; the client may write a turn's last lines after its Stop hook

_just_reviewed: set[int] = set()


def review_when_asked() -> None:
    """Not a queued job: those can wait behind a slow model call, and a rule is due within two seconds."""
    _move_misplaced_rules(current().commands.read_only_rules, current().commands.project_code_rules)
    if review_requested.wait(TRANSCRIPT_LAG if _just_reviewed else RETRY_SECONDS):
        review_requested.clear()
        _just_reviewed.update(review_workspaces())
    else:
        Workspace.objects.filter(pk__in=_just_reviewed).update(review_due=True)
        _just_reviewed.clear()
        review_workspaces(retry=True)


@lru_cache(maxsize=1)
def _move_misplaced_rules(*destinations: str) -> None:
    """At the start, and whenever the settings name other files for the rules."""
    if Workspace.objects.filter(pk__in=misplaced_rules().values("workspace")).update(review_due=True):
        review_requested.set()


def review_workspaces(*, retry: bool = False) -> list[int]:
    """Returns their ids. With `retry`, also those whose rules wait for a settings file to be mended."""
    workspaces = set(Workspace.objects.filter(review_due=True))
    if retry:
        workspaces.update(Workspace.objects.filter(pk__in=stuck_rules().values("workspace")))
    for workspace in workspaces:
        try:
            _review(workspace)
        except DatabaseError:
            raise
        except Exception:
            logger.exception("Could not review the rules of %s", workspace)
    return [workspace.pk for workspace in workspaces]


def _review(workspace: Workspace) -> None:
    Workspace.objects.filter(pk=workspace.pk).update(review_due=False)
    # Transcripts first: a refusal in this very turn must stop the rule.
    conversations = workspace.conversation_set.filter(seen_at__gte=timezone.now() - RECENT)
    for conversation in conversations.exclude(transcript_path="").order_by("-seen_at")[:MAX_TRANSCRIPTS]:
        read_decisions(conversation)
    with transaction.atomic():
        sync_rules(lock_workspace(workspace.path))
        revoke_in_worktrees(workspace)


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
    if call.tool != "Bash":
        return
    if call.decided_by == "user_reject":
        cwd = storable(call.cwd) or conversation.launch_folder
        place = place_of(cwd, conversation.launch_folder, local=True, launch_is_certain=True)
        command = without_cd_to(place.worktree, call.command)
        for workspace in filter(None, {find_workspace(place.folder), conversation.workspace}):
            with transaction.atomic():
                refused_at = _refusal_time(conversation, call, earlier_id)
                count_refusal(
                    workspace=lock_workspace(workspace.path), command=command, refused_at=refused_at
                )
    elif call.decided_by in {"user_temporary", "user_permanent"}:
        run = find_run(conversation, storable(call.tool_use_id))
        if run and not run.approved and (not call.through_sdk or current().commands.trust_sdk_approvals):
            with transaction.atomic():
                workspace = lock_workspace(run.workspace.path)
                count_approval(run=run)
                if workspace != conversation.workspace:
                    request_review(workspace)


def _refusal_time(conversation: Conversation, call: Call, earlier_id: str) -> datetime:
    """Never before what is known to have come first, whatever the client's clock said."""
    earlier = find_run(conversation, storable(earlier_id))
    return max(
        call.occurred_at or timezone.now(), earlier.occurred_at if earlier else conversation.started_at
    )
