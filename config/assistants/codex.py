"""Codex: its settings files, hook payloads and transcripts."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from config.assistants.adapter import (
    HOOK_SECONDS,
    USUAL_HOOKS,
    Assistant,
    Hook,
    Problem,
    _,
    exited,
    peek_json,
    switched_off,
)
from config.assistants.calls import ToolCall
from config.assistants.prompts import answer_events, marked, prompt_event, questions_in
from config.assistants.records import (
    Payload,
    json_in,
    latest_records,
    objects_at,
    spoken,
    text_at,
    texts_at,
    time_at,
)
from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event
from config.hooks.spool import LONGEST_TEXT
from config.install.edits import Edit, Setup, hooks_edit, named_folder, rules_edit
from config.install.link import is_our_hook
from config.install.undo import find
from config.nested import value_at
from config.privacy.redaction import hide_answer, scrub
from config.settings_files import read_text

END_SECONDS = 3  # the most that it gives a SessionEnd hook
_NOTE = "user_note: "
_SHELL_PATCH = re.compile(r"(?:^|[;&|(])[ \t]*apply_?patch\b", re.MULTILINE)
_FIRST_FOLDER = re.compile(r"""\s*cd +(['"]?)([^'"&\n]{1,1000}?)\1 *&&""")


class Codex(Assistant):
    name, title, program = "codex", "Codex", "codex"
    takes_allow_tools = True
    hooks = USUAL_HOOKS | {"SubagentStart": Hook.SUBAGENT_START}
    reaches_model = (*Assistant.reaches_model, Hook.BEFORE_TOOL, Hook.SUBAGENT_START)
    editing_tools = ("apply_patch",)
    transcript_pattern = "*sessions/**/rollout-*.jsonl"  # also archived_sessions

    def folder(self) -> Path:
        return named_folder("CODEX_HOME", ".codex")

    def edits(self, setup: Setup) -> list[Edit]:
        from config.install.toml import toml_server_edit  # late: hooks import this without any library

        hook = {"type": "command", "command": self.hook_command(setup.link)}
        groups = {
            name: {"hooks": [hook | {"timeout": END_SECONDS if when is Hook.END else HOOK_SECONDS}]}
            for name, when in self.hooks.items()
        }
        unasked = {"default_tools_approval_mode": "approve"}
        entry = setup.link.mcp_entry() | (unasked if setup.allow_tools else {})
        return [
            hooks_edit(self.folder() / "hooks.json", groups),
            toml_server_edit(
                self.folder() / "config.toml", entry, without=unasked if setup.disallow_tools else {}
            ),
            rules_edit(self.folder() / "AGENTS.md"),
        ]

    def advice(self, setup: Setup) -> list[str]:
        return [
            "Start `codex` in a terminal, and trust Familiar's hooks when it asks. Until then it skips them."
        ]

    def problems(self, setup: Setup) -> Iterator[Problem]:
        from config.install.toml import parse_toml

        path, hooks_path = self.folder() / "config.toml", self.folder() / "hooks.json"
        settings = parse_toml(read_text(path), path).unwrap()
        if value_at(settings, "features", "hooks") is False:
            yield switched_off(path, "features.hooks")
        # Its trust is kept by file, event and position, with a hash that only it can check.
        states = [
            value_at(settings, "hooks", "state", f"{hooks_path}:{_snake_case(event)}:{number}:{position}")
            for event in self.hooks
            for number, group in enumerate(objects_at(peek_json(hooks_path), "hooks", event))
            for position, hook in enumerate(objects_at(group, "hooks"))
            if is_our_hook(hook)
        ]
        if not all(text_at(state, "trusted_hash") and state.get("enabled", True) for state in states):
            yield Problem(
                _("Codex skips Familiar's hooks until you trust them."),
                _("Start “codex” in a terminal and trust Familiar's hooks when it asks, or under /hooks."),
            )

    def starting(self, call: ToolCall, event: Event) -> Iterator[Event]:
        """A patch may also be sent through the shell, as `cd api && apply_patch <<EOF`."""
        yield from super().starting(call, event)
        command = self.command_in(call)
        if _SHELL_PATCH.search(command) and call.files():
            moved = _FIRST_FOLDER.match(command)
            folder = os.path.join(event.cwd, moved[2]) if moved else event.cwd
            yield events.FilesOpening(**event.origin(), paths=call.paths_from(folder), to_edit=True)

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult | None:
        """The payload looks the same for success and failure, and after a wait has only the last output."""
        call_id, output = self.call(payload).id, text_at(payload, "tool_response")
        for record in latest_records(event, json.dumps(call_id)):
            item = value_at(record, "payload", "item")
            if text_at(record, "payload", "type") == "item_completed" and text_at(item, "id") == call_id:
                whole = scrub(text_at(item, "aggregated_output"), LONGEST_TEXT)
                whole = hide_answer(self.command_in(self.call(payload)), whole)
                return exited(item.get("exit_code"), whole or output)
        return (
            None
            if event.local and event.live and event.transcript_path
            else CommandResult(Ending.UNKNOWN, output)
        )

    def recognises(self, record: Payload) -> bool:
        return record.get("type") in ("session_meta", "event_msg", "response_item") and "payload" in record

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        asked, scripted = {}, False
        for record in records:
            body, call_id = record.get("payload"), text_at(record, "payload", "call_id")
            if record.get("type") == "session_meta" and not envelope.launch_folder:  # a fork's parent follows
                own_id, cwd = text_at(body, "id"), text_at(body, "cwd")
                scripted = text_at(body, "originator") == "codex_exec"  # an editor names itself here
                envelope = replace(
                    envelope,
                    session_id=text_at(body, "session_id") or own_id,
                    agent_id=own_id if value_at(body, "source", "subagent") else "",
                    cwd=cwd,
                    launch_folder=cwd,
                )
            elif record.get("type") == "event_msg":
                item = value_at(body, "item") if text_at(body, "type") == "item_completed" else body
                event = replace(envelope, id=text_at(item, "id"), occurred_at=time_at(record, "timestamp"))
                yield from marked(self._read_item(item, event), scripted=scripted)
            elif text_at(body, "name") == "request_user_input":
                asked[call_id] = json_in(text_at(body, "arguments"))
            elif call_id in asked:
                event = replace(envelope, id=call_id, occurred_at=time_at(record, "timestamp"))
                yield from _answered(asked.pop(call_id), json_in(text_at(body, "output")), event)

    def _read_item(self, item: Any, event: Event) -> Iterator[Event]:
        """The names in lower case are those of older versions."""
        text = spoken(objects_at(item, "content")) or text_at(item, "message")
        match text_at(item, "type"):
            case "UserMessage" | "user_message":
                yield prompt_event(event, text)
            case "AgentMessage" | "agent_message":
                yield events.ReplyFinished(**event.origin(), text=text)
            case "CommandExecution" | "exec_command_end" if item.get("status") != "declined":
                argv = [str(word) for word in find(item, ["command"], list)]
                is_script = len(argv) == 3 and argv[1] in ("-c", "-lc")
                command = argv[-1] if is_script or argv[-2:-1] == ["-Command"] else shlex.join(argv)
                call = ToolCall(self.shell_tool, event.id or text_at(item, "call_id"), {"command": command})
                cwd = re.sub(r"\Afile://(?:/(?=\w:))?(.*)", lambda url: unquote(url[1]), text_at(item, "cwd"))
                result = exited(item.get("exit_code"), text_at(item, "aggregated_output"))
                yield self.command_finished(replace(event, cwd=cwd or event.cwd), call, result)


def _answered(arguments: Any, output: Any, event: Event) -> Iterator[Event]:
    """What the person typed is marked as a note. Codex itself adds a last option to each question."""
    answers = []
    for asked, question in zip(objects_at(arguments, "questions"), questions_in(arguments), strict=True):
        given = texts_at(output, "answers", text_at(asked, "id"), "answers")
        picked = [text for text in given if not text.startswith(_NOTE)]
        answers.append((question._replace(labels=picked), [text.removeprefix(_NOTE) for text in given]))
    return answer_events(event, answers)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
