"""Claude Desktop: the MCP entry. It has neither hooks nor a rules file."""

from config.install.edits import RULES, Edit, Setup, server_edit, settings_folder

TITLE = "Claude Desktop"
PER_PROJECT = False


def edits(setup: Setup) -> list[Edit]:
    return [server_edit(settings_folder() / "Claude" / "claude_desktop_config.json", setup.link)]


def advice(setup: Setup) -> list[str]:
    return [
        "Quit Claude Desktop and open it again.",
        "Turn off Claude's built-in memory in its settings, so that memory is not split in two.",
        f"It has no rules file. Paste this into the personal preferences in its settings:\n\n{RULES}",
    ]
