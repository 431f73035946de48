"""Windsurf, now named Devin Desktop, from its documentation. Its hooks record, and show the model nothing."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from config.assistants.adapter import Assistant, Hook
from config.assistants.prompts import prompt_event
from config.assistants.records import Payload, id_from_content, text_at
from config.hooks.events import Event
from config.install.edits import Edit, Setup, hooks_edit, rules_edit, server_edit
from config.install.link import Link

HEADER = "---\ntrigger: always_on\n---\n"


class Windsurf(Assistant):
    name, title, program = "windsurf", "Windsurf", "windsurf"
    per_project = True
    hooks = {"pre_user_prompt": Hook.PROMPT, "post_cascade_response": Hook.REPLY}
    reaches_model = ()

    def folder(self) -> Path:
        return Path.home() / ".codeium" / "windsurf"

    def edits(self, setup: Setup) -> list[Edit]:
        folder = setup.project / ".windsurf" if setup.project else self.folder()
        hook = {"command": self.hook_command(setup.link), "show_output": False}
        server_folders = [self.folder(), *filter(Path.is_dir, [Path.home() / ".config" / "devin"])]
        return [
            *(server_edit(place / "mcp_config.json", setup.link.mcp_entry()) for place in server_folders),
            hooks_edit(folder / "hooks.json", dict.fromkeys(self.hooks, hook)),
            rules_edit(folder / "rules" / "familiar.md", HEADER)
            if setup.project
            else rules_edit(folder / "memories" / "global_rules.md"),
        ]

    def advice(self, setup: Setup) -> list[str]:
        lines = [
            "Restart Windsurf.",
            "Turn off Windsurf's built-in memory (Auto-Generate Memories), or memory is split in two.",
        ]
        if setup.project:
            lines.append("Windsurf has one list of MCP servers, so Familiar's tools appear in every project.")
        return lines

    def hook_command(self, link: Link) -> str:
        return link.hook_command(script="editors")

    def place(self, payload: Payload, envelope: Event) -> Event:
        return replace(
            envelope,
            id=id_from_content(payload) if payload.get("timestamp") else envelope.id,
            assistant=self.name,
            session_id=text_at(payload, "trajectory_id"),
            cwd=envelope.launch_folder,
        )

    def prompted(self, payload: Payload, event: Event) -> Iterator[Event]:
        yield prompt_event(event, text_at(payload, "tool_info", "user_prompt"))

    def reply_text(self, payload: Payload, event: Event) -> str:
        return text_at(payload, "tool_info", "response")
