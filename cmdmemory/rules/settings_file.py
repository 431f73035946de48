"""Claude Code's settings files: the rules in them, and the records that mark some as ours."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from config.errors import FamiliarError
from config.install.edits import claude_folder
from config.settings_files import Document, edit_json, edit_text, read_json
from config.shell import without_setting

SHARED, LOCAL = "settings.json", "settings.local.json"
LARGEST_FILE = 5_000_000

_ALLOW = ("permissions", "allow")
_RECORDS = ("aiMemoryPlugin", "managedAutoAllowRules")
_LISTS = (_ALLOW, ("permissions", "ask"), ("permissions", "deny"), _RECORDS)


@dataclass
class SettingsFile:
    """If it cannot be understood, it has a `problem`, seems empty and is never written."""

    path: Path
    data: Document = field(default_factory=dict)
    problem: str = ""

    def rules(self, verdict: str) -> list[str]:
        return [rule for rule in self._list(("permissions", verdict)) if isinstance(rule, str)]

    @cached_property
    def records(self) -> dict[str, dict[str, Any]]:
        """By command."""
        return {command: record for record in self._list(_RECORDS) if (command := _command_of(record))}

    def our_rule(self, command: str) -> str:
        """The rule that the command's record stands for, if it is still allowed."""
        record = self.records.get(command)
        if record is None:
            return ""
        forms = (
            [record["rule"]] if "rule" in record else [f"Bash({command}{end})" for end in (" *", ":*", "")]
        )
        return next((rule for rule in forms if rule in self.rules("allow")), "")

    def add(self, *, command: str, rule: str, approved_count: int) -> None:
        record = {
            "command": command,
            "scope": "project",
            "cwd": str(self.path.parent.parent),
            "approved_count": approved_count,
            "source": "ai-memory-plugin",
        }
        if rule != f"Bash({command} *)":
            record["rule"] = rule  # or a wildcard that the person adds later would pass for ours

        def change(file: SettingsFile) -> None:
            if rule not in file.rules("allow"):
                file._store(_ALLOW, [*file._list(_ALLOW), rule])
                file._store(_RECORDS, [*file._other_records(command), record])

        is_new = not self.path.exists()
        self._edit(change)
        if is_new and self.path.name == LOCAL:
            _keep_out_of_git(self.path.parent.parent)

    def remove(self, command: str) -> None:
        def change(file: SettingsFile) -> None:
            if ours := file.our_rule(command):
                file._store(_ALLOW, [rule for rule in file._list(_ALLOW) if rule != ours])
            file._store(_RECORDS, file._other_records(command))

        self._edit(change)

    def _list(self, keys: tuple[str, str]) -> list[Any]:
        return list(self.data.get(keys[0], {}).get(keys[1], []))

    def _store(self, keys: tuple[str, str], items: list[Any]) -> None:
        self.data.setdefault(keys[0], {})[keys[1]] = items

    def _other_records(self, command: str) -> list[Any]:
        return [record for record in self._list(_RECORDS) if _command_of(record) != command]

    def _edit(self, change: Callable[["SettingsFile"], None]) -> None:
        if problem := self.problem or _reason_not_to_write(self.path):
            raise FamiliarError(problem)
        edit_json(self.path, lambda document: change(_checked(self.path, document)))
        self.data = read_settings(self.path).data
        vars(self).pop("records", None)


def project_files(folder: str) -> dict[str, SettingsFile]:
    return {name: read_settings(Path(folder, ".claude", name)) for name in (SHARED, LOCAL)}


def user_file() -> SettingsFile:
    return read_settings(claude_folder() / SHARED)


def read_settings(path: Path) -> SettingsFile:
    try:
        if os.path.isfile(path) and os.path.getsize(path) > LARGEST_FILE:
            raise FamiliarError(f"{path} is larger than 5 MB.")
        return _checked(path, read_json(path))
    except FamiliarError as error:
        return SettingsFile(path, problem=error.message)


def _checked(path: Path, document: Document) -> SettingsFile:
    for outer, inner in _LISTS:
        section = document.get(outer, {})
        if not isinstance(section, dict) or not isinstance(section.get(inner, []), list):
            raise FamiliarError(
                f"In {path}, {outer}.{inner} must be a list. Familiar leaves it alone until it is."
            )
    return SettingsFile(path, document)


def _reason_not_to_write(path: Path) -> str:
    target, user_wide = os.path.realpath(path), (claude_folder(), Path.home() / ".claude")
    if any(target == os.path.realpath(folder / name) for folder in user_wide for name in (SHARED, LOCAL)):
        return f"{path} holds your user-wide settings, where Familiar never writes a rule."
    if any(part.is_symlink() and not part.exists() for part in (path, path.parent)):
        return f"{path} is behind a link that leads nowhere."
    return ""


def _command_of(record: Any) -> str:
    command = record.get("command") if isinstance(record, dict) else None
    return command if isinstance(command, str) and command.isprintable() else ""


def _keep_out_of_git(project: Path) -> None:
    """`git add -A` must not share one person's approvals."""
    line = f"/.claude/{LOCAL}"

    def add_line(text: str | None) -> str | None:
        lines = (text or "").splitlines()
        return text if line in lines else "\n".join([*lines, line, ""])

    if (project / ".git").is_dir():
        with suppress(FamiliarError):
            edit_text(project / ".git" / "info" / "exclude", add_line)


def matches(rule: str, command: str) -> bool:
    if rule == "Bash":
        return True
    found = re.fullmatch(r"Bash\((.*)\)", rule.strip(), re.DOTALL)
    if found is None:
        return False
    # Only `*` is special in a rule.
    pattern = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", found[1]))
    return fnmatchcase(command, pattern) or fnmatchcase(command, pattern.removesuffix(" *"))


def any_matches(rules: Iterable[str], command: str) -> bool:
    return any(matches(rule, command) for rule in rules)


def holds_back(file: SettingsFile, command: str) -> bool:
    """Does one of the person's own `ask` or `deny` rules match the command, wherever it is run?"""
    rules = file.rules("ask") + file.rules("deny")
    return any_matches(rules, command) or any_matches(rules, without_setting(command))


def forbids(never_allowed: str, rule: str, command: str) -> bool:
    """Never allowing a command rules out what would allow it, and that command with more arguments, in any
    folder and with any variables.

    Case is ignored because ai-memory-plugin's lists are in lower case.
    """
    never = never_allowed.casefold()
    extends = any(
        f"{form.casefold()} ".startswith(f"{never} ") for form in (command, without_setting(command))
    )
    return extends or matches(rule.casefold().replace("bash", "Bash", 1), never)
