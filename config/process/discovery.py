"""Finding the local server, and starting one. Standard library only."""

import os
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from config.errors import FamiliarError
from config.hooks.client import local_server
from config.process.program import clean_environment, familiar_argv
from config.store.files import locked
from config.store.folder import create_folder

START_SECONDS = 60


class Server(NamedTuple):
    url: str
    pid: int
    token: str


def find_server(folder: Path) -> Server | None:
    """The server that runs on this data folder. A stale server.json gives None."""
    found = local_server(str(folder))
    if found is None:
        return None
    try:
        return Server(*found, (folder / "token").read_text().strip())
    except OSError as error:
        raise FamiliarError(
            f"Cannot read {folder / 'token'}: {error.strerror}. Restart the server."
        ) from error


def start_server(folder: Path) -> subprocess.Popen[bytes] | None:
    """Begin starting a server, unless one runs, is being started, or autostart is off."""
    if _autostart_is_off() or local_server(str(folder)):
        return None
    create_folder(folder)
    try:
        # The starter inherits the lock and exits once the server is ready, so many callers start one.
        with locked(folder / "start.lock", wait=False) as lock, open(_start_log(folder), "wb") as log:
            return subprocess.Popen(
                [*familiar_argv(), "serve", "--detach", "--any-port", "--data", str(folder)],
                cwd=folder,
                env=clean_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
            )
    except BlockingIOError:
        return None


def ensure_server(folder: Path) -> Server:
    """The running server, started first if need be."""
    deadline = time.monotonic() + START_SECONDS
    starter = None
    while (server := find_server(folder)) is None:
        if _autostart_is_off():
            raise FamiliarError("Familiar is not running. Start it with `familiar serve --detach`.")
        starter = starter or start_server(folder)
        if starter and starter.poll():
            reason = _start_log(folder).read_text(errors="replace").strip().removeprefix("familiar: ")
            if "already running" not in reason:
                raise FamiliarError(f"Familiar could not start: {reason}")
        if time.monotonic() > deadline:
            raise FamiliarError("Familiar did not start in time. Run `familiar serve` to see why.")
        time.sleep(0.05)
    return server


def _autostart_is_off() -> bool:
    return os.environ.get("FAMILIAR_AUTOSTART") == "0"


def _start_log(folder: Path) -> Path:
    return folder / "logs" / "start.log"
