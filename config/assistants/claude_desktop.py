"""Claude Desktop: the MCP entry. It has neither hooks nor a rules file."""

from pathlib import Path

from config.assistants.adapter import Assistant
from config.install.edits import RULES, Edit, Setup, server_edit, settings_folder


class ClaudeDesktop(Assistant):
    name, title = "claude-desktop", "Claude Desktop"

    def folder(self) -> Path:
        return settings_folder() / "Claude"

    def edits(self, setup: Setup) -> list[Edit]:
        return [server_edit(self.folder() / "claude_desktop_config.json", setup.link.mcp_entry())]

    def advice(self, setup: Setup) -> list[str]:
        return [
            "Quit Claude Desktop and open it again.",
            "Turn off Claude's built-in memory in its settings, so that memory is not split in two.",
            f"It has no rules file. Paste this into the personal preferences in its settings:\n\n{RULES}",
        ]
