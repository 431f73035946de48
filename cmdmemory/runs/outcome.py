"""Did a Bash call succeed? Claude Code reports a pipe's last exit status only, and none for a success."""

import re
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import Any

from cmdmemory.causes.kinds import Kind
from cmdmemory.causes.lines import shows_trouble
from cmdmemory.causes.missing import missing_thing
from cmdmemory.causes.volatile import plain_lines
from cmdmemory.risk.classify import classify
from cmdmemory.risk.verdict import Risk
from cmdmemory.shell.parse import parse

_CANNOT_MATTER = {"cd", "export", "echo", "source", ".", "set"}
_FAILED = re.compile(r"^g?make(?:\[\d+\])?: \*\*\* |^npm (?:error|ERR!) |^fatal: |^error: could not compile")
_PASSED = re.compile(
    r"\b[1-9]\d* (?:passed|passing)\b|^test result: ok|BUILD SUCCESS|^All checks passed|^Success: no"
)
_FALSE_ALARM = {Kind.PATH, Kind.VARIABLE}  # working programs mention these in passing


class Outcome(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    output: str = ""
    exit_code: int | None = None
    in_background: bool = False
    output_path: str = ""


def read_error(error: str, *, interrupted: bool = False) -> Result:
    """From PostToolUseFailure's `error`, or a transcript's result string."""
    status = re.match(r"(?:Error: )?Exit code (\d{1,5})\b\n?", error)
    output = error[status.end() :] if status else error
    was_stopped = interrupted or output.startswith(("Command timed out", "[Request interrupted"))
    return Result(
        Outcome.UNKNOWN if was_stopped else Outcome.FAILURE, output, int(status[1]) if status else None
    )


def read_response(command: str, response: Any) -> Result:
    """From PostToolUse's `tool_response`, or a transcript's result object."""
    if not isinstance(response, dict):
        return Result(Outcome.UNKNOWN, response if isinstance(response, str) else "")
    output = "\n".join(
        text for key in ("stdout", "stderr") if isinstance(text := response.get(key), str) and text
    )
    if response.get("backgroundTaskId"):
        path = response.get("backgroundOutputPath")
        return Result(
            Outcome.UNKNOWN, output, in_background=True, output_path=path if isinstance(path, str) else ""
        )
    if response.get("interrupted") or response.get("timedOutAfterMs"):
        return Result(Outcome.UNKNOWN, output)
    # The client forgives `a && grep x` an exit status of 1, which may have been a's.
    return read_clean_exit(command, output, forgiven=bool(response.get("exitMeaning")))


def read_clean_exit(command: str, output: str, *, forgiven: bool = False) -> Result:
    if not _may_mask_failure(command, forgiven):
        return Result(Outcome.SUCCESS, output)
    # A reader's output may be an old log, so its words prove nothing.
    if not parse(command).steps or classify(command).risk is Risk.READ_ONLY:
        return Result(Outcome.UNKNOWN, output)
    lines = plain_lines(output[-4000:])
    if any(_is_last_word(line) for line in lines[-3:]) and not _shows_a_file(command):
        return Result(Outcome.FAILURE, output)
    passed = any(_PASSED.search(line) for line in lines[-8:]) and not shows_trouble(lines)
    return Result(Outcome.SUCCESS if passed and not forgiven else Outcome.UNKNOWN, output)


def _may_mask_failure(command: str, forgiven: bool) -> bool:
    steps = parse(command).steps
    if not steps:
        return forgiven or bool(re.search(r"[|;\n]|(?<![&>])&(?![&>])", command.strip()))
    return any(
        (forgiven or step.joiner != "&&") and (step.is_piped or not set(previous.argv[:1]) <= _CANNOT_MATTER)
        for previous, step in pairwise(steps)
    )


def _is_last_word(line: str) -> bool:
    cause = missing_thing(line)
    return bool(_FAILED.search(line)) or (cause is not None and cause.kind not in _FALSE_ALARM)


def _shows_a_file(command: str) -> bool:
    readers = {"cat", "tail", "head", "grep", "rg", "sed", "journalctl"}
    return any(
        not step.is_piped and (readers & set(step.argv[:1]) or "logs" in step.argv)
        for step in parse(command).steps
    )
