"""Claude Code: its settings files, hook payloads and transcripts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from config.assistants.adapter import (
    HOOK_SECONDS,
    USUAL_HOOKS,
    Assistant,
    Hook,
    Problem,
    all_hooks_disabled,
    peek_json,
)
from config.assistants.calls import ToolCall
from config.assistants.claude_speech import is_script, prompt_events, said_about, said_in
from config.assistants.devin import DEVIN
from config.assistants.prompts import marked
from config.assistants.records import (
    UNDATED,
    Payload,
    as_text,
    latest_records,
    objects_at,
    placed_records,
    text_at,
    time_at,
)
from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event, Reply
from config.install import predecessors
from config.install.edits import (
    Edit,
    Setup,
    add_hooks,
    add_server,
    claude_folder,
    json_edit,
    named_folder,
    remove_hooks,
    remove_server,
    rules_edit,
)
from config.install.link import Link
from config.install.shells import git_bash
from config.install.undo import Keys, Undo, find
from config.settings_files import Document

ALLOW_RULE = "mcp__familiar__*"
WAITER_SECONDS = 7 * 24 * 3600
NOTIFICATION = "<task-notification>"
_RESOURCE_TOOLS = ("ReadMcpResourceTool", "ListMcpResourcesTool")


class ClaudeCode(Assistant):
    name, title, program = "claude-code", "Claude Code", "claude"
    per_project = takes_allow_tools = True
    hooks = USUAL_HOOKS | {
        "PermissionRequest": Hook.UNUSED,
        "PermissionDenied": Hook.UNUSED,
        "PostToolUseFailure": Hook.TOOL_FAILED,
        "SubagentStart": Hook.SUBAGENT_START,
        "SubagentStop": Hook.SUBAGENT_END,
    }
    reaches_model = (*Assistant.reaches_model, Hook.BEFORE_TOOL, Hook.SUBAGENT_START)
    powershell_tool = "PowerShell"
    reading_tools = ("Read",)
    editing_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    transcript_pattern = "projects/**/*.jsonl"

    def folder(self) -> Path:
        return claude_folder()

    def edits(self, setup: Setup) -> list[Edit]:
        project, folder = setup.project, _folder(setup.project)
        retire = partial(_retire_from_settings, names=_old_server_names(project))
        entry = setup.link.mcp_entry() | {"alwaysLoad": True}

        def add_personal(document: Document, undo: Undo) -> None:
            retire(document, undo)
            if setup.allow_tools and not _allows_tools(document):
                rules = undo.open(document, ["permissions", "allow"], list)
                undo.swap_item(document, ["permissions", "allow"], len(rules), ALLOW_RULE)
            if setup.disallow_tools and _allows_tools(document):
                rules = find(document, ["permissions", "allow"], list)
                rules[:] = [rule for rule in rules if rule not in (ALLOW_RULE, "mcp__familiar")]
                undo.prune(document, ["permissions", "allow"])

        def add_settings(document: Document, undo: Undo) -> None:
            add_hooks(document, undo, self._groups(setup.link))
            (retire if project else add_personal)(document, undo)

        def remove_settings(document: Document, undo: Undo) -> None:
            remove_hooks(document, undo)
            if undo == Undo() and ALLOW_RULE in (rules := find(document, ["permissions", "allow"], list)):
                rules.remove(ALLOW_RULE)  # with the record lost, the rule is taken to be ours
                undo.prune(document, ["permissions", "allow"])

        def add_state(document: Document, undo: Undo) -> None:
            for keys in _project_tables(document, project):
                predecessors.retire_servers(document, undo, keys)
            if not project:
                add_server(document, undo, entry)

        common = [
            json_edit(folder / "settings.json", add_settings, remove_settings),
            rules_edit(folder / "rules" / "familiar.md"),
        ]
        if not project:
            return [*common, json_edit(_state_file(), add_state, remove_server, mode=0o600)]
        return [
            *common,
            json_edit(project / ".mcp.json", partial(add_server, entry=entry), remove_server),
            json_edit(folder / "settings.local.json", add_personal),
            json_edit(_state_file(), add_state, part=str(project)),
        ]

    def advice(self, setup: Setup) -> list[str]:
        lines = super().advice(setup)
        if setup.project:
            lines.append(
                "Claude Code will ask once whether to use the server in .mcp.json. That file and "
                ".claude/settings.json now name paths on this machine, so think before you commit them."
            )
        if not setup.allow_tools and not tools_are_allowed(setup.project):
            lines.append(
                "Claude Code will ask before each use of Familiar's tools. To stop that, run this again with "
                f"--allow-tools, which adds the allow rule {ALLOW_RULE}."
            )
        if all(document.get("autoMemoryEnabled") is not False for document in _settings(setup.project)):
            lines.append(
                "Turn off Claude Code's built-in memory, so that memory is not split in two: use /memory, or "
                'set "autoMemoryEnabled": false in settings.json.'
            )
        return lines

    def hook_command(self, link: Link) -> str:
        return _in_its_shell(link).hook_command()

    def _groups(self, link: Link) -> dict[str, Document]:
        """The same text user-wide and in a project, since Claude Code runs identical commands once."""
        link = _in_its_shell(link)
        kind = {"type": "command", **link.shell_field}
        hook = kind | {"command": link.hook_command(), "timeout": HOOK_SECONDS}
        waiter = kind | {"command": link.waiter_command(), "timeout": WAITER_SECONDS}
        hooks = {event: [hook] for event in self.hooks}
        if not link.remote:
            hooks["Stop"].append(waiter | {"asyncRewake": True})
        return {event: {"matcher": "", "hooks": hooks[event]} for event in self.hooks}

    def problems(self, setup: Setup) -> Iterator[Problem]:
        folder = _folder(setup.project)
        return all_hooks_disabled(folder / "settings.json", folder / "settings.local.json")

    def is_anothers(self, payload: Payload) -> bool:
        return _has_own_hooks(payload)

    def read_events(self, payload: Payload, envelope: Event) -> Iterator[Event]:
        if DEVIN.has_sent(payload):
            return DEVIN.read_events(payload, envelope)
        return super().read_events(payload, envelope)

    def write_reply(self, payload: Payload, reply: Reply) -> Payload:
        if DEVIN.has_sent(payload):
            return DEVIN.write_reply(payload, reply)
        return super().write_reply(payload, reply)

    def prompted(self, payload: Payload, event: Event) -> Iterator[Event]:
        yield from _finished_in_background(text_at(payload, "prompt"), event.origin())
        yield from prompt_events(event, text_at(payload, "prompt"))

    def is_scripted(self, payload: Payload, event: Event) -> bool:
        if entry_point := text_at(payload, "entrypoint"):  # the hook client adds it from its environment
            return is_script(entry_point)
        entry_points = (text_at(record, "entrypoint") for record in latest_records(event, '"entrypoint"'))
        return is_script(next(filter(None, entry_points), ""))

    def is_about_memory(self, payload: Payload) -> bool:
        is_ours = text_at(payload, "tool_input", "server").rpartition(":")[2] in ("familiar", "openmemory")
        return (payload.get("tool_name") in _RESOURCE_TOOLS and is_ours) or super().is_about_memory(payload)

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult:
        if failed:
            return _read_error(text_at(payload, "error"), interrupted=payload.get("is_interrupt") is True)
        return _read_response(payload.get("tool_response"))

    def earns_rules(self, payload: Payload) -> bool:
        return payload.get("permission_mode") != "bypassPermissions"

    def recognises(self, record: Payload) -> bool:
        return "type" in record and bool(
            {"sessionId", "parentUuid", "leafUuid"} & record.keys()
            or objects_at(record, "message", "content")
        )

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        commands, scripted = CallReader(), False
        calls: dict[str, ToolCall] = {}
        for record, placed in placed_records(records, envelope):
            event = replace(placed, agent_id=text_at(record, "agentId") if record.get("isSidechain") else "")
            if entry_point := text_at(record, "entrypoint"):
                scripted = is_script(entry_point)
            yield from marked(said_in(record, event), scripted=scripted)
            yield from marked(self._results_in(record, event, calls), scripted=scripted)
            for call in commands.read(record):
                result = _read_response(call.response) if call.error is None else _read_error(call.error)
                # Older clients mark no denial, which leaves an exit code as the only proof that it ran.
                if not call.was_denied and (call.error is None or result.exit_code is not None):
                    yield self.command_finished(
                        event, ToolCall(call.tool, call.tool_use_id, {"command": call.command}), result
                    )

    def _results_in(self, record: Payload, event: Event, calls: dict[str, ToolCall]) -> Iterator[Event]:
        """Edits, and what the person said to a call. `calls` holds those that still wait for a result."""
        for block in objects_at(record, "message", "content"):
            if record.get("type") == "assistant" and block.get("type") == "tool_use":
                asked = ToolCall(text_at(block, "name"), text_at(block, "id"), block.get("input"))
                calls[asked.id] = asked
            elif record.get("type") == "user" and (call := calls.pop(text_at(block, "tool_use_id"), None)):
                if call.tool in self.editing_tools and not block.get("is_error"):
                    edited = replace(event, id=call.id)
                    yield self.tool_finished(edited, call, as_text(block.get("content")), failed=False)
                yield from said_about(call, block, record, event)


def is_borrowed(payload: Payload) -> bool:
    """Is another assistant running Claude Code's hooks?"""
    return _has_own_hooks(payload) or DEVIN.has_sent(payload)


