"""Puts our hooks and MCP entry into a client's settings, and takes them out."""

from typing import Any

from config.install.link import is_our_hook
from config.install.predecessors import retire_hooks, retire_servers
from config.install.undo import Undo, find
from config.store.json_files import Document

SERVER = "familiar"


def add_hooks(document: Document, undo: Undo, groups: dict[str, Document]) -> None:
    """One group for each event. Claude Code nests hooks in groups; in the editors a group is one hook."""
    for event in groups:
        undo.open(document, ["hooks", event], list)
    retire_hooks(document, undo)
    for event, group in groups.items():
        present = find(document, ["hooks", event], list)
        ours = [position for position, other in enumerate(present) if _without_ours(other) != [other]]
        if [present[position] for position in ours] != [group]:
            _drop_ours(present)
            present.insert(ours[0] if ours else len(present), group)


def remove_hooks(document: Document, undo: Undo) -> None:
    for event in list(find(document, ["hooks"], dict)):
        if _drop_ours(find(document, ["hooks", event], list)):
            undo.prune(document, ["hooks", event])


def hooks_in(document: Document) -> list[Any]:
    events = find(document, ["hooks"], dict)
    groups = [group for event in events for group in find(events, [event], list)]
    return [hook for group in groups for hook in find(group, ["hooks"], list) or [group]]


def add_server(document: Document, undo: Undo, entry: Document) -> None:
    """Keys that the person added to our entry, such as `env`, stay."""
    servers = undo.open(document, ["mcpServers"], dict)
    retire_servers(document, undo, ["mcpServers"])
    present = find(servers, [SERVER], dict)
    servers[SERVER] = {**present, **entry} if "command" in present else entry


def remove_server(document: Document, undo: Undo) -> None:
    if find(document, ["mcpServers"], dict).pop(SERVER, None) is not None:
        undo.prune(document, ["mcpServers"])


def _drop_ours(groups: list[Any]) -> bool:
    kept = [rest for group in groups for rest in _without_ours(group)]
    changed, groups[:] = kept != groups, kept
    return changed


def _without_ours(group: Any) -> list[Any]:
    hooks = find(group, ["hooks"], list)
    kept = [hook for hook in hooks if not is_our_hook(hook)]
    if is_our_hook(group) or (hooks and not kept):
        return []
    return [group if kept == hooks else {**group, "hooks": kept}]
