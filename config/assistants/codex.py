"""Codex: its settings files, hook payloads and transcripts."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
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
from config.assistants.prompts import prompt_event
from config.assistants.records import Payload, latest_records, objects_at, spoken, text_at, time_at
from config.errors import FamiliarError
from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event
from config.hooks.spool import LONGEST_TEXT
from config.install.edits import SERVER, Edit, Setup, hooks_edit, named_folder, rules_edit, server_programs
from config.install.link import is_our_hook
from config.install.undo import Undo, find
from config.nested import value_at
from config.privacy.redaction import scrub
from config.settings_files import Document, read_text

END_SECONDS = 3  # the most that it gives a SessionEnd hook
OUR_TABLE = ["mcp_servers", SERVER]
# Its default of one second would leave our tools out of the first turn.
GRACE_KEY = "mcp_optional_startup_grace_ms"
GRACE_LINE = f"{GRACE_KEY} = 10000 # for Familiar's tools"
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
        hook = {"type": "command", "command": self.hook_command(setup.link)}
        groups = {
            name: {"hooks": [hook | {"timeout": END_SECONDS if when is Hook.END else HOOK_SECONDS}]}
            for name, when in self.hooks.items()
        }
        unasked = {"default_tools_approval_mode": "approve"} if setup.allow_tools else {}
        return [
            hooks_edit(self.folder() / "hooks.json", groups),
            _server_edit(self.folder() / "config.toml", setup.link.mcp_entry() | unasked),
            rules_edit(self.folder() / "AGENTS.md"),
        ]

    def advice(self, setup: Setup) -> list[str]:
        return [
            "Start `codex` in a terminal, and trust Familiar's hooks when it asks. Until then it skips them."
        ]

    def problems(self, setup: Setup) -> Iterator[Problem]:
        path, hooks_path = self.folder() / "config.toml", self.folder() / "hooks.json"
        settings = _parse(read_text(path), path)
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
                return exited(item.get("exit_code"), whole or output)
        return (
            None
            if event.local and event.live and event.transcript_path
            else CommandResult(Ending.UNKNOWN, output)
        )

    def recognises(self, record: Payload) -> bool:
        return record.get("type") in ("session_meta", "event_msg", "response_item") and "payload" in record

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        for record in records:
            body = record.get("payload")
            if record.get("type") == "session_meta" and not envelope.launch_folder:  # a fork's parent follows
                own_id, cwd = text_at(body, "id"), text_at(body, "cwd")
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
                yield from self._read_item(item, event)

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
                command = argv[2] if len(argv) == 3 and argv[1] in ("-c", "-lc") else shlex.join(argv)
                call = ToolCall(self.shell_tool, event.id or text_at(item, "call_id"), {"command": command})
                cwd = re.sub(r"\Afile://(.*)", lambda url: unquote(url[1]), text_at(item, "cwd"))
                result = exited(item.get("exit_code"), text_at(item, "aggregated_output"))
                yield self.command_finished(replace(event, cwd=cwd or event.cwd), call, result)


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()


def _server_edit(path: Path, entry: Document) -> Edit:
    """Only our table's own lines come and go, so every comment stays, wherever Codex has moved it."""

    def add(text: str | None, undo: Undo) -> str | None:
        settings = _parse(text, path)
        if find(settings, OUR_TABLE, dict).items() >= entry.items():
            return text
        if "url" in find(settings, OUR_TABLE, dict):  # Codex takes no entry that has a command too
            raise FamiliarError(f"{path} has a server named {SERVER} over HTTP. Remove it, or rename it.")
        newline = "\r\n" if "\r\n" in (text or "") else "\n"
        lines = "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}{newline}" for key, value in entry.items()
        )
        after, is_there = "", False
        for table, key, statement in _statements(text or ""):
            if table == OUR_TABLE and key is None:
                after, is_there = after + statement.rstrip("\r\n") + newline + lines, True
            elif table != OUR_TABLE or key not in entry:
                after += statement
        if not is_there:
            after += f"{after and newline}[{'.'.join(OUR_TABLE)}]{newline}{lines}"
        if GRACE_KEY not in settings:
            after = GRACE_LINE + newline + after
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(after)
            return after
        raise FamiliarError(
            f"In {path}, write each MCP server as a [mcp_servers.NAME] table. Then run this again."
        )

    def remove(text: str | None, undo: Undo) -> str | None:
        settings = _parse(text, path)
        if not (text and settings) or "url" in find(settings, OUR_TABLE, dict):
            return text
        pieces, after = [piece for piece in _statements(text) if piece[2].strip() != GRACE_LINE], ""
        for position, (table, key, statement) in enumerate(pieces):
            if table[:2] != OUR_TABLE or key == "":
                after += statement
            elif key is None:
                # `add` put a line end before the table, which whatever follows may have come to need.
                is_last = all(table[:2] == OUR_TABLE and key != "" for table, key, _text in pieces[position:])
                after = re.sub(r"\r?\n\Z" if is_last and table == OUR_TABLE else r"(?<=\n)\r?\n\Z", "", after)
        return None if not after and undo.new_file else after

    return Edit(
        path, add, remove, lambda text: server_programs(find(_parse(text, path), OUR_TABLE, dict)), mode=0o600
    )


def _statements(text: str) -> Iterator[tuple[list[str], str | None, str]]:
    """Valid TOML in pieces, each with its table and key: None for a header, "" for a comment or a gap."""
    table: list[str] = []
    statement = ""
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        statement += line
        try:
            parsed = tomllib.loads(statement)
        except tomllib.TOMLDecodeError:
            continue  # a list or a string goes on
        if statement.lstrip().startswith("["):
            table = []
            while isinstance(parsed, dict) and parsed:
                [(name, parsed)] = parsed.items()
                table.append(name)
            yield table, None, statement
        else:
            yield table, next(iter(parsed), ""), statement
        statement = ""


def _parse(text: str | None, path: Path) -> Document:
    try:
        return tomllib.loads(text or "")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FamiliarError(
            f"{path} is not valid TOML: {error}. Familiar leaves it alone until it is."
        ) from error
