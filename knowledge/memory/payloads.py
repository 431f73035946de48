"""Which conversation event a Claude Code hook payload holds. Standard library only."""

import json
import re
from typing import Any

from knowledge.limits import NAME_LENGTH, TOOL_OUTPUT_LENGTH

_OWN_TOOL = re.compile(
    r"mcp__(?:\w+_)?(?:familiar|open-?memory|openmem)(?:[-_][a-z0-9]+)?__(\w+)", re.IGNORECASE
)
_OWN_RESOURCE_TOOLS = ("ReadMcpResourceTool", "ListMcpResourcesTool")
# What `familiar search` prints in a shell is recalled memory as much as a tool's result is.
_OWN_COMMAND = re.compile(r"\s*(?:familiar|openmemory) (?:search|capture|consolidate|export-knowledge)\b")
_UNTYPED = re.compile(
    r"\s*(?:\[nudge\]|\[SYSTEM NOTIFICATION|<(?:task-notification|system-reminder|local-command-\w+"
    r"|teammate-message|bash-std(?:out|err)|channel)[ >])"
)


def own_tool(payload: dict[str, Any]) -> str:
    """The name of the memory tool that the payload is about, if it is about one."""
    match = _OWN_TOOL.fullmatch(_text(payload, "tool_name")[:NAME_LENGTH])
    return match[1] if match else ""


def is_about_memory(payload: dict[str, Any]) -> bool:
    name, arguments = _text(payload, "tool_name"), payload.get("tool_input")
    if isinstance(arguments, dict):
        if name in _OWN_RESOURCE_TOOLS and arguments.get("server") in ("familiar", "openmemory"):
            return True
        if name == "Bash" and _OWN_COMMAND.match(_text(arguments, "command")):
            return True
    return bool(own_tool(payload))


def is_automated(prompt: str) -> bool:
    """Did this arrive as the user's turn without anyone typing it?"""
    return _UNTYPED.match(prompt) is not None


def read_event(payload: dict[str, Any]) -> dict[str, Any] | None:
    """The event's fields, or None where the payload holds nothing to record."""
    name = payload.get("hook_event_name")
    if name == "UserPromptSubmit" and (prompt := _text(payload, "prompt")).strip():
        return {
            "role": "system" if is_automated(prompt) else "user",
            "event_type": "message",
            "content": prompt,
        }
    if name == "Stop" and (reply := _text(payload, "last_assistant_message")).strip():
        return {"role": "assistant", "event_type": "message", "content": reply}
    if name in ("PostToolUse", "PostToolUseFailure") and not is_about_memory(payload):
        return _tool_result(payload, failed=name == "PostToolUseFailure")
    return None


def _tool_result(payload: dict[str, Any], *, failed: bool) -> dict[str, Any]:
    tool = _text(payload, "tool_name")[:NAME_LENGTH]
    given = keep_ends(_as_text(payload.get("tool_input")), TOOL_OUTPUT_LENGTH // 4)
    result = keep_ends(_as_text(payload.get("error" if failed else "tool_response")), TOOL_OUTPUT_LENGTH)
    metadata = {
        "tool_name": tool,
        "tool_use_id": _text(payload, "tool_use_id")[:NAME_LENGTH],
        "failed": failed,
    }
    return {
        "role": "tool",
        "event_type": "tool_result",
        "content": f"{tool}: {given}\n{result}",
        "metadata": metadata,
    }


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        if isinstance(value.get("command"), str):
            return str(value["command"])
        if isinstance(value.get("stdout"), str):
            return "\n".join(filter(None, [value["stdout"], _text(value, "stderr")]))
        if value.get("type") == "image" or value.get("isImage"):
            return "[image]"
    if isinstance(value, list):
        return "\n".join(
            _text(part, "text") or _as_text(part) if isinstance(part, dict) else str(part) for part in value
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else ""


def keep_ends(text: str, length: int) -> str:
    """For text that is already redacted: a cut could otherwise part a secret from its name."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[cut]\n{text[-(length // 2) :]}"


def _text(fields: dict[str, Any], key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""
