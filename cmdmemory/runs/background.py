"""A background command's outcome, which arrives as a prompt that no person typed."""

import os
import re
from contextlib import suppress
from datetime import datetime

from cmdmemory.limits import LONGEST_OUTPUT
from cmdmemory.models import Conversation
from cmdmemory.runs.outcome import Outcome, Result, read_clean_exit
from cmdmemory.runs.projects import lock_project
from cmdmemory.runs.recording import find_run, settle_run
from config.privacy.redaction import scrub

NOTIFICATION = "<task-notification>"


def settle_background_runs(*, conversation: Conversation, prompt: str, now: datetime, local: bool) -> None:
    for notification in prompt.split(NOTIFICATION)[1:]:
        call = re.search(r"<tool-use-id>([^<]{1,200})</tool-use-id>", notification)
        # The summary begins with the assistant's own words, so the last code is the real one.
        codes = re.findall(r"exit code (\d{1,5})\b", notification.partition("</summary>")[0])
        run = find_run(conversation, call[1]) if call and codes else None
        if run is None or "<status>killed" in notification:
            continue
        lock_project(run.project.path)
        run.refresh_from_db()
        if run.in_background and (local or not run.counts_for_rules):
            output = (_read_end(run.output_path) if local else "") or run.excerpt
            code = int(codes[-1])
            run.occurred_at = max(now, run.occurred_at)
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
