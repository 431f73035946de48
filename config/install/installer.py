"""Installing and uninstalling, the record of it in installs.json, and what a person is told after."""

import difflib
import json
from contextlib import suppress
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import CommandParser
from filelock import FileLock

from config.assistants import ASSISTANTS
from config.assistants.adapter import Hook
from config.errors import FamiliarError
from config.extending import additions
from config.folder import write_atomically
from config.health.findings import Level, collect
from config.install.edits import Client, Edit, Setup, TextChange, retires_predecessor
from config.install.link import Link
from config.install.service import Service
from config.install.undo import Swap, Undo
from config.management.base import FamiliarCommand
from config.privacy.redaction import scrub
from config.server.discovery import command_name, is_loopback
from config.settings_files import edit_text, read_text, require_writable

CLIENTS: dict[str, Client] = {**ASSISTANTS, "service": Service()}


@dataclass(frozen=True)
class Target:
    client: str
    project: Path | None = None


@dataclass
class Records:
    targets: list[Target] = field(default_factory=list)
    undo: dict[str, Undo] = field(default_factory=dict)  # by Edit.key


def read_records() -> Records:
    path = settings.DATA_DIR / "installs.json"
    try:
        raw = json.loads(path.read_bytes())
        return Records(
            [Target(one["client"], one["project"] and Path(one["project"])) for one in raw["targets"]],
            {
                key: Undo(**undo | {"swaps": [Swap(**swap) for swap in undo["swaps"]]})
                for key, undo in raw["undo"].items()
            },
        )
    except FileNotFoundError:
        return Records()
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise FamiliarError(
            f"{path} is damaged. Delete it; `uninstall` then cannot put back what `install` replaced."
        ) from error


def write_records(records: Records) -> None:
    write_atomically(settings.DATA_DIR / "installs.json", json.dumps(asdict(records), indent=2, default=str))


@dataclass(frozen=True)
class Change:
    path: Path
    before: str | None
    after: str | None
    replaces_predecessor: bool = False

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "change"

    @property
    def diff(self) -> str:
        """Redacted, since the lines around ours may hold other servers' keys."""
        old, new = ((text or "").splitlines() for text in (self.before, self.after))
        return scrub("\n".join(difflib.unified_diff(old, new, str(self.path), str(self.path), lineterm="")))


def install(*, client: str, setup: Setup, dry_run: bool = False) -> list[Change]:
    target = _target(client, setup.project)
    if setup.project and not setup.project.is_dir():
        raise FamiliarError(f"{setup.project} is not a folder.", "--project")
    with FileLock(settings.DATA_DIR / "install.lock"):
        records, edits = read_records(), CLIENTS[client].edits(setup)
        earlier = deepcopy(records.undo)
        changes = [change for edit in edits if (change := _plan_addition(edit, records))]
        if not dry_run:
            _require_writable(changes)
            records.targets = list(dict.fromkeys([*records.targets, target]))
            write_records(records)  # first, so that no crash loses what is about to be replaced
            for edit in edits:
                _apply(edit, edit.add, earlier.get(edit.key, Undo()))
    return changes


def uninstall(*, client: str, project: Path | None = None, dry_run: bool = False) -> list[Change]:
    target = _target(client, project)
    with FileLock(settings.DATA_DIR / "install.lock"):
        records = read_records()
        records.targets = [other for other in records.targets if other != target]
        others = [other for other in records.targets if project and other.client == client]
        needed = {edit.key for other in others for edit in edits_of(other)}
        edits = [edit for edit in edits_of(target) if edit.key not in needed]
        undos = [records.undo.pop(edit.key, Undo()) for edit in edits]
        changes = []
        for edit, undo in zip(edits, undos, strict=True):
            before = read_text(edit.path)
            if (after := edit.remove(before, deepcopy(undo))) != before:
                changes.append(Change(edit.path, before, after))
        if not dry_run:
            _require_writable(changes)
            for edit, undo in zip(edits, undos, strict=True):
                _apply(edit, edit.remove, undo)
            _remove_empty_folders([folder for undo in undos for folder in undo.new_folders])
            write_records(records)
    return changes


