"""The hook client's slow path: spooling, and servers on other machines. Standard library only."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from config.folder import claimed
from config.hooks import spool
from config.hooks.delivery import ROUTE, envelope, fallback_argv, print_output
from config.privacy.pause import may_record

REFUSED_FOR_GOOD = (400, 413)
ANSWER_SECONDS = 10


def main(
    data_folder: str, assistant: str, event_id: str, sent_at: str, project_dir: str, seconds: str
) -> None:
    """Send the event on stdin to a remote server, or keep it for later."""
    folder, url = Path(data_folder), os.environ.get("FAMILIAR_URL")
    deadline = time.monotonic() + float(seconds)
    try:
        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return
    if not isinstance(payload, dict) or not isinstance(payload.get("hook_event_name"), str):
        return
    if may_record(folder, [*spool.places_in(payload), project_dir]):
        entry = spool.Entry(event_id, int(sent_at), project_dir, spool.clean_payload(payload), assistant)
        spool.add(folder, entry)
        if url and (output := _forward_in_time(folder, url, event_id, deadline)):
            return print_output(output)
    if not payload.keys() & {"tool_name", "toolName"}:  # a tool's hook must not pay for the imports
        _answer_alone(assistant, payload, None if url else folder)


def _answer_alone(assistant: str, payload: dict[str, Any], folder_to_serve: Path | None) -> None:
    """Print what the assistant takes for silence, and start a server for a new conversation."""
    from config.assistants import ASSISTANTS
    from config.assistants.adapter import Hook
    from config.hooks.events import Reply
    from config.server.discovery import start_server

    print_output(json.dumps(ASSISTANTS[assistant].write_reply(payload, Reply())).encode())
    if folder_to_serve and ASSISTANTS[assistant].hook_of(payload) is Hook.START:
        start_server(folder_to_serve)


def _forward_in_time(folder: Path, url: str, event_id: str, deadline: float) -> bytes:
    """No server here drains the spool, so each hook forwards what waits, in order, until its deadline."""
    replies: dict[str, bytes] = {}
    # A thread, because a name look-up obeys no timeout. It ends with the process.
    sender = threading.Thread(target=_forward, args=(folder, url, event_id, replies), daemon=True)
    sender.start()
    sender.join(max(deadline - time.monotonic(), 0))
    if sender.is_alive():
        _leave_to_another(folder)
    return replies.get(event_id, b"")


def _leave_to_another(folder: Path) -> None:
    """A distant server may never answer within a hook's time. The process inherits the lock, so one runs."""
    with suppress(OSError), claimed(folder / "forward.lock") as lock:
        subprocess.Popen(
            fallback_argv("catch_up"),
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
    from http.client import HTTPConnection, HTTPException, HTTPSConnection  # slow to import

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
                "POST",
                parts.path.rstrip("/") + ROUTE + entry.assistant,
                json.dumps(entry.payload).encode(),
                headers,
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
