"""Windsurf: hooks, the MCP entry and a rules file."""

from functools import partial
from pathlib import Path

from config.hooks.editors import SCRIPT, WINDSURF_EVENTS
from config.install import edits as merging
from config.install.edits import Edit, Setup, json_edit, rules_edit, server_edit

TITLE = "Windsurf"
PER_PROJECT = True
HEADER = "---\ntrigger: always_on\n---\n"


def edits(setup: Setup) -> list[Edit]:
    user_wide = Path.home() / ".codeium" / "windsurf"
    folder = setup.project / ".windsurf" if setup.project else user_wide
    hook = {"command": setup.link.hook_command(SCRIPT), "show_output": False}
    add_hooks = partial(merging.add_hooks, groups=dict.fromkeys(WINDSURF_EVENTS, hook))
    return [
        server_edit(user_wide / "mcp_config.json", setup.link),
        json_edit(folder / "hooks.json", add_hooks, merging.remove_hooks),
        rules_edit(folder / "rules" / "familiar.md", HEADER)
        if setup.project
        else rules_edit(folder / "memories" / "global_rules.md"),
    ]


def advice(setup: Setup) -> list[str]:
    lines = [
        "Restart Windsurf.",
        "Turn off Windsurf's built-in memory (Auto-Generate Memories), so that memory is not split in two.",
    ]
    if setup.project:
        lines.append("Windsurf has one list of MCP servers, so Familiar's tools appear in every project.")
    return lines
