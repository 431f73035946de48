"""The hook client's slow path: no local server took the event. Standard library only."""

import json
import os
from pathlib import Path

from config.hooks import spool
from config.hooks.payload import clean_payload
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
            from config.hooks.remote import send_or_spool

            return send_or_spool(folder, url, entry, deadline)
        spool.add(folder, entry)
    if payload["hook_event_name"] == "SessionStart" and not url:
        from config.server.discovery import start_server

        start_server(folder)
    return b""
