"""Cursor, from its documentation: it has not been tried."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from config.assistants.adapter import Assistant, Hook, exited
from config.assistants.records import Payload, id_from_content, text_at
from config.hooks.events import CommandResult, Ending, Event, Reply
from config.install.edits import Edit, Setup, hooks_edit, rules_edit, server_edit
from config.install.link import Link
from config.install.shells import answering_line

HEADER = "---\ndescription: When to use Familiar's memory\nalwaysApply: true\n---\n"


class Cursor(Assistant):
    name, title, program = "cursor", "Cursor", "cursor"
    per_project = True
    hooks = {
        "sessionStart": Hook.START,
        "beforeSubmitPrompt": Hook.PROMPT,
        "preToolUse": Hook.BEFORE_TOOL,
        "postToolUse": Hook.AFTER_TOOL,
        "postToolUseFailure": Hook.TOOL_FAILED,
        "afterAgentResponse": Hook.REPLY,
        "preCompact": Hook.COMPACTION_ALONE,
        "sessionEnd": Hook.END,
    }
    reaches_model = (Hook.START, Hook.AFTER_TOOL)
    shell_tool, folder_argument = "Shell", "working_directory"
    reading_tools = ("Read",)
    editing_tools = ("Write", "Edit", "StrReplace", "Delete")

    def folder(self) -> Path:
        return Path.home() / ".cursor"

    def edits(self, setup: Setup) -> list[Edit]:
        folder = setup.project / ".cursor" if setup.project else self.folder()
        hook = {"command": self.hook_command(setup.link)}
        return [
            server_edit(folder / "mcp.json", setup.link.mcp_entry()),
            hooks_edit(folder / "hooks.json", dict.fromkeys(self.hooks, hook), versioned=True),
            rules_edit(folder / "rules" / "familiar.mdc", HEADER),
        ]

    def advice(self, setup: Setup) -> list[str]:
        lines = [
            "Restart Cursor, and check that `familiar` is switched on among its MCP servers.",
            "Turn off Cursor's built-in memory (Memories), so that memory is not split in two.",
        ]
        if not setup.project:
            lines.append(
                "If Cursor does not list the rule, paste ~/.cursor/rules/familiar.mdc into User Rules."
            )
        return lines

    def hook_command(self, link: Link) -> str:
        """Cursor may take silence for invalid JSON, and block the tool."""
        return answering_line(link.hook_argv(self.name), "{}", in_powershell=link.in_powershell)

    def write_reply(self, payload: Payload, reply: Reply) -> Payload:
        if self.hook_of(payload) is Hook.PROMPT:
            return {"continue": True}
        output = {"additional_context": reply.context, "user_message": reply.message}
        if reply.deny:
            output |= {"permission": "deny", "agent_message": reply.deny}
        return {key: value for key, value in output.items() if value}

    def place(self, payload: Payload, envelope: Event) -> Event:
        event, roots = super().place(payload, envelope), payload.get("workspace_roots")
        workspace = text_at(roots[0]) if isinstance(roots, list) and roots else envelope.launch_folder
        return replace(
            event,
            id=id_from_content(payload) if payload.get("generation_id") else event.id,
            session_id=text_at(payload, "conversation_id") or event.session_id,
            cwd=event.cwd or workspace,
            launch_folder=workspace,
        )

    def reply_text(self, payload: Payload, event: Event) -> str:
        return text_at(payload, "text")

    def tool_output(self, payload: Payload, *, failed: bool) -> tuple[Any, bool]:
        return payload.get("error_message" if failed else "tool_output"), failed

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult:
        if failed:
            stopped = payload.get("is_interrupt") or payload.get("failure_type") in (
                "permission_denied",
                "timeout",
            )
            return CommandResult(
                Ending.UNKNOWN if stopped else Ending.FAILED, text_at(payload, "error_message")
            )
        output = text_at(payload, "tool_output")
        try:
            result = json.loads(output)
            return exited(
                result["exitCode"], "".join(text_at(result, key) for key in ("output", "stdout", "stderr"))
            )
        except (ValueError, LookupError, TypeError, RecursionError):
            return CommandResult(Ending.CLEAN, output)
