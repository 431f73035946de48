"""The commands through which an assistant reaches this installation, or a server on another machine."""

import os
import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from config.errors import FamiliarError
from config.folder import data_folder
from config.hooks.remote import CONNECTION, Remote, folder_name_of, installed_in
from config.install import shells
from config.server.discovery import ROOT, familiar_argv

_OUR_SCRIPT = re.compile(r"/(?:config/hooks/(?:client|editors)|nudges/waiter)\.py\b")


@dataclass(frozen=True)
class Link:
    folder: Path  # the data folder, or a remote's folder inside it
    remote: bool = False
    in_powershell: bool = os.name == "nt"

    def hook_argv(self, *arguments: str, script: str = "config/hooks/client.py") -> list[str]:
        """With forward slashes, which Windows takes too and no shell mistakes for escapes."""
        python, program, folder = (
            Path(path).as_posix() for path in (sys.executable, ROOT / script, self.folder)
        )
        return [python, "-IS", program, folder, *arguments]

    def hook_command(self, *arguments: str, script: str = "client") -> str:
        argv = self.hook_argv(*arguments, script=f"config/hooks/{script}.py")
        return shells.silent_line(argv, in_powershell=self.in_powershell)

    def waiter_command(self) -> str:
        return shells.waking_line(self.hook_argv(script="nudges/waiter.py"), in_powershell=self.in_powershell)

    @property
    def shell_field(self) -> dict[str, str]:
        """For the assistants that let a hook name its shell."""
        return {"shell": "powershell"} if self.in_powershell else {}

    def mcp_entry(self) -> dict[str, Any]:
        argv = [*familiar_argv(), "mcp", "--data", str(self.folder)]
        return {"command": argv[0], "args": argv[1:]}


def is_our_hook(hook: object) -> bool:
    """True for the hooks of any installation, even one that has been moved or deleted."""
    command = command_of(hook)
    return " -IS " in command and _OUR_SCRIPT.search(command) is not None


def command_of(hook: object) -> str:
    fields = hook if isinstance(hook, dict) else {}
    command = fields.get("command") or fields.get("bash") or fields.get("powershell")
    return command if isinstance(command, str) else ""


def programs_in(command: str) -> list[str]:
    """The interpreter and script that one of our hook commands runs."""
    try:
        words = shells.words_of(command)
        flag = words.index("-IS")
        return [words[flag - 1], words[flag + 1]]
    except (ValueError, IndexError):
        return []


def remote_link(folder: Path, url: str) -> Link:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s@?#]", url):
        raise FamiliarError("Give the server's address, such as https://familiar.example.org.", "--url")
    return Link(folder / "remotes" / folder_name_of(url), remote=True)


def save_remote(*, link: Link, url: str, token: str) -> None:
    if not re.fullmatch(r"[!-~]+", token):
        raise FamiliarError("That is not a token. Make one on the server: `familiar token create`.")
    Remote(url.rstrip("/"), token).save(link.folder)


def known_links(folder: Path) -> list[Link]:
    """The local server, then each remote one."""
    saved = sorted(folder.glob(f"remotes/*/{CONNECTION}"))
    return [Link(folder), *(Link(path.parent, remote=True) for path in saved)]


def links_by_token(folder: Path, url: str) -> dict[str, Link]:
    """Those to one server. One that cannot be read is left out, so that `install` can mend it."""
    links = {}
    for link in known_links(folder):
        if link.remote and link.folder.name.partition("@")[0] == folder_name_of(url):
            with suppress(FamiliarError):
                links[installed_in(link.folder).token] = link
    return links


def main(argv: list[str]) -> None:
    """Print the shell commands that Claude Code's plugin runs."""
    if argv:
        import argparse  # late: every hook that spools imports this module

        argparse.ArgumentParser("familiar hook-commands", description=main.__doc__).parse_args(argv)
    link = Link(data_folder(), in_powershell=False)
    print(f"hook={shlex.quote(link.hook_command())}\nwaiter={shlex.quote(link.waiter_command())}")
