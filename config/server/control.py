"""One server per data folder: claiming that place and a port, starting in the background, and stopping."""

import argparse
import errno
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from config.errors import FamiliarError
from config.folder import claimed
from config.hooks.delivery import local_server
from config.server.discovery import Server, familiar_argv, find_server, own_environment

STOP_SECONDS = 15


@contextmanager
def sole_server(folder: Path) -> Iterator[int]:
    """Hold the data folder's one place for a server."""
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(claimed(folder / "serve.lock"))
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


def detach(folder: Path, arguments: list[str], environment: dict[str, str] | None = None) -> str:
    """Start `serve` in a session of its own, and return what it printed by the time it was ready."""
    server = subprocess.Popen(
        [*familiar_argv(), "serve", "--background", *arguments],
        cwd=folder,
        env=environment or own_environment(),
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


def restart_server(folder: Path, server: Server) -> None:
    """Put this release's server in its place, with the same address and environment."""
    import psutil  # here alone, so that the server does not carry it

    with FileLock(folder / "restart.lock"):
        if find_server(folder) != server:
            return  # another command was quicker
        process = psutil.Process(server.pid)
        environment, parser = process.environ(), argparse.ArgumentParser(add_help=False)
        parser.add_argument("--host")
        host = parser.parse_known_args(process.cmdline())[0].host
        print("familiar: restarting the server, which runs an older release.", file=sys.stderr)
        stop_server(folder)
        address = [f"--port={urlsplit(server.url).port}", *([f"--host={host}"] if host else [])]
        detach(folder, [*address, "--any-port", f"--data={folder}"], environment)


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
        with claimed(folder / "serve.lock"):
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
