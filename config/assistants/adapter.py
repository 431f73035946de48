"""What the assistants share. Most send payloads of one shape, so each overrides only where it differs."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from config.assistants.calls import ToolCall
from config.assistants.prompts import marked, prompt_event
from config.assistants.records import Payload, as_text, text_at
from config.errors import FamiliarError
from config.hooks import events
from config.hooks.events import CommandResult, Ending, Event, Reply
from config.install.edits import Client, Setup
from config.install.link import Link
from config.settings_files import Document, read_json

PROBE = "FamiliarDoctor"  # the name of `doctor`'s test event
HOOK_SECONDS = 10  # long enough for a conversation's start to wait for the server; see hooks/fallback.py
LONGEST_CONTEXT = 10_000  # Claude Code and Codex pass no more to the model


class Hook(Enum):
    """When a hook runs."""

    START = auto()
    PROMPT = auto()
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    TOOL_FAILED = auto()
    REPLY = auto()
    SUBAGENT_START = auto()
    SUBAGENT_END = auto()
    COMPACTION = auto()  # a START follows it
    COMPACTION_ALONE = auto()  # none does, so it stands for both
    END = auto()
    UNUSED = auto()


# Claude Code's names, which other assistants have taken over.
USUAL_HOOKS = {
    "SessionStart": Hook.START,
    "UserPromptSubmit": Hook.PROMPT,
    "PreToolUse": Hook.BEFORE_TOOL,
    "PostToolUse": Hook.AFTER_TOOL,
    "Stop": Hook.REPLY,
    "PreCompact": Hook.COMPACTION,
    "SessionEnd": Hook.END,
}


class Problem(NamedTuple):
    """Something in an assistant's own settings that keeps Familiar from working, for `doctor`."""

    detail: str
    cure: str
    is_fault: bool = False


