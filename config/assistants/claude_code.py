"""Claude Code: hooks, the MCP entry, a rules file and, if wanted, the allow rule for our tools."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from config.errors import FamiliarError
from config.install import edits as merging
from config.install import predecessors
from config.install.edits import Edit, Setup, claude_folder, json_edit, rules_edit
from config.install.link import Link
from config.install.undo import Keys, Undo, find
from config.settings_files import Document, read_json

TITLE = "Claude Code"
PER_PROJECT = True
ALLOW_RULE = "mcp__familiar__*"
EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PermissionDenied",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
)
HOOK_TIMEOUT = 10  # seconds; it matters only if the disk hangs before the client can time itself
WAITER_TIMEOUT = 7 * 24 * 3600


def edits(setup: Setup) -> list[Edit]:
    project, folder = setup.project, _folder(setup.project)
    retire = partial(_retire_from_settings, names=_old_server_names(project))
    entry = setup.link.mcp_entry() | {"alwaysLoad": True}

    def add_personal(document: Document, undo: Undo) -> None:
        retire(document, undo)
        if setup.allow_tools and not _allows_tools(document):
            rules = undo.open(document, ["permissions", "allow"], list)
            undo.swap_item(document, ["permissions", "allow"], len(rules), ALLOW_RULE)

    def add_settings(document: Document, undo: Undo) -> None:
        merging.add_hooks(document, undo, _groups(setup.link))
        (retire if project else add_personal)(document, undo)

    def remove_settings(document: Document, undo: Undo) -> None:
        merging.remove_hooks(document, undo)
        if undo == Undo() and ALLOW_RULE in (rules := find(document, ["permissions", "allow"], list)):
            rules.remove(ALLOW_RULE)  # with the record lost, the rule is taken to be ours
            undo.prune(document, ["permissions", "allow"])

    def add_state(document: Document, undo: Undo) -> None:
        for keys in _project_tables(document, project):
            predecessors.retire_servers(document, undo, keys)
        if not project:
            merging.add_server(document, undo, entry)

    common = [
        json_edit(folder / "settings.json", add_settings, remove_settings),
        rules_edit(folder / "rules" / "familiar.md"),
    ]
    if not project:
        return [*common, json_edit(_state_file(), add_state, merging.remove_server, mode=0o600)]
    return [
        *common,
        json_edit(project / ".mcp.json", partial(merging.add_server, entry=entry), merging.remove_server),
        json_edit(folder / "settings.local.json", add_personal),
        json_edit(_state_file(), add_state, part=str(project)),
    ]


def advice(setup: Setup) -> list[str]:
    lines = ["Start a new Claude Code conversation to use it."]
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


def tools_are_allowed(project: Path | None) -> bool:
    return any(map(_allows_tools, _settings(project)))


def _groups(link: Link) -> dict[str, Document]:
    """The same text user-wide and in a project, since Claude Code runs identical commands once."""
    hook = {"type": "command", "command": link.hook_command(), "timeout": HOOK_TIMEOUT}
    waiter = {"type": "command", "command": link.waiter_command(), "timeout": WAITER_TIMEOUT}
    hooks = {event: [hook] for event in EVENTS}
    if not link.remote:
        hooks["Stop"].append(waiter | {"asyncRewake": True})
    return {event: {"matcher": "", "hooks": hooks[event]} for event in EVENTS}


def _retire_from_settings(document: Document, undo: Undo, names: set[str]) -> None:
    predecessors.retire_hooks(document, undo)
    predecessors.retire_plugin(document, undo)
    predecessors.carry_over_rules(document, undo, names)


def _allows_tools(document: Document) -> bool:
    rules = find(document, ["permissions", "allow"], list)
    return ALLOW_RULE in rules or "mcp__familiar" in rules


def _folder(project: Path | None) -> Path:
    return project / ".claude" if project else claude_folder()


def _state_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()).absolute() / ".claude.json"


def _project_tables(state: Document, project: Path | None) -> list[Keys]:
    """Where `claude mcp add` keeps the servers of this project, or of every project."""
    names = [str(project)] if project else find(state, ["projects"], dict)
    return [["projects", name, "mcpServers"] for name in names]


def _old_server_names(project: Path | None) -> set[str]:
    state = _read(_state_file())
    tables = [find(state, keys, dict) for keys in [["mcpServers"], *_project_tables(state, project)]]
    if project:
        tables.append(find(_read(project / ".mcp.json"), ["mcpServers"], dict))
    return predecessors.old_server_names(tables)


def _settings(project: Path | None) -> list[Document]:
    own = [_folder(project) / name for name in ("settings.json", "settings.local.json")] if project else []
    return [_read(path) for path in [_folder(None) / "settings.json", *own]]


def _read(path: Path) -> Document:
    """For looking only: a file that cannot be read is reported when it comes to editing it."""
    with suppress(FamiliarError):
        return read_json(path)
    return {}