def _has_own_hooks(payload: Payload) -> bool:
    """These run Claude Code's hooks beside their own, which do the recording."""
    transcript = Path(text_at(payload, "transcript_path")).name
    from_cursor = bool({"cursor_version", "conversation_id", "workspace_roots"} & payload.keys())
    from_copilot = "timestamp" in payload and transcript in ("", "events.jsonl")
    from_codex = transcript.startswith("rollout-")
    return from_cursor or from_copilot or from_codex


def uses_plugin() -> bool:
    plugins = find(peek_json(claude_folder() / "settings.json"), ["enabledPlugins"], dict)
    return any(name.startswith("familiar@") and enabled is True for name, enabled in plugins.items())


def tools_are_allowed(project: Path | None) -> bool:
    return any(map(_allows_tools, _settings(project)))


def _retire_from_settings(document: Document, undo: Undo, names: set[str]) -> None:
    predecessors.retire_hooks(document, undo)
    predecessors.retire_plugin(document, undo)
    predecessors.carry_over_rules(document, undo, names)


def _allows_tools(document: Document) -> bool:
    rules = find(document, ["permissions", "allow"], list)
    return ALLOW_RULE in rules or "mcp__familiar" in rules


def _in_its_shell(link: Link) -> Link:
    """On Windows it runs hooks in Git Bash, and in PowerShell where that is missing."""
    return replace(link, in_powershell=False) if git_bash() else link


