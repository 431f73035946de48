"""The hook client's slow path: spooling, and servers on other machines. Standard library only."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import urlsplit

from config.folder import claimed
from config.hooks import spool
from config.hooks.client import ROUTE, envelope
from config.hooks.spool import clean_payload
from config.privacy.pause import may_record


def fall_back(
    data_folder: str, body: bytes, event_id: str, sent_at: int, project_dir: str, deadline: float
) -> bytes:
    """Send the event to a remote server, or keep it for later. Returns the hook's output."""
    folder = Path(data_folder)
    payload = json.loads(body.decode("utf-8-sig", errors="replace"))
    if not isinstance(payload, dict) or "hook_event_name" not in payload:
        return b""
    url = os.environ.get("FAMILIAR_URL")
    if may_record(folder, [payload.get("cwd"), project_dir]):
        entry = spool.Entry(event_id, sent_at, project_dir, clean_payload(payload))
        if url:
            return send_or_spool(folder, url, entry, deadline)
        spool.add(folder, entry)
    if payload["hook_event_name"] == "SessionStart" and not url:
        from config.server.discovery import start_server

        start_server(folder)
    return b""


REFUSED_FOR_GOOD = (400, 413)
ANSWER_SECONDS = 10
_CATCH_UP = "import sys; sys.path.append(sys.argv[1]); from config.hooks.fallback import catch_up; catch_up()"


def send_or_spool(folder: Path, url: str, entry: spool.Entry, deadline: float) -> bytes:
    """No server here drains the spool, so each hook forwards what waits, in order, until its deadline."""
    spool.add(folder, entry)
    replies: dict[str, bytes] = {}
    # A thread, because a name look-up obeys no timeout. It ends with the process.
    sender = threading.Thread(target=_forward, args=(folder, url, entry.id, replies), daemon=True)
    sender.start()
    sender.join(max(deadline - time.monotonic(), 0))
    if sender.is_alive():
        _leave_to_another(folder)
    return replies.get(entry.id, b"")


def _leave_to_another(folder: Path) -> None:
    """A distant server may never answer within a hook's time. The process inherits the lock, so one runs."""
    from config.server.discovery import ROOT  # late: a hook that was answered need not import it

    with suppress(OSError), claimed(folder / "forward.lock") as lock:
        subprocess.Popen(
            [sys.executable, "-IS", "-c", _CATCH_UP, ROOT],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock],
            start_new_session=True,
        )


def catch_up() -> None:
    """Forward the working folder's spool until it is empty, or the server stops taking it."""
    folder, before = Path.cwd(), None
    while (waiting := spool.waiting(folder)) and waiting[0] != before:
        before = waiting[0]
        _forward(folder, os.environ["FAMILIAR_URL"], "", {})


def _forward(folder: Path, url: str, live_id: str, replies: dict[str, bytes]) -> None:
    parts = urlsplit(url)
    connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(
        parts.netloc, timeout=ANSWER_SECONDS
    )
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
