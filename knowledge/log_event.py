"""`familiar log-event`. It often runs as a hook, so it loads Django only when no server takes the event."""

import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from config.folder import data_folder
from config.hooks.delivery import deliver
from config.privacy.pause import may_record
from config.privacy.redaction import scrub, scrub_json
from knowledge.limits import EVENT_LENGTH, TOOL_OUTPUT_LENGTH
from knowledge.text import OWN_COMMAND, keep_ends
from knowledge.tools import wire
from knowledge.tools.wire import CommandLine, bearer, refusal, remote_url

ROUTE = wire.ROUTE + "log_event"
SECONDS = 5
LARGEST_INPUT = 32 * 1024 * 1024


def main(argv: list[str]) -> int:
    parser = CommandLine(
        "log-event", "Record a conversation event: --content, or a hook payload or text on stdin."
    )
    parser.add_argument("--role", default="user", choices=["user", "assistant", "system", "tool"])
    parser.add_argument(
        "--event-type",
        default="message",
        choices=["message", "tool_call", "tool_calls", "tool_result", "artifact"],
    )
    parser.add_argument(
        "--content-type", default="text", choices=["text", "json", "image", "audio", "binary"]
    )
    parser.add_argument("--content")
    parser.add_argument("--session-id", help="default: the payload's, else the most recently active one")
    parser.add_argument("--json", action="store_true", help="print the event's id as JSON")
    options = parser.parse_args(argv)

    event = {
        name: getattr(options, name)
        for name in ("role", "event_type", "content_type", "content", "session_id")
    }
    payload: dict[str, Any] = {}
    if options.content is None:
        event["content"] = _read_stdin()
        payload = _as_payload(event["content"])
    if payload:
        event |= _from_payload(payload, event)
    places = [payload.get("cwd") or os.getcwd(), os.environ.get("CLAUDE_PROJECT_DIR")]
    result: dict[str, Any] = {"event_id": None, "sequence": None}
    if (event["content"] or not payload) and may_record(data_folder(), places):
        result = _store(data_folder(), event | {"content": scrub(event["content"])})
    # Silent otherwise: what a UserPromptSubmit hook prints goes to the model.
    if options.json:
        print(json.dumps(result))
    return 0


def _read_stdin() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise FamiliarError("Give --content, or pipe the event to stdin.", "content")
    data = sys.stdin.buffer.read(LARGEST_INPUT + 1)
    if len(data) > LARGEST_INPUT:
        raise FamiliarError(f"The input is larger than {LARGEST_INPUT // 2**20} MB.", "content")
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, errors="replace").strip()


def _as_payload(text: str) -> dict[str, Any]:
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) and isinstance(payload.get("hook_event_name"), str) else {}


def _from_payload(payload: dict[str, Any], event: dict[str, Any]) -> dict[str, Any]:
    """Its content is empty where there is nothing to record."""
    from config.assistants.claude_code import ClaudeCode  # late: --content and plain text need no adapter
    from config.hooks import events

    own_id = payload.get("session_id")
    fields = {"session_id": event["session_id"] or (own_id if isinstance(own_id, str) and own_id else None)}
    envelope = events.Event(id="", occurred_at=datetime.now(UTC), grant=OWNER)
    for heard in ClaudeCode().read_events(payload, envelope):
        if isinstance(heard, events.PromptSubmitted | events.ReplyFinished):
            automated = isinstance(heard, events.PromptSubmitted) and not heard.typed
            role = "system" if automated else event["role"]
            return fields | {"role": role, "content": scrub(heard.text, EVENT_LENGTH // 2).strip()}
        if isinstance(heard, events.SubagentFinished) or (
            isinstance(heard, events.CommandStarting | events.CommandFinished)
            and OWN_COMMAND.match(heard.command)
        ):
            return fields | {"content": ""}
    if ClaudeCode().is_about_memory(payload):
        return fields | {"content": ""}
    whole = json.dumps(scrub_json(payload, TOOL_OUTPUT_LENGTH), ensure_ascii=False)
    return fields | {"content": keep_ends(whole, 4 * TOOL_OUTPUT_LENGTH)}


def _store(folder: Path, event: dict[str, Any]) -> dict[str, Any]:
    headers = {wire.REQUEST: os.urandom(16).hex(), wire.SESSION: wire.LATEST_SESSION}
    if event["session_id"]:  # the latest conversation may have nothing to do with this folder
        headers |= wire.repository_header()
    body = json.dumps(event).encode()
    url = remote_url()
    answer = _post(url, body, headers) if url else deliver(str(folder), ROUTE, body, headers, SECONDS)
    if answer is None or (answer[0] >= 500 and not url):
        # Under the same request id, in case the server stored it and then died.
        return _store_directly(event, headers)
    if answer[0] != 200 or not answer[1].startswith(b"{"):
        raise refusal(*answer)
    return dict(json.loads(answer[1]))


def _post(url: str, body: bytes, headers: dict[str, str]) -> tuple[int, bytes]:
    import httpx

    headers = headers | {"Authorization": bearer(os.environ.get("FAMILIAR_TOKEN", "").strip())}
    try:
        response = httpx.post(
            url + ROUTE, content=body, headers=headers, timeout=SECONDS, trust_env=url.startswith("https:")
        )
    except httpx.HTTPError as error:
        raise FamiliarError(
            f"{url} did not answer ({type(error).__name__}). The event is not recorded."
        ) from error
    return response.status_code, response.content


def _store_directly(event: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]:
    import django
    from django.db import DatabaseError

    django.setup()

    from config.database.upgrades import prepare_store
    from knowledge.memory.conversations import log_event
    from knowledge.tools.caller import Caller
    from knowledge.tools.catalogue import LogEvent

    caller = Caller(
        OWNER,
        request_id=headers[wire.REQUEST],
        session_id=wire.LATEST_SESSION,
        repository=wire.repository_in(headers, local=True),
    )
    arguments = LogEvent.check(event).given()
    try:
        prepare_store()
        return log_event(caller, **arguments)
    except DatabaseError as error:
        raise FamiliarError(f"The database failed: {scrub(str(error))}") from error
