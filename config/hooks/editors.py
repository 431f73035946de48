"""Cursor's and Windsurf's hook command: `python -IS editors.py DATA_FOLDER`. Standard library only.

It restates their events as Claude Code's, and sends them the same way.
"""

import hashlib
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

SCRIPT = "config/hooks/editors.py"
CURSOR_EVENTS = {
    "sessionStart": "SessionStart",
    "beforeSubmitPrompt": "UserPromptSubmit",
    "postToolUse": "PostToolUse",
    "postToolUseFailure": "PostToolUseFailure",
    "afterAgentResponse": "Stop",
    "preCompact": "PreCompact",
    "sessionEnd": "SessionEnd",
}
WINDSURF_EVENTS = {"pre_user_prompt": "UserPromptSubmit", "post_cascade_response": "Stop"}
# With one of these an event's bytes are unique to it, so equal bytes are one event heard by two hooks.
UNIQUE_FIELDS = ("generation_id", "timestamp")

Payload = dict[str, Any]


def from_cursor(event: Payload) -> Payload:
    payload = {
        "client": "cursor",
        "hook_event_name": CURSOR_EVENTS[event["hook_event_name"]],
        "session_id": event.get("conversation_id") or event.get("session_id"),
        "cwd": event.get("cwd") or _project(event),
        "prompt": event.get("prompt"),
        "last_assistant_message": event.get("text"),
    }
    return payload | (_cursor_tool(event) if "tool_name" in event else {})


def _cursor_tool(event: Payload) -> Payload:
    shell = event["tool_name"] == "Shell"
    tool = {key: event.get(key) for key in ("tool_input", "tool_use_id")}
    tool["tool_name"] = "Bash" if shell else event["tool_name"]
    if "error_message" in event:
        stopped = event.get("is_interrupt") or event.get("failure_type") == "permission_denied"
        return tool | {"error": event["error_message"], "is_interrupt": bool(stopped)}
    output = event.get("tool_output") or ""
    if not shell:
        return tool | {"tool_response": output}
    try:
        result = json.loads(output)
        code = result["exitCode"]
        output = "".join(result.get(key) or "" for key in ("output", "stdout", "stderr"))
    except (ValueError, LookupError, TypeError):
        code = 0
    if code:
        return tool | {"hook_event_name": "PostToolUseFailure", "error": f"Exit code {code}\n{output}"}
    return tool | {"tool_response": {"stdout": output}}


def from_windsurf(event: Payload) -> Payload:
    return {
        "client": "windsurf",
        "hook_event_name": WINDSURF_EVENTS[event["agent_action_name"]],
        "session_id": event.get("trajectory_id"),
        "cwd": _project(event),
        "prompt": event["tool_info"].get("user_prompt"),
        "last_assistant_message": event["tool_info"].get("response"),
    }


def cursor_reply(name: str, output: bytes) -> Payload:
    if name == "beforeSubmitPrompt":
        return {"continue": True}
    context = json.loads(output or b"{}").get("hookSpecificOutput", {}).get("additionalContext")
    return {"additional_context": context} if context else {}


def _project(event: Payload) -> str:
    """Windsurf names no folder, but runs its hooks in the workspace."""
    return str(next(iter(event.get("workspace_roots") or []), "") or os.getcwd())


def main(folder: str) -> None:
    from config.hooks.client import PATIENCE, read_stdin, send_event
    from config.privacy.pause import may_record

    deadline = time.monotonic() + PATIENCE
    raw = read_stdin()
    event = json.loads(raw)
    windsurf = "agent_action_name" in event
    output = b""
    if may_record(Path(folder), event.get("workspace_roots") or []):
        payload = from_windsurf(event) if windsurf else from_cursor(event)
        body = json.dumps({key: value for key, value in payload.items() if value is not None}).encode()
        unique = raw if any(event.get(key) for key in UNIQUE_FIELDS) else os.urandom(16)
        stamp = (hashlib.sha256(unique).hexdigest()[:32], time.time_ns(), _project(event))
        output = send_event(folder, body, stamp, deadline)
    if not windsurf:
        print(json.dumps(cursor_reply(event["hook_event_name"], output)), flush=True)


if __name__ == "__main__":
    try:
        sys.path.append(str(Path(__file__).absolute().parents[2]))
        main(sys.argv[1])
    finally:
        os._exit(0)
