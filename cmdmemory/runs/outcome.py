"""Did a command succeed? An assistant reports only the last exit status of a pipe."""

import re
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from cmdmemory.lessons.causes import Kind, missing_thing
from cmdmemory.lessons.output import plain_lines, shows_trouble
from cmdmemory.rules.risk import classify
from cmdmemory.rules.usage import Risk
from config.hooks.events import CommandResult, Ending
from config.shell import parse, program

_CANNOT_MATTER = {"cd", "export", "echo", "source", ".", "set"}
_ANSWER_BY_STATUS = {"grep", "egrep", "fgrep", "rg", "diff", "cmp", "test"}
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


def judge(command: str, reported: CommandResult) -> Result:
    last = parse(command).steps[-1:]
    says_no = reported.exit_code == 1 and any(program(step.argv) in _ANSWER_BY_STATUS for step in last)
    # Only some assistants excuse these. In `a && grep x`, the status may have been a's.
    forgiven = reported.ending is Ending.FORGIVEN or (says_no and reported.ending is Ending.FAILED)
    if forgiven or reported.ending is Ending.CLEAN:
        return read_clean_exit(command, reported.output, forgiven=forgiven)
    outcome = Outcome.FAILURE if reported.ending is Ending.FAILED else Outcome.UNKNOWN
    in_background = reported.ending is Ending.BACKGROUND
    return Result(outcome, reported.output, reported.exit_code, in_background, reported.output_path)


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
