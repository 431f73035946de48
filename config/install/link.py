"""The commands through which an assistant reaches this installation, or a server on another machine."""

import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from config.errors import FamiliarError
from config.folder import write_atomically
from config.server.discovery import ROOT, familiar_argv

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


# Linked to the data folder's, so that `pause` and the ignored folders hold for every server.
SHARED_FILES = ("paused", "config.json")


def remote_link(url: str) -> Link:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s@?#]", url):
        raise FamiliarError("Give the server's address, such as https://familiar.example.org.", "--url")
    name = re.sub(r"[^\w.-]", "_", f"{parts.netloc}{parts.path.rstrip('/')}".lower())
    return Link(settings.DATA_DIR / "remotes" / name, remote=True)


def has_token(link: Link) -> bool:
    return (link.folder / CONNECTION).is_file()


def save_remote(*, url: str, token: str) -> None:
    if not re.fullmatch(r"[!-~]+", token):
        raise FamiliarError("That is not a token. Make one on the server: `familiar token create`.")
    folder = remote_link(url).folder
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    exports = f"export FAMILIAR_URL={shlex.quote(url.rstrip('/'))} FAMILIAR_TOKEN={shlex.quote(token)}\n"
    write_atomically(folder / CONNECTION, exports)
    for name in SHARED_FILES:
        with suppress(FileExistsError):
            (folder / name).symlink_to(Path("..", "..", name))


def known_links() -> list[Link]:
    """The local server, then each remote one."""
    saved = sorted(settings.DATA_DIR.glob(f"remotes/*/{CONNECTION}"))
    return [Link(settings.DATA_DIR), *(Link(path.parent, remote=True) for path in saved)]
