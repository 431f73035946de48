"""One server per data folder: claiming that place and a port, starting in the background, and stopping."""

import errno
import fcntl
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from config.errors import FamiliarError
from config.folder import locked
from config.hooks.client import local_server
from config.server.discovery import familiar_argv, find_server, own_environment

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


LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(host: str, port: int, *, any_port: bool = False) -> socket.socket:
    """Bind the port, or with `any_port` a free one if it is taken."""
    if not 0 <= port <= 65535:
        raise FamiliarError(f"Port {port} is out of range. Choose one from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            reason = str(error.strerror).partition(" (")[0]
            raise FamiliarError(
                f"Cannot listen on {host}:{port}: {reason}. Check --host and --port."
            ) from error
        if any_port:
            return listen(host, 0)
        raise FamiliarError(
            f"Port {port} is already in use. Stop the program that has it, or choose another with --port."
        ) from error


def local_host(listener: socket.socket) -> str:
    """How a client on this machine names the listener's host in a URL."""
    host: str = listener.getsockname()[0]
    host = LOOPBACK_FOR.get(host, host)
    return f"[{host}]" if ":" in host else host


@contextmanager
def announced(folder: Path, url: str) -> Iterator[int]:
    """Publish server.json, locked: clients take the lock as proof that the port is still ours."""
    draft = folder / ".server.json.tmp"
    with open(draft, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(json.dumps({"url": url, "pid": os.getpid()}) + "\n")
        file.flush()
        draft.replace(folder / "server.json")
        try:
            yield file.fileno()
        finally:
            (folder / "server.json").unlink(missing_ok=True)