def edits_of(target: Target, link: Link | None = None) -> list[Edit]:
    return CLIENTS[target.client].edits(Setup(link or Link(settings.DATA_DIR), target.project))


def _target(client: str, project: Path | None) -> Target:
    if project and not CLIENTS[client].per_project:
        raise FamiliarError(f"{CLIENTS[client].title} has no settings for one project.", "--project")
    return Target(client, project)


def _plan_addition(edit: Edit, records: Records) -> Change | None:
    before = read_text(edit.path)
    missing = [str(folder) for folder in edit.path.parents if not folder.exists()]
    undo = records.undo.get(edit.key) or Undo(new_file=before is None, new_folders=missing)
    known = len(undo.swaps)
    after = edit.add(before, undo)
    if after == before:
        return None
    # The person put something back, and we take it out again: it is still to be restored once.
    recorded, swaps = [(swap.keys, swap.old) for swap in undo.swaps[:known]], undo.swaps[known:]
    undo.swaps[known:] = [swap for swap in swaps if (swap.keys, swap.old) not in recorded]
    records.undo[edit.key] = undo
    return Change(edit.path, before, after, retires_predecessor(swaps))


def _apply(edit: Edit, change: TextChange, undo: Undo) -> None:
    edit_text(edit.path, lambda text: change(text, deepcopy(undo)), mode=edit.mode)


def _require_writable(changes: list[Change]) -> None:
    for change in changes:
        require_writable(change.path)


def _remove_empty_folders(folders: list[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            Path(folder).rmdir()


DONE = {"create": "Created", "change": "Changed", "delete": "Deleted"}


class InstallerCommand(FamiliarCommand):
    reports = True
    needs_store = False  # uninstalling must work whatever state the data is in

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", metavar="DIR", type=_folder, help="this project only, not user-wide")
        parser.add_argument(
            "--dry-run", action="store_true", help="show the changes as a diff, and make none"
        )

    def report_changes(
        self, changes: list[Change], notes: list[str], *, dry_run: bool, **more: object
    ) -> None:
        files = [{"path": str(one.path), "action": one.action, "diff": one.diff} for one in changes]
        lines = [one.diff if dry_run else f"{DONE[one.action]} {one.path}" for one in changes]
        if dry_run and changes:
            lines.append("This was a dry run: nothing was changed.")
        text = "\n\n".join(
            [
                "\n".join(lines)
                or ("Nothing needs changing." if "client" in more else "Nothing was changed."),
                *notes,
            ]
        )
        self.report({**more, "dry_run": dry_run, "changes": files, "notes": notes}, text)


def _folder(name: str) -> Path:
    return Path(name).expanduser().resolve()


def about_changes(client: str, changes: list[Change]) -> list[str]:
    return [
        f"Familiar takes over from the predecessor in {change.path}. `uninstall {client}` puts it back."
        for change in changes
        if change.replaces_predecessor
    ]


def about_memory(clients: list[str], *, stored: bool) -> list[str]:
    """`stored` says that the database is ready, which looking for a predecessor's data needs."""
    notes = [notice() for notice in additions().notices]
    if any(Hook.BEFORE_TOOL in ASSISTANTS[client].hooks.values() for client in clients):
        notes.append(
            "A reminder about a command that keeps failing reaches the model only after it has run again. To "
            "stop such a command first, turn on the guard: commands.guard in config.json, or in Settings."
        )
    if stored:
        notes += about_offers()
    name = command_name()
    return [*notes, f"`{name} doctor` checks it all, and `{name} open` shows what Familiar knows."]


def about_remote(url: str) -> list[str]:
    notes = [f"Conversations go to {url}, which makes any model calls. Its token is in {settings.DATA_DIR}."]
    if urlsplit(url).scheme == "http" and not is_loopback(url):
        notes.append("That address is not HTTPS, so the token and your conversations travel unencrypted.")
    return notes


def about_offers() -> list[str]:
    return [f"{found.detail} {found.cure}" for found in collect() if found.level is Level.OFFER]
