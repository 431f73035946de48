"""Edits Codex's config.toml with tomlkit, so that every comment stays and `uninstall` restores each byte."""

import re
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from config.errors import FamiliarError
from config.install.edits import SERVER, Edit, server_programs
from config.install.undo import Undo, find
from config.settings_files import Document

OUR_TABLE = ["mcp_servers", SERVER]
# Codex's default of one second would leave our tools out of the first turn.
GRACE_KEY = "mcp_optional_startup_grace_ms"
GRACE_LINE = f"{GRACE_KEY} = 10000 # for Familiar's tools"
EMPTIED = "emptied by Familiar"


def parse_toml(text: str | None, path: Path) -> Any:
    try:
        return tomlkit.parse(text or "")
    except (TOMLKitError, RecursionError) as error:
        raise FamiliarError(
            f"{path} is not valid TOML: {error}. Familiar leaves it alone until it is."
        ) from error


def toml_server_edit(path: Path, entry: Document, *, without: Document) -> Edit:
    """`without` holds settings to take out of our table, where they have those values."""

    def add(text: str | None, undo: Undo) -> str | None:
        return _drop_settings(_add_server(text or "", path, entry), path, without)

    def remove(text: str | None, undo: Undo) -> str | None:
        after = text and _remove_server(text, path)
        return None if text and not after and undo.new_file else after

    def programs(text: str) -> list[str]:
        return server_programs(find(parse_toml(text, path).unwrap(), OUR_TABLE, dict))

    return Edit(path, add, remove, programs, mode=0o600)


def _add_server(text: str, path: Path, entry: Document) -> str:
    settings, newline = parse_toml(text, path), "\r\n" if "\r\n" in text else "\n"
    present = find(settings, OUR_TABLE, dict)
    if "url" in present:  # Codex takes no entry that has a command too
        raise FamiliarError(f"{path} has a server named {SERVER} over HTTP. Remove it, or rename it.")
    changes = {key: value for key, value in entry.items() if present.get(key) != value}
    if not changes:
        return text
    if present:
        present.update(changes)
        text = settings.as_string()
    else:  # at the very end, where tomlkit need not add blank lines to the person's own tables
        table = tomlkit.dumps({"mcp_servers": {SERVER: entry}}).replace("\n", newline)
        text = text + newline + table if text else table
    try:
        tomlkit.parse(text)
    except TOMLKitError as error:
        cure = "write each MCP server as a [mcp_servers.NAME] table. Then run this again."
        raise FamiliarError(f"In {path}, {cure}") from error
    return text if GRACE_KEY in settings else GRACE_LINE + newline + text


def _drop_settings(text: str, path: Path, unwanted: Document) -> str:
    settings = parse_toml(text, path)
    ours = find(settings, OUR_TABLE, dict)
    keys = [key for key, value in unwanted.items() if ours.get(key) == value]
    for key in keys:
        del ours[key]
    return str(settings.as_string()) if keys else text


def _remove_server(text: str, path: Path) -> str:
    settings = parse_toml(text, path)
    ours = find(settings, OUR_TABLE, dict)
    if "url" in ours:
        return text
    _empty(ours)
    header = rf"[^\n]*# {EMPTIED}\r?\n?"
    # Adding put a line end before the table, which stays only if what follows needs it.
    text = re.sub(
        rf"\r?\n(?:{header})+\Z|(?<=\n)\r?\n{header}|^{header}", "", settings.as_string(), flags=re.M
    )
    return re.sub(rf"^{re.escape(GRACE_LINE)}\r?\n?", "", text, flags=re.M)


def _empty(table: dict[str, Any]) -> None:
    """Deleting a table would take along the comments below it, which are about the next one."""
    for key, value in list(table.items()):
        if isinstance(value, Table):
            _empty(value)
        else:
            del table[key]
    if isinstance(table, Table):
        table.comment(EMPTIED)
