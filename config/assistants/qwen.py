"""Qwen Code: Gemini CLI's settings file, Claude Code's events, and transcripts of its own."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from config.assistants.adapter import (
    USUAL_HOOKS,
    Assistant,
    Hook,
    Problem,
    all_hooks_disabled,
    exited,
)
from config.assistants.calls import ToolCall
from config.assistants.gemini import hook_groups, settings_edit
from config.assistants.prompts import answer_events, prompt_event, questions_in, split_answer
from config.assistants.records import Payload, objects_at, placed_records, spoken, text_at
from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event
from config.install.edits import Edit, Setup, named_folder, rules_edit
from config.nested import value_at

_HOOK_CONTEXT = "<qwen:user-prompt-submit-context>"


class Qwen(Assistant):
    name, title, program = "qwen", "Qwen Code", "qwen"
    takes_allow_tools = True
    hooks = USUAL_HOOKS | {"PostToolUseFailure": Hook.TOOL_FAILED, "SubagentStart": Hook.SUBAGENT_START}
    shell_tool, folder_argument = "run_shell_command", "directory"
    reading_tools = ("read_file",)
    editing_tools = ("write_file", "edit", "notebook_edit")
    transcript_pattern = "projects/*/chats/*.jsonl"

    def folder(self) -> Path:
        return named_folder("QWEN_HOME", ".qwen")

    def edits(self, setup: Setup) -> list[Edit]:
        server = setup.link.mcp_entry() | {"alwaysLoadTools": True}  # or the model must search for them
        groups = hook_groups(self, setup, **setup.link.shell_field)  # or on Windows it might take cmd.exe
        settings = settings_edit(self.folder() / "settings.json", setup, groups, server)
        return [settings, rules_edit(self.folder() / "QWEN.md")]

    def advice(self, setup: Setup) -> list[str]:
        return [
            *super().advice(setup),
            "Turn off Qwen Code's built-in memory, so that memory is not split in two: set "
            "memory.enableManagedAutoMemory to false in its settings.json.",
        ]

    def problems(self, setup: Setup) -> Iterator[Problem]:
        return all_hooks_disabled(self.folder() / "settings.json")

    def prompted(self, payload: Payload, event: Event) -> Iterator[Event]:
        """The hook also runs after every tool, with an empty prompt."""
        typed = text_at(payload, "submitted_prompt")
        if text := typed or text_at(payload, "prompt"):
            yield prompt_event(event, text, typed=bool(typed))

    def call(self, payload: Payload) -> ToolCall:
        """With the id that the transcript has, so that importing it later doubles nothing."""
        call = super().call(payload)
        return call._replace(id=text_at(payload, "tool_call_id") or call.id)

    def tool_output(self, payload: Payload, *, failed: bool) -> tuple[Any, bool]:
        return payload.get("error") if failed else value_at(payload, "tool_response", "llmContent"), failed

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult | None:
        report = text_at(self.tool_output(payload, failed=failed)[0])
        if payload.get("is_interrupt") is True:
            return CommandResult(Ending.UNKNOWN, report)
        return _read_report(report, failed=failed) if report else None

    def recognises(self, record: Payload) -> bool:
        return "sessionId" in record and bool(objects_at(record, "message", "parts"))

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        calls, questions = {}, {}
        for record, placed in placed_records(records, envelope):
            event = replace(placed, agent_id=text_at(record, "agentId"))
            parts = objects_at(record, "message", "parts")
            text = spoken(part for part in parts if not text_at(part, "text").startswith(_HOOK_CONTEXT))
            if record.get("type") == "user":
                yield prompt_event(event, text, typed=record.get("provenance", "real_user") == "real_user")
            elif record.get("type") == "assistant":
                yield events.ReplyFinished(**event.origin(), text=text)
            for part in parts:
                asked, answer = part.get("functionCall"), part.get("functionResponse")
                call = ToolCall(text_at(asked, "name"), text_at(asked, "id"), value_at(asked, "args"))
                if self.command_in(call):
                    calls[call.id] = call
                elif call.tool == "ask_user_question":
                    questions[call.id] = call
                elif asking := questions.pop(text_at(answer, "id"), None):
                    yield from _answered(asking, record, event)
                elif answered := calls.pop(text_at(answer, "id"), None):
                    error = text_at(answer, "response", "error")
                    result = _read_report(error or text_at(answer, "response", "output"), failed=bool(error))
                    if result.ending is not Ending.UNKNOWN:  # else it may never have run
                        yield self.command_finished(event, answered, result)


def _answered(call: ToolCall, record: Payload, event: Event) -> Iterator[Event]:
    shown = objects_at(record, "toolCallResult", "resultDisplay", "answers")
    given = {text_at(one, "question"): text_at(one, "answer") for one in shown}
    questions = questions_in(call.arguments)
    return answer_events(event, [(one, split_answer(given.get(one.text, ""), one)) for one in questions])


def _read_report(report: str, *, failed: bool) -> CommandResult:
    """A report has the lines Command, Directory, Output, Error, Exit Code and Signal, each maybe long."""
    head, _, tail = report.rpartition("\nExit Code: ")
    code = re.match(r"([0-9]{1,5})\nSignal: \(none\)", tail)
    if not (head and code):
        return CommandResult(Ending.BACKGROUND if report.startswith("Background") else Ending.UNKNOWN, report)
    output = head.partition("\nDirectory: ")[2].partition("\nOutput: ")[2].removesuffix("\nError: (none)")
    result = exited(int(code[1]), "" if output == "(empty)" else output)
    return CommandResult(Ending.FORGIVEN, result.output) if result.exit_code == 1 and not failed else result
