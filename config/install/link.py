"""The commands through which an assistant reaches this installation."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from config.process.program import ROOT, familiar_argv

CONNECTION = "connection"  # in a remote's folder: a shell file that exports its URL and token
_OUR_SCRIPT = re.compile(r"/(?:config/hooks/(?:client|editors)|nudges/waiter)\.py\b")


@dataclass(frozen=True)
class Link:
    folder: Path  # the data folder, or a remote's folder inside it
    remote: bool = False

    def hook_command(self, script: str = "config/hooks/client.py") -> str:
        """Python exits 2 for a missing script, and 2 would block the person's command: hence `|| true`."""
        command = self._python(script)
        return f"{f'({self._connected(command)})' if self.remote else command} 2>/dev/null || true"

    def waiter_command(self) -> str:
        """Exit 2 wakes the conversation, so only the waiter's own signal may become one."""
        return f"{self._python('nudges/waiter.py')}; [ $? -eq 75 ] && exit 2; exit 0"

    def mcp_entry(self) -> dict[str, Any]:
        argv = [*familiar_argv(), "mcp", "--data", str(self.folder)]
        if self.remote:
            argv = ["/bin/sh", "-c", self._connected(shlex.join(argv))]
        return {"command": argv[0], "args": argv[1:]}

    def _python(self, script: str) -> str:
        return shlex.join([sys.executable, "-IS", str(ROOT / script), str(self.folder)])

    def _connected(self, command: str) -> str:
        return f". {shlex.quote(str(self.folder / CONNECTION))} && exec {command}"


def is_our_hook(hook: object) -> bool:
    """True for the hooks of any installation, even one that has been moved or deleted."""
    command = command_of(hook)
    return " -IS " in command and _OUR_SCRIPT.search(command) is not None


def command_of(hook: object) -> str:
    command = hook.get("command") if isinstance(hook, dict) else None
    return command if isinstance(command, str) else ""


def needed_files(command: str) -> list[Path]:
    """The interpreter and script that one of our hook commands runs."""
    try:
        words = shlex.split(command)
        flag = words.index("-IS")
        return [Path(words[flag - 1]), Path(words[flag + 1])]
    except (ValueError, IndexError):
        return []
