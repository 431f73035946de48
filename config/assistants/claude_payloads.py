"""Claude Code's hook payloads as events, and Familiar's reply as its hook output."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event, Reply

Payload = dict[str, Any]

LONGEST_CONTEXT = 10_000  # the client passes no more to the model
LONGEST_TOOL_NAME = 200
NOTIFICATION = "<task-notification>"
PROBE = "FamiliarDoctor"
_OWN_TOOL = re.compile(
    r"mcp__(?:\w+_)?(?:familiar|open-?memory|openmem)(?:[-_][a-z0-9]+)?__(\w+)", re.IGNORECASE
)
_OWN_RESOURCE_TOOLS = ("ReadMcpResourceTool", "ListMcpResourcesTool")
_UNTYPED = re.compile(
    r"\s*(?:\[nudge\]|\[SYSTEM NOTIFICATION|<(?:task-notification|system-reminder|local-command-\w+"
    r"|teammate-message|bash-std(?:out|err)|channel)[ >])"
)


def read_events(payload: Payload, envelope: Event) -> Iterator[Event]:
    origin = replace(
        envelope,
        assistant=_text(payload, "client") or "claude-code",
        session_id=_text(payload, "session_id"),
        agent_id=_text(payload, "agent_id"),
        cwd=_text(payload, "cwd"),
        transcript_path=_text(payload, "transcript_path"),
    ).origin()
    match payload.get("hook_event_name"):
        case "SessionStart":
            yield events.ConversationStarted(**origin, fresh_context=payload.get("source") != "resume")
        case "UserPromptSubmit":
            prompt = _text(payload, "prompt")
            yield from _finished_in_background(prompt, origin)
            yield events.PromptSubmitted(**origin, text=prompt, typed=not is_automated(prompt))
        case "PreToolUse":
            yield from _tool_starting(payload, origin)
        case "PostToolUse" | "PostToolUseFailure" if not is_about_memory(payload):
            yield _tool_finished(payload, origin)
        case "Stop":
            yield events.ReplyFinished(**origin, text=_text(payload, "last_assistant_message"))
        case "SubagentStop":
            yield events.SubagentFinished(**origin)
        case "PreCompact":
            yield events.Compacting(**origin)
        case "SessionEnd":
            yield events.ConversationEnded(**origin)
        case name if name == PROBE:
            yield events.Probed(**origin)


def write_reply(payload: Payload, reply: Reply) -> Payload:
    output: Payload = {"systemMessage": reply.message} if reply.message else {}
    specific = {"additionalContext": reply.context[:LONGEST_CONTEXT]} if reply.context else {}
    if reply.deny:
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": reply.deny}
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": payload["hook_event_name"], **specific}
    return output


def is_automated(prompt: str) -> bool:
    """Did this arrive as the user's turn without anyone typing it?"""
    return _UNTYPED.match(prompt) is not None


def is_about_memory(payload: Payload) -> bool:
    arguments = payload.get("tool_input")
    server = arguments.get("server") if isinstance(arguments, dict) else None
    reads_resource = payload.get("tool_name") in _OWN_RESOURCE_TOOLS and server in ("familiar", "openmemory")
    return reads_resource or bool(_own_tool(payload))


def read_error(error: str, *, interrupted: bool = False) -> CommandResult:
    """From PostToolUseFailure's `error`, or a transcript's result string."""
    status = re.match(r"(?:Error: )?Exit code (\d{1,5})\b\n?", error)
    output = error[status.end() :] if status else error
    was_stopped = interrupted or output.startswith(("Command timed out", "[Request interrupted"))
    return CommandResult(
        Ending.UNKNOWN if was_stopped else Ending.FAILED, output, int(status[1]) if status else None
    )


def read_response(response: Any) -> CommandResult:
    """From PostToolUse's `tool_response`, or a transcript's result object."""
    if not isinstance(response, dict):
        return CommandResult(Ending.UNKNOWN, response if isinstance(response, str) else "")
    output = "\n".join(filter(None, [_text(response, "stdout"), _text(response, "stderr")]))
    if response.get("backgroundTaskId"):
        return CommandResult(Ending.BACKGROUND, output, output_path=_text(response, "backgroundOutputPath"))
    if response.get("interrupted") or response.get("timedOutAfterMs"):
        return CommandResult(Ending.UNKNOWN, output)
    return CommandResult(Ending.FORGIVEN if response.get("exitMeaning") else Ending.CLEAN, output)


def _tool_starting(payload: Payload, origin: Payload) -> Iterator[Event]:
    if command := _command(payload):
        yield events.CommandStarting(**origin, command=command)
    elif tool := _own_tool(payload):
        yield events.MemoryToolStarting(
            **origin, tool=tool, call_id=_text(payload, "tool_use_id"), arguments=payload.get("tool_input")
        )


def _tool_finished(payload: Payload, origin: Payload) -> Event:
    failed, arguments = payload["hook_event_name"] == "PostToolUseFailure", payload.get("tool_input")
    call: Payload = origin | {"tool": _text(payload, "tool_name"), "call_id": _text(payload, "tool_use_id")}
    if command := _command(payload):
        if failed:
            result = read_error(_text(payload, "error"), interrupted=payload.get("is_interrupt") is True)
        else:
            result = read_response(payload.get("tool_response"))
        asks = "client" not in payload and payload.get("permission_mode") != "bypassPermissions"
        return events.CommandFinished(**call, command=command, result=result, earns_rules=asks)
    edits = not failed and call["tool"] in ("Edit", "MultiEdit", "Write", "NotebookEdit")
    paths = [_text(arguments, key) for key in ("file_path", "notebook_path")] if edits else []
    return events.ToolFinished(
        **call,
        arguments=_as_text(arguments),
        output=_as_text(payload.get("error" if failed else "tool_response")),
        failed=failed,
        changed_files=tuple(filter(None, paths)),
    )


def _finished_in_background(prompt: str, origin: Payload) -> Iterator[Event]:
    """A background command's outcome arrives as a prompt that no person typed."""
    for notification in prompt.split(NOTIFICATION)[1:]:
        call = re.search(r"<tool-use-id>([^<]{1,200})</tool-use-id>", notification)
        # The summary begins with the assistant's own words, so the last code is the real one.
        codes = re.findall(r"exit code (\d{1,5})\b", notification.partition("</summary>")[0])
        if call and codes and "<status>killed" not in notification:
            yield events.BackgroundCommandFinished(**origin, call_id=call[1], exit_code=int(codes[-1]))


def _command(payload: Payload) -> str:
    return _text(payload.get("tool_input"), "command").strip() if payload.get("tool_name") == "Bash" else ""


def _own_tool(payload: Payload) -> str:
    match = _OWN_TOOL.fullmatch(_text(payload, "tool_name")[:LONGEST_TOOL_NAME])
    return match[1] if match else ""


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


def _text(fields: Any, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return value if isinstance(value, str) else ""
