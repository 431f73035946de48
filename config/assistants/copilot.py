"""GitHub Copilot CLI: its settings files, hook payloads and transcripts."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from config.assistants.adapter import (
    HOOK_SECONDS,
    Assistant,
    Hook,
    Problem,
    all_hooks_disabled,
    exited,
)
from config.assistants.calls import ToolCall
from config.assistants.prompts import marked, prompt_event
from config.assistants.records import Payload, latest_records, text_at, time_at
from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event, Reply
from config.hooks.spool import LONGEST_TEXT
from config.install.edits import Edit, Setup, hooks_edit, named_folder, rules_edit, server_edit
from config.nested import value_at
from config.privacy.redaction import scrub

TRANSCRIPT_SECONDS = 2
_HEADLESS = "You are running in non-interactive mode"
_EXIT = re.compile(r"\n?<(?:shellId: \S+ completed|exited) with exit code ([0-9]{1,5})>\s*\Z")


class Copilot(Assistant):
    name, title, program = "copilot", "Copilot CLI", "copilot"
    hooks = {
        "sessionStart": Hook.START,
        "userPromptSubmitted": Hook.PROMPT,
        "preToolUse": Hook.BEFORE_TOOL,
        "postToolUse": Hook.AFTER_TOOL,
        "postToolUseFailure": Hook.TOOL_FAILED,
        "agentStop": Hook.REPLY,
        "subagentStart": Hook.SUBAGENT_START,
        "preCompact": Hook.COMPACTION_ALONE,
        "sessionEnd": Hook.END,
    }
    reaches_model = (Hook.START, Hook.PROMPT, Hook.BEFORE_TOOL, Hook.AFTER_TOOL, Hook.SUBAGENT_START)
    shell_tool, powershell_tool = "bash", "powershell"
    reading_tools = ("view",)
    editing_tools = ("create", "edit", "apply_patch")
    transcript_pattern = "session-state/*/events.jsonl"

    def folder(self) -> Path:
        return named_folder("COPILOT_HOME", ".copilot")

    def edits(self, setup: Setup) -> list[Edit]:
        """Its payloads do not name their event, so each hook's command does."""
        hooks = {
            name: {
                "type": "command",
                "powershell" if setup.link.in_powershell else "bash": setup.link.hook_command(
                    self.name, name
                ),
                "timeoutSec": HOOK_SECONDS,
            }
            for name in self.hooks
        }
        server = setup.link.mcp_entry() | {"tools": ["*"]}
        return [
            hooks_edit(self.folder() / "hooks" / "familiar.json", hooks, versioned=True),
            server_edit(self.folder() / "mcp-config.json", server, comments=True),
            rules_edit(self.folder() / "copilot-instructions.md"),
        ]

    def problems(self, setup: Setup) -> Iterator[Problem]:
        return all_hooks_disabled(self.folder() / "settings.json", self.folder() / "config.json")

    def write_reply(self, payload: Payload, reply: Reply) -> Payload:
        output = {"additionalContext": reply.context, "systemMessage": reply.message}
        if reply.deny:
            output |= {"permissionDecision": "deny", "permissionDecisionReason": reply.deny}
        return {key: value for key, value in output.items() if value}

    def place(self, payload: Payload, envelope: Event) -> Event:
        """Inside a subagent, `sessionId` is the subagent's own."""
        session_id, agent_id = text_at(payload, "sessionId"), text_at(payload, "agentId")
        if session_id == agent_id:
            session_id = text_at(payload, "parentAgentId")
        return replace(
            super().place(payload, envelope),
            session_id=session_id,
            agent_id=agent_id,
            transcript_path=text_at(payload, "transcriptPath"),
        )

    def reply_text(self, payload: Payload, event: Event) -> str:
        """Only the transcript has it."""
        _await_transcript(event, reaching=time_at(payload, "timestamp"))
        last = _last_message(event)
        is_reply = text_at(last, "type") == "assistant.message" and not value_at(last, "data", "toolRequests")
        return scrub(text_at(last, "data", "content"), LONGEST_TEXT) if is_reply else ""

    def call(self, payload: Payload) -> ToolCall:
        arguments = payload.get("toolArgs")
        with suppress(ValueError, TypeError, RecursionError):
            arguments = json.loads(arguments)  # type: ignore[arg-type]  # older versions send a string
        return ToolCall(text_at(payload, "toolName"), "", arguments)

    def tool_output(self, payload: Payload, *, failed: bool) -> tuple[Any, bool]:
        result = payload.get("toolResult")
        failed = failed or text_at(result, "resultType") != "success"
        return text_at(result, "textResultForLlm") or payload.get("error"), failed

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult | None:
        report = text_at(self.tool_output(payload, failed=failed)[0])
        return _read_report(report) if report else None

    def recognises(self, record: Payload) -> bool:
        return "parentId" in record and "data" in record and "." in text_at(record, "type")

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        """The system prompt, which tells a headless run, is written just after the first message."""
        records, opening, is_scripted = iter(records), [], False
        for record in records:
            opening.append(record)
            if record.get("type") == "system.message":
                is_scripted = _HEADLESS in text_at(record, "data", "content")[:300]
            if record.get("type") in ("system.message", "assistant.turn_start"):
                break
        return marked(self._read_records(chain(opening, records), envelope), scripted=is_scripted)

    def _read_records(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        calls = {}
        for record in records:
            data, call_id = record.get("data"), text_at(record, "data", "toolCallId")
            when = time_at(record, "timestamp")
            event = replace(
                envelope, id=text_at(record, "id"), occurred_at=when, agent_id=_subagent_of(record)
            )
            match record.get("type"):
                case "session.start":
                    cwd = text_at(data, "context", "cwd")
                    envelope = replace(
                        envelope, session_id=text_at(data, "sessionId"), cwd=cwd, launch_folder=cwd
                    )
                case "session.context_changed":
                    envelope = replace(envelope, cwd=text_at(data, "cwd") or envelope.cwd)
                case "user.message":
                    yield prompt_event(
                        event, text_at(data, "content"), typed=text_at(data, "source") in ("", "user")
                    )
                case "assistant.message":
                    yield events.ReplyFinished(**event.origin(), text=text_at(data, "content"))
                case "tool.execution_start" if self.is_shell(text_at(data, "toolName")):
                    calls[call_id] = ToolCall(text_at(data, "toolName"), call_id, value_at(data, "arguments"))
                case "tool.execution_complete" if call_id in calls and value_at(data, "result"):
                    report = text_at(data, "result", "detailedContent") or text_at(data, "result", "content")
                    result, code = _read_report(report), value_at(data, "shellExecution", "exitCode")
                    yield self.command_finished(
                        event, calls.pop(call_id), result if code is None else exited(code, result.output)
                    )


def _await_transcript(event: Event, *, reaching: datetime) -> None:
    """Copilot writes once it has been idle for a tenth of a second, and the hook's own start is a record.

    Until then the file may be missing, or end in the turn before this one.
    """
    if not (event.local and os.path.isdir(os.path.dirname(event.transcript_path))):
        return
    # On a busy machine the event's spooled copy comes before the writing too.
    age = 0 if event.live else abs(time.time() - event.occurred_at.timestamp())
    deadline = time.monotonic() + TRANSCRIPT_SECONDS - age
    while time.monotonic() < deadline:
        if time_at(next(latest_records(event, '"timestamp"'), None), "timestamp") >= reaching:
            return
        time.sleep(0.03)


def _last_message(event: Event) -> Payload | None:
    """At the time of the event: a spooled one finds later messages too."""
    for record in latest_records(event, '.message"'):
        is_message = text_at(record, "type") in ("user.message", "assistant.message")
        if is_message and not _subagent_of(record) and time_at(record, "timestamp") <= event.occurred_at:
            return record
    return None


def _subagent_of(record: Payload) -> str:
    return text_at(record, "agentId") or text_at(record, "data", "parentToolCallId")


def _read_report(report: str) -> CommandResult:
    """A command that is still running has no last line with its exit code."""
    ending = _EXIT.search(report, max(len(report) - 200, 0))
    return (
        exited(int(ending[1]), report[: ending.start()]) if ending else CommandResult(Ending.UNKNOWN, report)
    )