def _folder(project: Path | None) -> Path:
    return project / ".claude" if project else claude_folder()


def _state_file() -> Path:
    return named_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json"


def _project_tables(state: Document, project: Path | None) -> list[Keys]:
    """Where `claude mcp add` keeps the servers of this project, or of every project."""
    names = [project.as_posix()] if project else find(state, ["projects"], dict)
    return [["projects", name, "mcpServers"] for name in names]


def _old_server_names(project: Path | None) -> set[str]:
    state = peek_json(_state_file())
    tables = [find(state, keys, dict) for keys in [["mcpServers"], *_project_tables(state, project)]]
    if project:
        tables.append(find(peek_json(project / ".mcp.json"), ["mcpServers"], dict))
    return predecessors.old_server_names(tables)


def _settings(project: Path | None) -> list[Document]:
    own = [_folder(project) / name for name in ("settings.json", "settings.local.json")] if project else []
    return [peek_json(path) for path in [_folder(None) / "settings.json", *own]]


def _read_error(error: str, *, interrupted: bool = False) -> CommandResult:
    """From PostToolUseFailure's `error`, or a transcript's result string."""
    status = re.match(r"(?:Error: )?Exit code (\d{1,5})\b\n?", error)
    output = error[status.end() :] if status else error
    # A call that was cancelled because another one failed has a `<tool_use_error>`, and never ran.
    was_stopped = interrupted or output.startswith(
        ("Command timed out", "[Request interrupted", "<tool_use_error>")
    )
    return CommandResult(
        Ending.UNKNOWN if was_stopped else Ending.FAILED, output, int(status[1]) if status else None
    )


