"""A background command's outcome, which arrives later."""

import os
from contextlib import suppress

from cmdmemory.limits import LONGEST_OUTPUT
from cmdmemory.models import Conversation
from cmdmemory.runs.outcome import Outcome, Result, read_clean_exit
from cmdmemory.runs.projects import lock_project
from cmdmemory.runs.recording import find_run, settle_run
from config.hooks.events import BackgroundCommandFinished
from config.privacy.redaction import scrub


def settle_background_run(*, conversation: Conversation, event: BackgroundCommandFinished) -> None:
    run = find_run(conversation, event.call_id)
    if run is None:
        return
    lock_project(run.project.path)
    run.refresh_from_db()
    if run.in_background and (event.local or not run.counts_for_rules):
        output, code = (_read_end(run.output_path) if event.local else "") or run.excerpt, event.exit_code
        run.occurred_at = max(event.occurred_at, run.occurred_at)
        result = Result(Outcome.FAILURE, output, code) if code else read_clean_exit(run.command, output)
        settle_run(run=run, result=result)


def _read_end(path: str) -> str:
    if path.endswith(".output") and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            start = file.seek(max(0, os.path.getsize(path) - LONGEST_OUTPUT))
            text = file.read(LONGEST_OUTPUT).decode(errors="replace")
            # A line that the cut split may hold a secret without its name.
            return scrub(text.partition("\n")[2] if start else text)
    return ""
