"""Hook lines for each shell. Whatever is missing or broken, a line exits 0, since 2 would block a command."""

import os
import re
import shlex
import shutil
from pathlib import Path

# A script block, because Cursor puts the line at the end of a pipeline.
POWERSHELL_START = "& { try { "
WAKE = 75  # the waiter's exit code for a nudge


def silent_line(argv: list[str], *, in_powershell: bool) -> str:
    if in_powershell:
        return f"{POWERSHELL_START}{_call(argv)} 2>$null }} catch {{}} }}; exit 0"
    return f"{shlex.join(argv)} 2>/dev/null || true"


def answering_line(argv: list[str], answer: str, *, in_powershell: bool) -> str:
    """For Cursor: print `answer` if the program prints nothing."""
    if in_powershell:
        run = f"$said = $input | {_call(argv)} 2>$null"
        return (
            f"{POWERSHELL_START}{run} }} catch {{}}; if ($said) {{ $said }} else {{ '{answer}' }} }}; exit 0"
        )
    return f"{shlex.join(argv)} 2>/dev/null | grep . || echo '{answer}'"


def waking_line(argv: list[str], *, in_powershell: bool) -> str:
    """Exit 2 wakes a Claude Code conversation, so only the waiter's own signal may become one."""
    if in_powershell:
        wake = f"if ($LASTEXITCODE -eq {WAKE}) {{ exit 2 }}"
        return f"{POWERSHELL_START}{_call(argv)} }} catch {{}} }}; {wake}; exit 0"
    return f"{shlex.join(argv)}; [ $? -eq {WAKE} ] && exit 2; exit 0"


def _call(argv: list[str]) -> str:
    """PowerShell also takes curly quotes for quotes. The line has no double ones, which Windows would eat."""
    quoted = [word if word == "-IS" else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" for word in argv]
    return "& " + " ".join(quoted)


def words_of(line: str) -> list[str]:
    if line.startswith(POWERSHELL_START):
        words = re.findall(r"'((?:[^']|'')*)'|(-IS)", line)
        return [re.sub("(['‘’‚‛])\\1", r"\1", quoted) or flag for quoted, flag in words]
    return shlex.split(line)


def shell_argv(line: str) -> list[str]:
    """How an assistant would run one of these lines."""
    if line.startswith(POWERSHELL_START):
        return [shutil.which("pwsh") or "powershell", "-NoProfile", "-NonInteractive", "-Command", line]
    return [git_bash() or "/bin/sh", "-c", line]


def git_bash() -> str | None:
    """On Windows, the shell that Claude Code prefers. It starts far sooner than PowerShell."""
    if os.name != "nt":
        return None
    git = shutil.which("git")
    places = [os.environ.get("CLAUDE_CODE_GIT_BASH_PATH"), git and Path(git).parents[1] / "bin" / "bash.exe"]
    return next((str(place) for place in places if place and os.path.isfile(place)), None)
