"""What a client's installation is made of: one edit for each file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from config.errors import FamiliarError
from config.install import merging
from config.install.link import Link
from config.install.rules import add_rules, remove_rules
from config.install.undo import Undo
from config.store.json_files import Document, changed_json, parse_json

TextChange = Callable[[str | None, Undo], str | None]
JsonChange = Callable[[Document, Undo], None]


@dataclass(frozen=True)
class Setup:
    link: Link
    project: Path | None = None  # None is user-wide
    allow_tools: bool = False


@dataclass(frozen=True)
class Edit:
    path: Path
    add: TextChange
    remove: TextChange
    mode: int = 0o644  # of a new file
    part: str = ""  # tells apart two installations that edit different parts of one file

    @property
    def key(self) -> str:
        return f"{self.path}#{self.part}"


def json_edit(
    path: Path, add: JsonChange, remove: JsonChange | None = None, *, mode: int = 0o644, part: str = ""
) -> Edit:
    """`remove` takes out what is ours. What `add` displaced is put back without it."""

    def take_back(document: Document, undo: Undo) -> None:
        if remove:
            remove(document, undo)
        undo.restore(document)

    def run(change: JsonChange, text: str | None, undo: Undo) -> str | None:
        parse_json(text or "", path)  # its error names the file already
        try:
            return changed_json(text, lambda document: change(document, undo), path)
        except FamiliarError as error:
            raise FamiliarError(f"In {path}, {error} Familiar leaves the file alone until it is.") from error

    def remove_text(text: str | None, undo: Undo) -> str | None:
        after = text and run(take_back, text, undo)
        bare = after != text and parse_json(after or "", path) in ({}, {"version": 1})
        return None if bare and undo.new_file else after

    return Edit(path, partial(run, add), remove_text, mode, part)


def server_edit(path: Path, link: Link) -> Edit:
    return json_edit(path, partial(merging.add_server, entry=link.mcp_entry()), merging.remove_server)


def rules_edit(path: Path, header: str = "") -> Edit:
    def remove(text: str | None, undo: Undo) -> str | None:
        after = text and remove_rules(text, header)
        return None if text and not after and undo.new_file else after

    return Edit(path, lambda text, undo: add_rules(text, header), remove)