def _read_response(response: Any) -> CommandResult:
    """From PostToolUse's `tool_response`, or a transcript's result object."""
    if not isinstance(response, dict):
        return CommandResult(Ending.UNKNOWN, response if isinstance(response, str) else "")
    output = "\n".join(filter(None, [text_at(response, "stdout"), text_at(response, "stderr")]))
    if response.get("backgroundTaskId"):
        return CommandResult(Ending.BACKGROUND, output, output_path=text_at(response, "backgroundOutputPath"))
    if response.get("interrupted") or response.get("timedOutAfterMs"):
        return CommandResult(Ending.UNKNOWN, output)
    return CommandResult(Ending.FORGIVEN if response.get("exitMeaning") else Ending.CLEAN, output)


def _finished_in_background(prompt: str, origin: Payload) -> Iterator[Event]:
    """A background command's outcome arrives as a prompt that no person typed."""
    for notification in prompt.split(NOTIFICATION)[1:]:
        call = re.search(r"<tool-use-id>([^<]{1,200})</tool-use-id>", notification)
        # The summary begins with the assistant's own words, so the last code is the real one.
        codes = re.findall(r"exit code (\d{1,5})\b", notification.partition("</summary>")[0])
        if call and codes and "<status>killed" not in notification:
            yield events.BackgroundCommandFinished(**origin, call_id=call[1], exit_code=int(codes[-1]))


@dataclass(frozen=True)
class Call:
    """A shell call as the transcript has it, with who allowed or refused it. Not redacted."""

    tool: str
    tool_use_id: str
    command: str
    cwd: str
    occurred_at: datetime | None
    response: Any  # an object on success
    error: str | None
    was_denied: bool
    decided_by: str  # user_temporary, user_permanent, user_reject, config or hook
    through_sdk: bool  # a program, not necessarily a person, answered the prompt


class CallReader:
    """Feed it records in order. It joins each result to the call that asked for it."""

    def __init__(self) -> None:
        self.unanswered: dict[str, tuple[Payload, int]] = {}  # id -> the call, and its record's position

    def read(self, record: Payload, position: int = 0) -> Iterator[Call]:
        if record.get("type") not in (None, "user", "assistant"):
            return  # an `api-request-blob` repeats a result without its decision, and may come first
        for block in objects_at(record, "message", "content"):
            if block.get("type") == "tool_use" and block.get("name") in ("Bash", "PowerShell"):
                if text_at(block, "input", "command").strip():
                    self.unanswered[text_at(block, "id")] = (block, position)
            elif block.get("type") == "tool_result" and text_at(block, "tool_use_id") in self.unanswered:
                yield _call(record, block, self.unanswered.pop(text_at(block, "tool_use_id"))[0])


def _call(record: Payload, block: Payload, use: Payload) -> Call:
    result, content = record.get("toolUseResult"), as_text(block.get("content"))
    source = text_at(record, "permissionDecision", "source")
    failed = block.get("is_error") is True or (isinstance(result, str) and result.startswith("Error"))
    return Call(
        tool=use["name"],
        tool_use_id=text_at(block, "tool_use_id"),
        command=text_at(use, "input", "command").strip(),
        cwd=text_at(record, "cwd"),
        occurred_at=None if (moment := time_at(record, "timestamp")) == UNDATED else moment,
        response=result if isinstance(result, dict) else {"stdout": content},
        error=(result if isinstance(result, str) else content) if failed else None,
        was_denied=bool(record.get("toolDenialKind")) or source == "user_reject",
        decided_by="user_reject" if record.get("toolDenialByPerson") else source,
        through_sdk=text_at(record, "entrypoint").startswith(("sdk", "mcp"))
        or "action" in text_at(record, "entrypoint"),
    )
