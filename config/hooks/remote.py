"""Hooks that report to a server on another machine. Standard library only."""

import json
import os
import threading
import time
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from config.hooks import spool
from config.hooks.client import ROUTE, envelope

REFUSED_FOR_GOOD = (400, 413)


def send_or_spool(folder: Path, url: str, entry: spool.Entry, deadline: float) -> bytes:
    """No server here drains the spool, so each hook forwards what waits, in order, until its deadline."""
    spool.add(folder, entry)
    replies: dict[str, bytes] = {}
    # A thread, because a name look-up obeys no timeout. It ends with the process.
    sender = threading.Thread(target=_forward, args=(folder, url, entry.id, replies), daemon=True)
    sender.start()
    sender.join(max(deadline - time.monotonic(), 0))
    return replies.get(entry.id, b"")


def _forward(folder: Path, url: str, live_id: str, replies: dict[str, bytes]) -> None:
    parts = urlsplit(url)
    connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(parts.netloc, timeout=5)
    for path, entry in spool.entries(folder):
        headers = envelope(entry.id, entry.sent_at, entry.project_dir) | {
            "Authorization": f"Bearer {os.environ.get('FAMILIAR_TOKEN', '')}",
            "Content-Type": "application/json",
            "Familiar-Spooled": "0" if entry.id == live_id else "1",
        }
        try:
            connection.request(
                "POST", parts.path.rstrip("/") + ROUTE, json.dumps(entry.payload).encode(), headers
            )
            response = connection.getresponse()
            body = response.read()
        except (OSError, HTTPException, ValueError):
            return
        if response.status == 200:
            path.unlink(missing_ok=True)
            replies[entry.id] = body
        elif response.status in REFUSED_FOR_GOOD or (response.status == 500 and b"Familiar" in body):
            spool.set_aside(path)
        else:
            return
        if entry.id == live_id:
            return
