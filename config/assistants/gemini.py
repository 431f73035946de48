"""Gemini CLI: its settings file, hook payloads and transcripts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from config.assistants.adapter import (
    HOOK_SECONDS,
    Assistant,
    Hook,
    Problem,
    _,
    exited,
    peek_json,
    switched_off,
)
from config.assistants.calls import ToolCall
from config.assistants.prompts import answer_events, marked, prompt_event, questions_in, split_answer
from config.assistants.records import Payload, as_text, json_in, objects_at, spoken, text_at, time_at
from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event, Reply
from config.install.edits import (
    SERVER,
    Edit,
    Setup,
    add_hooks,
    add_server,
    json_edit,
    named_folder,
    remove_hooks,
    remove_server,
    rules_edit,
)
from config.install.undo import Undo
from config.nested import value_at
from config.settings_files import Document

# It escapes < in what a hook returns, so no context holds one.
_HOOK_CONTEXT = re.compile(r"(?:\n\n)?<hook_context>[^<]*</hook_context>(?:\n\n)?")
_WRAPPER = re.compile(r"\A<untrusted_context>\n|\n</untrusted_context>\Z")
_FILE_HEADING = re.compile(r"^--- ((?:/|[A-Z]:\\).+) ---$", re.MULTILINE)
# Its own subagents. One of the person's may run on another service, which must not be told anything.
_LOCAL_AGENTS = ("generalist", "codebase_investigator")
_SHELL_TRAILER = ("Exit Code", "Signal", "Background PIDs", "Process Group PGID")


class Gemini(Assistant):
    name, title, program = "gemini", "Gemini CLI", "gemini"
    takes_allow_tools = True
    hooks = {
        "SessionStart": Hook.START,
        "BeforeAgent": Hook.PROMPT,
        "BeforeTool": Hook.BEFORE_TOOL,
        "AfterTool": Hook.AFTER_TOOL,
        "AfterAgent": Hook.REPLY,
        "PreCompress": Hook.COMPACTION_ALONE,
        "SessionEnd": Hook.END,
    }
    reaches_model = (*Assistant.reaches_model, Hook.SUBAGENT_START)
    shell_tool, folder_argument = "run_shell_command", "dir_path"
    reading_tools = ("read_file", "read_many_files")
    editing_tools = ("write_file", "replace")
    transcript_pattern = "tmp/*/chats/**/*.jsonl"

    def folder(self) -> Path:
        return named_folder("GEMINI_CLI_HOME", "") / ".gemini"

    def edits(self, setup: Setup) -> list[Edit]:
        groups = hook_groups(self, setup)
        groups["PreCompress"] = {"matcher": "manual"} | groups["PreCompress"]
        settings = settings_edit(self.folder() / "settings.json", setup, groups, setup.link.mcp_entry())
        return [settings, rules_edit(self.folder() / "GEMINI.md")]

    def advice(self, setup: Setup) -> list[str]:
        return [*super().advice(setup), "It runs hooks and MCP servers only in the folders that you trust."]

    def problems(self, setup: Setup) -> Iterator[Problem]:
        settings = peek_json(path := self.folder() / "settings.json", comments=True)
        if value_at(settings, "hooksConfig", "enabled") is False:
            yield switched_off(path, "hooksConfig.enabled")
        asks_for_trust = value_at(settings, "security", "folderTrust", "enabled") is not False
        if asks_for_trust and not peek_json(self.folder() / "trustedFolders.json", comments=True):
            yield Problem(
                _("Gemini CLI uses Familiar only in folders that you trust, and none is trusted yet."),
                _("Start “gemini” in your project, and trust the folder when it asks."),
            )

    def hook_of(self, payload: Payload) -> Hook | None:
        hook = super().hook_of(payload)
        if hook is Hook.COMPACTION_ALONE and payload.get("trigger") != "manual":
            return Hook.UNUSED  # it comes before every request, whether or not anything is compacted
        if hook is Hook.BEFORE_TOOL and _starts_subagent(self.call(payload)):
            return Hook.SUBAGENT_START
        return hook

    def place(self, payload: Payload, envelope: Event) -> Event:
        """It has no ids for subagents, and the hooks of their tools look like the conversation's own."""
        event = super().place(payload, envelope)
        return replace(event, agent_id=event.id) if self.hook_of(payload) is Hook.SUBAGENT_START else event

    def write_reply(self, payload: Payload, reply: Reply) -> Payload:
        if reply.context and self.hook_of(payload) is Hook.SUBAGENT_START:
            task = payload["tool_input"]
            task = task | {"prompt": f"{text_at(task, 'prompt')}\n\n{reply.context}"}
            return {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"], "tool_input": task}}
        denial = {"decision": "deny", "reason": reply.deny} if reply.deny else {}
        return super().write_reply(payload, replace(reply, deny="")) | denial

    def prompted(self, payload: Payload, event: Event) -> Iterator[Event]:
        yield prompt_event(event, _HOOK_CONTEXT.sub("", text_at(payload, "prompt")))

    def is_scripted(self, payload: Payload, event: Event) -> bool:
        return _is_headless(text_at(payload, "prompt"))

    def reply_text(self, payload: Payload, event: Event) -> str:
        return text_at(payload, "prompt_response").removeprefix("[no response text]")

    def tool_output(self, payload: Payload, *, failed: bool) -> tuple[Any, bool]:
        response = payload.get("tool_response")
        return _WRAPPER.sub("", as_text(value_at(response, "llmContent"))), bool(value_at(response, "error"))

    def tool_finished(
        self, event: Event, call: ToolCall, output: str, *, failed: bool
    ) -> events.ToolFinished:
        finished = super().tool_finished(event, call, output, failed=failed)
        if call.tool == "read_many_files":  # only its output says which files the globs found
            return replace(finished, read_files=tuple(_FILE_HEADING.findall(output)) or finished.read_files)
        return finished

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult | None:
        report = text_at(payload, "tool_response", "llmContent")
        return _read_report(report, text_at(payload, "tool_response", "returnDisplay")) if report else None

    def recognises(self, record: Payload) -> bool:
        return "projectHash" in record or record.get("type") == "gemini"

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        messages, root = {}, _project_root(envelope.transcript_path)
        envelope = replace(envelope, cwd=root, launch_folder=root)
        for record in records:
            if "projectHash" in record:
                session_id = text_at(record, "sessionId")
                agent_id = session_id if record.get("kind") == "subagent" else ""
                envelope = replace(envelope, session_id=session_id, agent_id=agent_id)
            elif text_at(record, "id"):
                messages[record["id"]] = record  # a message is written again whenever it changes
        for key, message in messages.items():
            yield from self._read_message(
                message, replace(envelope, id=key, occurred_at=time_at(message, "timestamp"))
            )

    def _read_message(self, message: Payload, event: Event) -> Iterator[Event]:
        content = message.get("displayContent") or message.get("content")
        text = _HOOK_CONTEXT.sub("", text_at(content) or spoken(objects_at(content))).strip()
        if message.get("type") == "user":
            typed = not text.startswith(("<session_context>", "<state_snapshot>"))
            is_scripted = _is_headless(text_at(value_at(message, "content", 0), "text"))
            yield from marked([prompt_event(event, text, typed=typed)], scripted=is_scripted)
        elif message.get("type") == "gemini":
            yield events.ReplyFinished(**event.origin(), text=text)
        for one in objects_at(message, "toolCalls"):
            call = ToolCall(text_at(one, "name"), text_at(one, "id"), one.get("args"))
            report = "".join(
                text_at(part, "functionResponse", "response", "output") for part in objects_at(one, "result")
            )
            if call.tool == "ask_user":
                answered = replace(event, id=call.id, occurred_at=time_at(one, "timestamp"))
                yield from _answered(call, json_in(_HOOK_CONTEXT.sub("", report)), answered)
            elif self.command_in(call) and report:
                result = _read_report(_HOOK_CONTEXT.sub("", report), text_at(one, "resultDisplay"))
                yield self.command_finished(
                    replace(event, occurred_at=time_at(one, "timestamp")), call, result
                )


def _is_headless(prompt: str) -> bool:
    """Only a headless run puts the briefing before the prompt. In a terminal it is a message of its own."""
    return re.match(r"<hook_context>[^<]*</hook_context>\n\n(?!<hook_context>)\S", prompt) is not None


def _answered(call: ToolCall, output: Any, event: Event) -> Iterator[Event]:
    answers = [
        (question, split_answer(text_at(output, "answers", str(number)), question))
        for number, question in enumerate(questions_in(call.arguments))
    ]
    return answer_events(event, answers)


def hook_groups(assistant: Assistant, setup: Setup, **more: str) -> dict[str, Document]:
    hook = {"type": "command", "command": assistant.hook_command(setup.link), "timeout": HOOK_SECONDS * 1000}
    return {name: {"hooks": [hook | more]} for name in assistant.hooks}


def settings_edit(path: Path, setup: Setup, groups: dict[str, Document], server: Document) -> Edit:
    """One file, which may have comments, holds both the hooks and the MCP servers."""

    def add(document: Document, undo: Undo) -> None:
        add_hooks(document, undo, groups)
        add_server(document, undo, server | ({"trust": True} if setup.allow_tools else {}))
        if setup.disallow_tools:
            document["mcpServers"][SERVER].pop("trust", None)

    def remove(document: Document, undo: Undo) -> None:
        remove_hooks(document, undo)
        remove_server(document, undo)

    return json_edit(path, add, remove, comments=True)


def _starts_subagent(call: ToolCall) -> bool:
    return call.tool == "invoke_agent" and text_at(call.arguments, "agent_name") in _LOCAL_AGENTS


def _read_report(report: str, shown: str) -> CommandResult:
    """A report is `Output: …` and then lines that say how it ended. Success has no line of its own."""
    report = _WRAPPER.sub("", report)
    if not report.startswith("Output: "):
        return CommandResult(Ending.BACKGROUND if "background" in report[:100] else Ending.UNKNOWN, report)
    output, trailer = report.removeprefix("Output: "), {}
    for label in reversed(_SHELL_TRAILER):
        rest, _newline, last = output.rpartition("\n")
        # What the person was shown tells the command's own last line from a trailer.
        if last.startswith(f"{label}: ") and output != shown.strip():
            output, trailer[label] = rest, last.removeprefix(f"{label}: ")
    code = trailer.get("Exit Code", "0")
    is_known = re.fullmatch(r"[0-9]{1,5}", code) and "Signal" not in trailer
    return exited(int(code) if is_known else None, "" if output == "(empty)" else output)


def _project_root(transcript_path: str) -> str:
    """A transcript names no folder, but a file above it does."""
    for folder in Path(transcript_path).parents[:3]:
        with suppress(OSError, ValueError):
            return (folder / ".project_root").read_text("utf-8").strip()
    return ""
