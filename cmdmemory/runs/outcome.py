"""Did a command succeed? An assistant reports only the last exit status of a pipe."""

import re
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from cmdmemory.kinds import Kind
from cmdmemory.lessons.actions import Action, Command
from cmdmemory.lessons.causes import kind_of, missing_thing
from cmdmemory.lessons.output import plain_lines, shows_trouble
from config.hooks.events import CommandFinished, Ending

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
    seems_fine: bool = False  # its exit status was hidden, and its output shows no trouble


def judge(event: CommandFinished) -> Result:
    command, reported = Command(event.command, event.in_powershell), event.result
    says_no = reported.exit_code == 1 and any(
        last.program in _ANSWER_BY_STATUS for last in command.actions[-1:]
    )
    # Only some assistants excuse these. In `a && grep x`, the status may have been a's.
    forgiven = reported.ending is Ending.FORGIVEN or (says_no and reported.ending is Ending.FAILED)
    if forgiven or reported.ending is Ending.CLEAN:
        return read_clean_exit(command, reported.output, forgiven=forgiven)
    outcome = Outcome.FAILURE if reported.ending is Ending.FAILED else Outcome.UNKNOWN
    in_background = reported.ending is Ending.BACKGROUND
    return Result(outcome, reported.output, reported.exit_code, in_background, reported.output_path)


def read_clean_exit(command: Command, output: str, *, forgiven: bool = False) -> Result:
    if not _may_mask_failure(command, forgiven):
        return Result(Outcome.SUCCESS, output)
    lines = plain_lines(output[-4000:])
    is_quiet = not (forgiven or shows_trouble(lines))
    # A reader's output may be an old log, so its words prove nothing.
    if not all(action.looks for action in command.actions):
        if any(_is_last_word(line) for line in lines[-3:]) and not _shows_a_file(command):
            return Result(Outcome.FAILURE, output)
        if is_quiet and any(_PASSED.search(line) for line in lines[-8:]):
            return Result(Outcome.SUCCESS, output)
    return Result(Outcome.UNKNOWN, output, seems_fine=is_quiet)


def _may_mask_failure(command: Command, forgiven: bool) -> bool:
    if not command.actions or command.text.rstrip().endswith("&"):
        return True
    return any(
        (forgiven or action.step.joiner != "&&") and (action.step.is_piped or not _cannot_matter(previous))
        for previous, action in pairwise(command.actions)
    )


def _cannot_matter(action: Action) -> bool:
    return action.sets_shell or action.program == "echo"


def _is_last_word(line: str) -> bool:
    if cause := missing_thing(line):
        return cause.kind not in _FALSE_ALARM or bool(_FAILED.search(line))
    return bool(_FAILED.search(line)) or (line.startswith("error: ") and kind_of(line) is Kind.USAGE)


def _shows_a_file(command: Command) -> bool:
    readers = {"cat", "tail", "head", "grep", "rg", "sed", "journalctl"}
    heads = [action for action in command.actions if not action.step.is_piped]
    return any(
        action.program in readers or {"logs", "--log", "--log-failed"} & set(action.core) for action in heads
    )