class Assistant(Client):
    program = ""  # its command, if it has one
    hooks: dict[str, Hook] = {}  # by its own names for them
    reaches_model: tuple[Hook, ...] = (Hook.START, Hook.PROMPT, Hook.AFTER_TOOL, Hook.TOOL_FAILED)
    shell_tool = "Bash"
    powershell_tool = ""  # without one, the shell tool itself runs PowerShell on Windows
    folder_argument = ""  # the shell tool's, if `cwd` does not follow it
    reading_tools: tuple[str, ...] = ()
    editing_tools: tuple[str, ...] = ()
    transcript_pattern = ""  # below `transcript_folder`

    # Installing and checking

    def folder(self) -> Path:
        """Where it keeps its user-wide settings."""
        raise NotImplementedError

    def is_present(self) -> bool:
        return self.folder().is_dir() or bool(self.program and shutil.which(self.program))

    def hook_command(self, link: Link) -> str:
        return link.hook_command(self.name)

    def problems(self, setup: Setup) -> Iterator[Problem]:
        yield from ()

    # Hooks

    def hook_of(self, payload: Payload) -> Hook | None:
        return self.hooks.get(payload["hook_event_name"])

    def is_anothers(self, payload: Payload) -> bool:
        """Did another assistant run this one's hook?"""
        return False

    def read_events(self, payload: Payload, envelope: Event) -> Iterator[Event]:
        """`envelope` holds what the payload cannot: the id, the time and the sender's grant."""
        event = self.place(payload, envelope)
        origin = event.origin()
        match hook := self.hook_of(payload):
            case Hook.START:
                yield events.ConversationStarted(**origin, fresh_context=payload.get("source") != "resume")
            case Hook.PROMPT | Hook.REPLY if event.agent_id:
                pass  # a subagent talks with the assistant, and its prompt may hold what Familiar added
            case Hook.PROMPT:
                yield from marked(self.prompted(payload, event), scripted=self.is_scripted(payload, event))
            case Hook.BEFORE_TOOL:
                yield from self.starting(self.call(payload), event)
            case Hook.AFTER_TOOL | Hook.TOOL_FAILED if not self.is_about_memory(payload):
                yield from self._finished(payload, event, failed=hook is Hook.TOOL_FAILED)
            case Hook.REPLY:
                text = self.reply_text(payload, event)
                yield events.ReplyFinished(**origin, text=text, scripted=self.is_scripted(payload, event))
            case Hook.SUBAGENT_START:
                yield events.SubagentStarted(**origin)
            case Hook.SUBAGENT_END:
                yield events.SubagentFinished(**origin)
            case Hook.COMPACTION:
                yield events.Compacting(**origin)
            case Hook.COMPACTION_ALONE:
                yield from (events.Compacting(**origin), events.ConversationStarted(**origin))
            case Hook.END:
                yield events.ConversationEnded(**origin)
            case None if payload["hook_event_name"] == PROBE:
                yield events.Probed(**origin)
            case None:
                yield events.Skipped(**origin, what=text_at(payload, "hook_event_name"))

    def write_reply(self, payload: Payload, reply: Reply) -> Payload:
        output: Payload = {"systemMessage": reply.message} if reply.message else {}
        specific = {"additionalContext": reply.context[:LONGEST_CONTEXT]} if reply.context else {}
        if reply.deny:
            specific |= {"permissionDecision": "deny", "permissionDecisionReason": reply.deny}
        if specific:
            output["hookSpecificOutput"] = {"hookEventName": payload["hook_event_name"], **specific}
        return output

    def place(self, payload: Payload, envelope: Event) -> Event:
        fields = {key: text_at(payload, key) for key in ("session_id", "agent_id", "cwd", "transcript_path")}
        return replace(envelope, assistant=self.name, **fields)  # type: ignore[arg-type]

    def prompted(self, payload: Payload, event: Event) -> Iterator[Event]:
        yield prompt_event(event, text_at(payload, "prompt"))

    def is_scripted(self, payload: Payload, event: Event) -> bool:
        """Is the conversation known to be a script's run, in which no person types?"""
        return False

    def reply_text(self, payload: Payload, event: Event) -> str:
        return text_at(payload, "last_assistant_message")

    def call(self, payload: Payload) -> ToolCall:
        return ToolCall(
            text_at(payload, "tool_name"), text_at(payload, "tool_use_id"), payload.get("tool_input")
        )

    def is_about_memory(self, payload: Payload) -> bool:
        return bool(self.call(payload).own_tool())

    def tool_output(self, payload: Payload, *, failed: bool) -> tuple[Any, bool]:
        """What any tool but the shell gave, and whether it failed."""
        return payload.get("error" if failed else "tool_response"), failed

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult | None:
        """None if the payload, or the transcript that it points to, is not as we know it."""
        raise NotImplementedError

    def earns_rules(self, payload: Payload) -> bool:
        """Only where a person's approval can be proved, and a rule can be as narrow as the command."""
        return False

    def starting(self, call: ToolCall, event: Event) -> Iterator[Event]:
        if command := self.command_in(call):
            origin, in_powershell = self._where_it_runs(call, event), self._is_powershell(call, event)
            yield events.CommandStarting(**origin, command=command, in_powershell=in_powershell)
        elif tool := call.own_tool():
            yield events.MemoryToolStarting(
                **event.origin(), tool=tool, call_id=call.id, arguments=call.arguments
            )
        elif call.tool in (*self.reading_tools, *self.editing_tools) and call.files():
            paths, to_edit = call.paths_from(event.cwd), call.tool in self.editing_tools
            yield events.FilesOpening(**event.origin(), paths=paths, to_edit=to_edit)

    def _finished(self, payload: Payload, event: Event, *, failed: bool) -> Iterator[Event]:
        call = self.call(payload)
        output, has_failed = self.tool_output(payload, failed=failed)
        if not self.command_in(call):
            yield self.tool_finished(event, call, as_text(output), failed=has_failed)
            return
        result = self.command_result(payload, event, failed=failed)
        if result is None:
            yield events.Skipped(**event.origin(), what=f"{payload['hook_event_name']}: exit code")
        finished = self.command_finished(
            event, call, result or CommandResult(Ending.UNKNOWN, as_text(output))
        )
        yield replace(finished, earns_rules=self.earns_rules(payload) and not finished.in_powershell)

    # Hooks and transcripts

    def command_in(self, call: ToolCall) -> str:
        return text_at(call.arguments, "command").strip() if self.is_shell(call.tool) else ""

    def is_shell(self, tool: str) -> bool:
        return bool(tool) and tool in (self.shell_tool, self.powershell_tool)

    def _is_powershell(self, call: ToolCall, event: Event) -> bool:
        """The folder tells the assistant's system, which need not be the server's."""
        if self.powershell_tool:
            return call.tool == self.powershell_tool
        return bool(PureWindowsPath(event.cwd).drive)

    def command_finished(self, event: Event, call: ToolCall, result: CommandResult) -> events.CommandFinished:
        origin, command = self._where_it_runs(call, event), self.command_in(call)
        return events.CommandFinished(
            **origin,
            tool=call.tool,
            call_id=call.id,
            command=command,
            result=result,
            in_powershell=self._is_powershell(call, event),
        )

    def tool_finished(
        self, event: Event, call: ToolCall, output: str, *, failed: bool
    ) -> events.ToolFinished:
        paths = () if failed else call.paths_from(event.cwd)
        return events.ToolFinished(
            **event.origin(),
            tool=call.tool,
            call_id=call.id,
            arguments=as_text(call.arguments),
            output=output,
            failed=failed,
            read_files=paths if call.tool in self.reading_tools else (),
            changed_files=paths if call.tool in self.editing_tools else (),
        )

    def _where_it_runs(self, call: ToolCall, event: Event) -> Payload:
        folder = text_at(call.arguments, self.folder_argument)
        return event.origin() | ({"cwd": os.path.normpath(os.path.join(event.cwd, folder))} if folder else {})

    # Transcripts

    def transcript_folder(self) -> Path:
        return self.folder()

    def transcripts(self) -> list[Path]:
        return list(self.transcript_folder().glob(self.transcript_pattern)) if self.transcript_pattern else []

    def recognises(self, record: Payload) -> bool:
        """Is this one of the first records of one of its transcripts?"""
        return False

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        """What was said, run and edited, each with an id that the next reading gives it again."""
        yield from ()


def exited(code: object, output: str) -> CommandResult:
    """Anything but a number says that the command was stopped."""
    if type(code) is not int or abs(code) > 99_999:
        return CommandResult(Ending.UNKNOWN, output)
    return CommandResult(Ending.FAILED, output, code) if code else CommandResult(Ending.CLEAN, output)


def peek_json(path: Path, *, comments: bool = False) -> Document:
    """For looking only: a file that cannot be read is reported when it comes to editing it."""
    with suppress(FamiliarError):
        return read_json(path, comments=comments)
    return {}


def switched_off(path: Path, key: str) -> Problem:
    detail = _("%(key)s in %(file)s turns off Familiar's hooks.") % {"key": key, "file": path}
    return Problem(detail, _("Remove that setting."), is_fault=True)


def all_hooks_disabled(*paths: Path) -> Iterator[Problem]:
    for path in paths:
        if peek_json(path, comments=True).get("disableAllHooks") is True:
            yield switched_off(path, "disableAllHooks")


def _(message: str) -> str:
    """Django's gettext, which only `doctor` and the admin come to need."""
    from django.utils.translation import gettext

    return gettext(message)
