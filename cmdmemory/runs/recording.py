"""Record a run once, and pass it on to the counts, lessons and rules. The caller holds the project's lock."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import PureWindowsPath
from typing import Any

from django.db import transaction
from django.utils import timezone

from cmdmemory.lessons.causes import find_cause
from cmdmemory.lessons.failures import Failure
from cmdmemory.lessons.learning import FIX_WINDOW, command_of, learn_from_failure, learn_from_success
from cmdmemory.lessons.output import plain_lines
from cmdmemory.lessons.reminders import follow_up_failure, follow_up_success
from cmdmemory.limits import LONGEST_OUTPUT
from cmdmemory.models import Conversation, Reminder, Run, Tally, Workspace, key_of
from cmdmemory.options import current
from cmdmemory.rules.counting import count_success
from cmdmemory.rules.risk import classify
from cmdmemory.runs.outcome import Outcome, Result, read_clean_exit
from cmdmemory.workspaces import lock_project
from config.database.engines import shrink
from config.hooks.events import BackgroundCommandFinished
from config.privacy.redaction import scrub
from config.shell import LONGEST_COMMAND, without_cd_to

FAILURE_EXCERPT = 2000
OTHER_EXCERPT = 300
LONGEST_ID = 100
MAX_EDITS = 20
BATCH = 500  # few enough that a hook never waits long for the write lock


def record_run(
    *,
    conversation: Conversation,
    workspace: Workspace,
    tool_use_id: str,
    command: str,
    result: Result,
    occurred_at: datetime,
    worktree: str = "",
    **facts: Any,
) -> Run | None:
    """Takes redacted text, and any other fields of the run. Returns None if the call is already recorded."""
    if find_run(conversation, tool_use_id):
        return None
    run = Run(
        conversation=conversation,
        workspace=workspace,
        tool_use_id=_short_id(tool_use_id),
        # Still too long to parse once cut, so that its harmless beginning never passes for the whole.
        command=without_cd_to(worktree, command)[: LONGEST_COMMAND + 1],
        occurred_at=occurred_at,
        **facts,
    )
    # A cause is the same in every checkout.
    settle_run(
        run=run,
        result=replace(result, output=result.output.replace(worktree, workspace.path))
        if worktree
        else result,
    )
    return run


def note_edits(*, conversation: Conversation, paths: Sequence[str], now: datetime) -> None:
    """An edit may be what mends a command, so the run before it keeps the files' names."""
    recent = conversation.runs.filter(occurred_at__range=(now - FIX_WINDOW, now))
    if run := recent.order_by("-occurred_at", "-pk").only("edited").first():
        names = dict.fromkeys([*run.edited, *(PureWindowsPath(path).name[:100] for path in paths)])
        run.edited = list(names)[:MAX_EDITS]
        run.save(update_fields=["edited"])


def find_run(conversation: Conversation, tool_use_id: str) -> Run | None:
    return conversation.runs.filter(tool_use_id=_short_id(tool_use_id)).first()


def settle_run(*, run: Run, result: Result) -> None:
    """Store the run's result, and learn from it."""
    failed, worked = result.outcome is Outcome.FAILURE, result.outcome is Outcome.SUCCESS
    run.outcome, run.exit_code = result.outcome, result.exit_code
    run.in_background, run.output_path = result.in_background, result.output_path
    run.excerpt = _excerpt(result.output, FAILURE_EXCERPT if failed else OTHER_EXCERPT)
    tally = _count(run) if failed or worked else None
    if tally and failed:
        command = command_of(run)
        failure = Failure(command, find_cause(command, result.output, run.workspace.path), run.excerpt)
        run.lesson = learn_from_failure(run=run, failure=failure, worked_at=tally.last_success_at)
        if run.conversation.reminded:
            follow_up_failure(run, run.lesson)
    run.save()
    if worked or result.seems_fine:
        fixed = learn_from_success(run=run, masked=not worked)
        if run.conversation.reminded and (worked or fixed):
            follow_up_success(run, fixed)
    if worked and run.counts_for_rules:
        count_success(run=run)


def _count(run: Run) -> Tally:
    key = key_of(run.workspace_id, run.name)
    tally = Tally.objects.filter(key=key).first() or Tally(key=key, workspace=run.workspace, command=run.name)
    if not run.in_powershell:
        tally.could_have_rule = bool(classify(run.name, run.workspace.path).permissions)
    if run.outcome == Outcome.SUCCESS:
        tally.success_count += 1
        tally.last_success_at = max(tally.last_success_at or run.occurred_at, run.occurred_at)
    else:
        tally.failure_count += 1
    counts = ["could_have_rule", "success_count", "failure_count", "last_success_at"]
    tally.save(update_fields=counts if tally.pk else None)
    return tally


def _short_id(tool_use_id: str) -> str:
    return tool_use_id if len(tool_use_id) <= LONGEST_ID else key_of(tool_use_id)


def _excerpt(output: str, length: int) -> str:
    if len(output) > length:
        output = f"{output[: length // 2]}\n…\n{output[-length // 2 :]}"
    return "\n".join(plain_lines(output))


def settle_background_run(*, conversation: Conversation, event: BackgroundCommandFinished) -> None:
    run = find_run(conversation, event.call_id)
    if run is None:
        return
    lock_project(run.workspace.project_id)
    run.refresh_from_db()
    if run.in_background and (event.local or not run.counts_for_rules):
        output, code = (_read_end(run.output_path) if event.local else "") or run.excerpt, event.exit_code
        run.occurred_at = max(event.occurred_at, run.occurred_at)
        result = Result(Outcome.FAILURE, output, code) if code else read_clean_exit(command_of(run), output)
        settle_run(run=run, result=result)


def _read_end(path: str) -> str:
    if path.endswith(".output") and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            start = file.seek(max(0, os.path.getsize(path) - LONGEST_OUTPUT))
            text = file.read(LONGEST_OUTPUT).decode(errors="replace")
            # A line that the cut split may hold a secret without its name.
            return scrub(text.partition("\n")[2] if start else text)
    return ""


def prune_runs() -> None:
    days = current().commands.keep_days
    if not days:
        return
    cutoff = timezone.now() - timedelta(days=days)
    old = Run.objects.filter(occurred_at__lt=cutoff).values_list("pk", "conversation_id")
    while batch := dict(old[:BATCH]):
        with transaction.atomic():
            conversations = Conversation.objects.filter(pk__in=set(batch.values()))
            conversations.exclude(pruned_until__gt=cutoff).update(pruned_until=cutoff)
            Run.objects.filter(pk__in=batch).delete()
    Reminder.objects.filter(given_at__lt=cutoff).delete()
    shrink()
