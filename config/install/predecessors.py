"""Recognises, and takes out, what OpenMemory and ai-memory-plugin put in a client's settings."""

import re
from collections.abc import Iterable

from config.install.link import command_of
from config.install.undo import Keys, Undo, find
from config.settings_files import Document

USUAL_SERVER_NAME = "openmemory"

_PACKAGE = r"@openmem/mcp(?![\w-])"
# With --content, `log-event` records something of the person's own, and not the event again.
_HOOK = re.compile(
    rf"(?:{_PACKAGE}|\bopenmemory\b|\bfamiliar\b)\S*\s+log-event\b(?!.*--content[ =])"
    r"|ai[-_]memory\b.*\b(?:session_start|pre_tool_use|post_tool_use)\.py"
)
_PLUGIN = re.compile(r"ai-memory(?:-plugin)?(?:@.*)?")


def is_old_hook(hook: object) -> bool:
    return _HOOK.search(command_of(hook)) is not None


def is_old_server(entry: object) -> bool:
    """By what it runs: Mem0 has an unrelated server that is also named openmemory."""
    program = re.split(r"[/\\]", command_of(entry))[-1]
    arguments = entry.get("args", entry.get("command")) if isinstance(entry, dict) else None
    return program == "openmemory" or re.search(_PACKAGE, f"{command_of(entry)} {arguments}") is not None


def old_server_names(tables: Iterable[Document]) -> set[str]:
    """The names by which permission rules know OpenMemory, given every `mcpServers` table in force."""
    servers = [pair for table in tables for pair in table.items()]
    foreign = {name for name, entry in servers if not is_old_server(entry)}
    return ({name for name, _ in servers} | {USUAL_SERVER_NAME}) - foreign - {"familiar"}


def retire_hooks(document: Document, undo: Undo) -> None:
    for event in find(document, ["hooks"], dict):
        keys = ["hooks", event]
        for position, group in reversed(list(enumerate(find(document, keys, list)))):
            hooks = find(group, ["hooks"], list)
            kept = [hook for hook in hooks if not is_old_hook(hook)]
            if is_old_hook(group) or kept != hooks:
                undo.swap_item(document, keys, position, {**group, "hooks": kept} if kept else None)


def retire_servers(document: Document, undo: Undo, keys: Keys) -> None:
    for name, entry in list(find(document, keys, dict).items()):
        if name != "familiar" and is_old_server(entry):
            undo.swap_value(document, keys, name, None)


def retire_plugin(document: Document, undo: Undo) -> None:
    for name, enabled in list(find(document, ["enabledPlugins"], dict).items()):
        if enabled is True and _PLUGIN.fullmatch(name):
            undo.swap_value(document, ["enabledPlugins"], name, False)


def carry_over_rules(document: Document, undo: Undo, names: set[str]) -> None:
    """What the person allowed or denied OpenMemory's tools now holds for ours, and no more."""
    for kind in ("allow", "ask", "deny"):
        keys = ["permissions", kind]
        rules = find(document, keys, list)
        for position, rule in reversed(list(enumerate(rules))):
            found = re.fullmatch(r"mcp__(.+?)(__.+)?", rule) if isinstance(rule, str) else None
            if found and found[1] in names:
                ours = f"mcp__familiar{found[2] or ''}"
                undo.swap_item(document, keys, position, None if ours in rules else ours)
