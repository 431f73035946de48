"""The hook client's slow path: spooling, starting the server, and reaching a server on another machine.

It runs without site-packages. A tool's hook comes here too, so what only others need is imported late.
"""

import hashlib
import json
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from config.errors import FamiliarError
from config.hooks import spool
from config.hooks.delivery import Parcel, limiting_token, seconds_until
from config.hooks.remote import Remote, data_folder_of, find_remote, forward, spool_folder_of
from config.privacy.pause import may_record

# Together they stay within the ten seconds that `install` asks each assistant to allow a hook.
START_WAIT_SECONDS, FIRST_ANSWER_SECONDS = 7, 1.5
TOKEN_REFUSED = (401, 403)
ABOUT_REFUSAL = (
    "Familiar records nothing here: FAMILIAR_TOKEN is not a token in use with the “hooks” scope. "
    "此处 Familiar 不会记录任何内容：FAMILIAR_TOKEN 不是具有“hooks”权限的有效令牌。"
)


def handle_unanswered(folder_name: str, parcel: Parcel, status: int) -> bytes:
    """Keep the event for later, or get it to a server after all. Returns what the hook should print."""
    folder = Path(folder_name)
    payload = json.loads(parcel.body.decode("utf-8", errors="replace"))
    if not isinstance(payload.get("hook_event_name"), str):
        return b""
    remote, is_about_a_tool = find_remote(folder), bool(payload.keys() & {"tool_name", "toolName"})
    if not (remote or is_about_a_tool or status):
        status, output = _start_server_for(folder, parcel, payload)
        if status == 200:
            return output
    is_refused = status in TOKEN_REFUSED and bool(limiting_token())
    places = [*spool.places_in(payload), parcel.project_dir]
    if not is_refused and may_record(data_folder_of(folder), places):
        kept_in = spool_folder_of(folder, remote) if remote else folder
        _keep(kept_in, parcel, payload, limited=not remote)
        if remote and not is_about_a_tool:
            _retry_at_the_end(kept_in, parcel.assistant, payload)
        if remote and (output := _forward_in_time(folder, remote, parcel)):
            return output
    return b"" if is_about_a_tool else _answer_alone(parcel.assistant, payload, is_refused=is_refused)


def _start_server_for(folder: Path, parcel: Parcel, payload: dict[str, Any]) -> tuple[int, bytes]:
    """A conversation's start waits for its briefing. Later events only bring back a server that crashed."""
    from config.assistants import ASSISTANTS
    from config.assistants.adapter import Hook
    from config.server.discovery import ensure_server, start_server

    with suppress(FamiliarError, OSError):
        if ASSISTANTS[parcel.assistant].hook_of(payload) is not Hook.START:
            if (folder / "server.json").exists():
                start_server(folder)
        else:
            ensure_server(folder, START_WAIT_SECONDS)
            parcel.deadline = time.monotonic() + FIRST_ANSWER_SECONDS
            return parcel.post(str(folder))
    return 0, b""


def _keep(folder: Path, parcel: Parcel, payload: dict[str, Any], *, limited: bool) -> None:
    """The token's digest tells the server whose rights the event has. The token is never written down."""
    token = limiting_token() if limited else ""
    digest = hashlib.sha256(token.encode(errors="replace")).hexdigest() if token else ""
    cleaned = spool.clean_payload(payload)
    repository = parcel.repository() if token or not limited else ""
    spool.add(
        folder,
        spool.Entry(
            parcel.id, parcel.sent_at, parcel.project_dir, cleaned, parcel.assistant, digest, repository
        ),
    )


def _retry_at_the_end(folder: Path, assistant: str, payload: dict[str, Any]) -> None:
    """What a remote server could not store goes again as a conversation ends, when it delays no answer."""
    from config.assistants import ASSISTANTS
    from config.assistants.adapter import Hook

    if ASSISTANTS[assistant].hook_of(payload) is Hook.END:
        with suppress(OSError):  # another hook is doing the same
            spool.retry_failed(folder)


def _answer_alone(assistant: str, payload: dict[str, Any], *, is_refused: bool) -> bytes:
    """What the assistant takes for silence. A refused token is mentioned when a conversation starts."""
    from config.assistants import ASSISTANTS
    from config.assistants.adapter import Hook
    from config.hooks.events import Reply

    adapter = ASSISTANTS[assistant]
    message = ABOUT_REFUSAL if is_refused and adapter.hook_of(payload) is Hook.START else ""
    return json.dumps(adapter.write_reply(payload, Reply(message=message))).encode()


def _forward_in_time(folder: Path, remote: Remote, parcel: Parcel) -> bytes:
    """No server here drains the spool, so each hook forwards what waits, in order, until its deadline."""
    replies: list[bytes] = []
    kept_in = spool_folder_of(folder, remote)
    # A thread, because a name look-up obeys no timeout. It ends with the process.
    sender = threading.Thread(target=lambda: replies.append(forward(kept_in, remote, parcel)), daemon=True)
    sender.start()
    sender.join(seconds_until(parcel.deadline))
    if sender.is_alive():  # a distant server may never answer within a hook's time
        from config.server.discovery import familiar_argv, start_apart

        start_apart([*familiar_argv(), "forward-spool", "--data", str(folder)], folder)
    return replies[0] if replies else b""
