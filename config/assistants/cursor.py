"""Cursor: hooks, the MCP entry and a rules file."""

from pathlib import Path

from config.hooks.editors import CURSOR_EVENTS, SCRIPT
from config.install import edits as merging
from config.install.edits import Edit, Setup, json_edit, rules_edit, server_edit
from config.install.undo import Undo
from config.settings_files import Document

TITLE = "Cursor"
PER_PROJECT = True
HEADER = "---\ndescription: When to use Familiar's memory\nalwaysApply: true\n---\n"


def edits(setup: Setup) -> list[Edit]:
    folder = (setup.project or Path.home()) / ".cursor"
    hook = {"command": setup.link.hook_command(SCRIPT)}

    def add_hooks(document: Document, undo: Undo) -> None:
        document.setdefault("version", 1)
        merging.add_hooks(document, undo, dict.fromkeys(CURSOR_EVENTS, hook))

    return [
        server_edit(folder / "mcp.json", setup.link),
        json_edit(folder / "hooks.json", add_hooks, merging.remove_hooks),
        rules_edit(folder / "rules" / "familiar.mdc", HEADER),
    ]


def advice(setup: Setup) -> list[str]:
    lines = [
        "Restart Cursor, and check that `familiar` is switched on among its MCP servers.",
        "Turn off Cursor's built-in memory (Memories) in its settings, so that memory is not split in two.",
    ]
    if not setup.project:
        lines.append("If Cursor does not list the rule, paste ~/.cursor/rules/familiar.mdc into User Rules.")
    return lines
