"""One server per data folder: claiming that place, starting in the background, and stopping."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from config.errors import FamiliarError
from config.hooks.client import local_server
from config.process.discovery import find_server
from config.process.program import familiar_argv, own_environment
from config.store.files import locked

STOP_SECONDS = 15


@contextmanager
def sole_server(folder: Path) -> Iterator[int]:
    """Hold the data folder's one place for a server."""
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(locked(folder / "serve.lock", wait=False))
        except BlockingIOError as error:
            running = local_server(str(folder))
            where = f" at {running[0]} (process {running[1]})" if running else ""
            raise FamiliarError(
                f"Familiar is already running on {folder}{where}. Stop it first with `familiar stop`."
            ) from error
        os.ftruncate(lock, 0)
        os.write(lock, str(os.getpid()).encode())
        (folder / "server.json").unlink(missing_ok=True)
        yield lock


def detach(folder: Path, arguments: list[str]) -> str:
    """Start `serve` in a session of its own, and return what it printed by the time it was ready."""
    server = subprocess.Popen(
        [*familiar_argv(), "serve", "--background", *arguments],
        cwd=folder,
        env=own_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert server.stdout is not None
    with server.stdout:
        printed = server.stdout.read().decode(errors="replace").strip()  # it lets go when ready
    running = find_server(folder)
    if running is None or running.pid != server.pid:
        server.wait()
        reason = printed.rpartition("\n")[2].removeprefix("familiar: ")
        raise FamiliarError(reason or "The server ended while starting. See logs/familiar.log.")
    return printed


def stop_server(folder: Path) -> bool:
    """Stop the server, ready or still starting, and wait for its exit. False if none ran."""
    pid = _lock_holder(folder)
    if pid is None:
        return False
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, number)
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if _lock_holder(folder) != pid:
                return True
            time.sleep(0.02)
    raise FamiliarError(f"Process {pid} does not stop. Check whether its disk has hung.")


def _lock_holder(folder: Path) -> int | None:
    """Only a held lock vouches for the process id in it: a stale id may be another program's by now."""
    try:
        with locked(folder / "serve.lock", wait=False):
            return None
    except BlockingIOError:
        pid = (folder / "serve.lock").read_text()
        return int(pid) if pid.isdecimal() else None
