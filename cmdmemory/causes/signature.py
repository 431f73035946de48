"""One cause, one signature."""

import hashlib
import re
from dataclasses import replace

from cmdmemory.causes.kinds import Cause, Kind, kind_of
from cmdmemory.causes.lines import state_failure, telling_lines
from cmdmemory.causes.missing import missing_thing
from cmdmemory.causes.volatile import plain_lines, steady
from cmdmemory.limits import LONGEST_OUTPUT
from cmdmemory.shell.naming import command_name, command_stem

MAX_SIGNATURE = 200
LINES_IN_SIGNATURE = 3
LAST_WORDS = 3


def find_cause(command: str, output: str, project: str = "") -> Cause:
    """The project's own folder is left out, so that a cause is the same in every project."""
    if len(output) > LONGEST_OUTPUT:
        output = f"{output[: LONGEST_OUTPUT // 2]}\n{output[-LONGEST_OUTPUT // 2 :]}"
    if project.count("/") > 1:
        output = re.sub(rf"{re.escape(project)}(?![\w-]|\.\w)", "/project", output)
    lines = plain_lines(re.sub(r"\A(?:Error: )?Exit code \d+", "", output))
    cause = _cause_in(lines) or Cause(f"no message from {command_stem(command_name(command))}", Kind.OTHER)
    return replace(cause, signature=_shortened(cause.signature), subject=cause.subject[:100])


def _cause_in(lines: list[str]) -> Cause | None:
    statement = state_failure(lines)
    # A test may print or expect any message, so there only the line that was raised counts.
    last_words = [] if statement.about_code else telling_lines(lines)[-LAST_WORDS:]
    suspects = [line for line in statement.lines if not re.search(r"(?i)assert|\bexpected", line)]
    for line in (*suspects, *last_words):
        cause = missing_thing(line.strip())
        # A socket that is not there means that its server is not running.
        if cause and not (cause.kind is Kind.PATH and kind_of(line) is Kind.SERVICE):
            return cause
    kind = kind_of("\n".join(suspects))
    if statement.about_code and kind in {Kind.OTHER, Kind.USAGE, Kind.LOGIN, Kind.VERSION}:
        kind = Kind.CODE
    if kind is Kind.OTHER:
        kind = kind_of("\n".join(last_words))
    distinct = dict.fromkeys(steady(line, keep_numbers=kind is Kind.CODE) for line in statement.lines)
    parts = [part for part in distinct if part][:LINES_IN_SIGNATURE]
    if kind is Kind.CODE and statement.test_name and "." not in statement.test_name[-4:]:
        parts.insert(0, statement.test_name)
    return Cause(" | ".join(parts), kind) if parts else None


def _shortened(signature: str) -> str:
    """A digest stands for what is cut, so that long messages with one beginning stay apart."""
    if len(signature) <= MAX_SIGNATURE:
        return signature
    digest = hashlib.blake2b(signature.encode(errors="replace"), digest_size=4).hexdigest()
    return f"{signature[: MAX_SIGNATURE - 12]}… #{digest}"
