"""The server's port, and the server.json that tells clients about it."""

import errno
import fcntl
import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from config.errors import FamiliarError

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
