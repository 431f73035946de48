"""One server per data folder: taking that place, starting in the background, and stopping."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from filelock import FileLock, Timeout

from config.errors import FamiliarError
from config.folder import create_folder, write_atomically
from config.hooks.delivery import hold_announcement
from config.server.children import descendants, end_processes, has_ended
from config.server.discovery import START_SECONDS, Server, familiar_argv, find_server, start_apart

STOP_SECONDS = 10
READY = "ready"  # the last line that a server in the background prints


@contextmanager
def sole_server(folder: Path) -> Iterator[None]:
    """Hold the data folder's one place for a server."""
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "serve.lock", timeout=0.5))  # `stop` may be looking
        except Timeout:
            raise _already_running(folder) from None
        _withdraw_announcement(folder)
        yield


def _already_running(folder: Path) -> FamiliarError:
    server = find_server(folder)
    where = f" at {server.url} (process {server.pid})" if server else ""
    return FamiliarError(f"Familiar is already running on {folder}{where}. Stop it with `familiar stop`.")


@contextmanager
def announced(folder: Path, url: str) -> Iterator[None]:
    """Publish server.json, locked: clients take the lock as proof that the port is still ours."""
    write_atomically(folder / "server.json", json.dumps({"url": url, "pid": os.getpid()}) + "\n")
    with open(folder / "server.json", "rb") as file:
        hold_announcement(file)
        yield
    _withdraw_announcement(folder)


def _withdraw_announcement(folder: Path) -> None:
    with suppress(OSError):  # Windows refuses while a client reads it, and unlocked it misleads nobody
        (folder / "server.json").unlink()


def detach(folder: Path, arguments: list[str], environment: dict[str, str] | None = None) -> str:
    """Start `serve` apart from this terminal, and return what it printed by the time it was ready."""
    create_folder(folder)
    with FileLock(folder / "start.lock"):  # so that many callers at once start one server
        if find_server(folder):
            raise _already_running(folder)
        argv = [*familiar_argv(), "serve", "--background", f"--data={folder}", *arguments]
        server = start_apart(argv, folder, environment, output=subprocess.PIPE)
        assert server.stdout is not None
        printed: list[str] = []
        with server.stdout:
            # The pipe's end would be no sign: a helper of multiprocessing may keep it open.
            for line in server.stdout:
                if line.strip() == READY:
                    return "\n".join(printed)
                printed.append(line.rstrip())
    server.wait()
    reason = printed[-1].removeprefix("familiar: ") if printed else ""
    raise FamiliarError(reason or "The server ended while starting. See logs/familiar.log.")


def report_ready() -> None:
    """Tell `detach` to return, and let go of its pipe."""
    print(READY, flush=True)
    with open(os.devnull, "wb") as nowhere:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(nowhere.fileno(), stream.fileno())


def restart_server(folder: Path, server: Server) -> None:
    """Put this release's server in its place, with the same address and environment."""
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
        detach(folder, [*address, "--any-port"], environment)


def stop_server(folder: Path) -> bool:
    """Stop the server and all that it started. One that is starting may finish first. False if none ran."""
    deadline = time.monotonic() + START_SECONDS
    while (server := find_server(folder)) is None:
        with suppress(Timeout), FileLock(folder / "serve.lock", timeout=0):
            return False
        if time.monotonic() > deadline:
            raise FamiliarError("Familiar is still starting, or a restore is under way. Try again later.")
        time.sleep(0.1)
    with suppress(psutil.NoSuchProcess):
        process, children = psutil.Process(server.pid), descendants(server.pid)
        end_processes([process], STOP_SECONDS)
        if not has_ended(process, STOP_SECONDS):
            raise FamiliarError(f"Process {server.pid} does not stop. Check whether its disk has hung.")
        end_processes(children)  # on Windows, the server is given no time to do this itself
    with suppress(Timeout), FileLock(folder / "serve.lock", timeout=0):
        _withdraw_announcement(folder)
    return True
