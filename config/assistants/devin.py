"""Devin CLI, from its documentation and from payloads that its users published: it has not been tried.

It runs Claude Code's hooks by itself, so there is nothing to install, and its payloads come in as that one's.
"""

import re
from dataclasses import replace
from typing import Any

from config.assistants.adapter import USUAL_HOOKS, Assistant, Hook, exited
from config.assistants.records import Payload, text_at
from config.hooks.events import CommandResult, Ending, Event, Reply
from config.nested import value_at

_SESSION_ID = re.compile(r"[a-z]+-[a-z]+")
_HEADING = re.compile(r"\AOutput from command in shell \w+:\n")


class Devin(Assistant):
    name, title = "devin", "Devin"
    hooks = USUAL_HOOKS | {"PermissionRequest": Hook.UNUSED}
    shell_tool, folder_argument = "exec", "workdir"
    reading_tools = ("read", "notebook_read")
    editing_tools = ("write", "edit", "notebook_edit", "apply_patch")

    def has_sent(self, payload: Payload) -> bool:
        """It names neither a transcript nor a folder, and a conversation's id is a pair of words."""
        if text_at(payload, "tool_name") in (self.shell_tool, *self.reading_tools, *self.editing_tools):
            return True
        is_placed = payload.keys() & {"transcript_path", "cwd"}
        return not is_placed and _SESSION_ID.fullmatch(text_at(payload, "session_id")) is not None

    def place(self, payload: Payload, envelope: Event) -> Event:
        event = super().place(payload, envelope)
        return replace(event, cwd=event.cwd or envelope.launch_folder)

    def write_reply(self, payload: Payload, reply: Reply) -> Payload:
        denial = {"decision": "block", "reason": reply.deny} if reply.deny else {}
        return super().write_reply(payload, replace(reply, deny="")) | denial

    def tool_output(self, payload: Payload, *, failed: bool) -> tuple[Any, bool]:
        response = payload.get("tool_response")
        output = "\n".join(filter(None, [text_at(response, "output"), text_at(response, "error")]))
        return output, value_at(response, "success") is False

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult:
        """`success` says only that the tool worked. The exit code, if there is one yet, is the last line."""
        report = _HEADING.sub("", self.tool_output(payload, failed=failed)[0])
        output, found, code = f"\n{report.rstrip()}".rpartition("\nExit code: ")
        if found and re.fullmatch(r"[0-9]{1,5}", code):
            return exited(int(code), output.strip("\n"))
        return CommandResult(Ending.UNKNOWN, report)


DEVIN = Devin()
