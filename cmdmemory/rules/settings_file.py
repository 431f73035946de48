"""Claude Code's settings files: the rules in them, and the records that mark some as ours."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from cmdmemory.rules.json_text import put
from config.errors import FamiliarError
from config.store.files import write_atomically

SHARED, LOCAL = "settings.json", "settings.local.json"
LARGEST_FILE = 5_000_000

_ALLOW = ("permissions", "allow")
_RECORDS = ("aiMemoryPlugin", "managedAutoAllowRules")
_LISTS = (_ALLOW, ("permissions", "ask"), ("permissions", "deny"), _RECORDS)


@dataclass
class SettingsFile:
    """If it cannot be understood, it has a `problem`, seems empty and is never written."""

    path: Path
    text: str = "{}\n"
    data: dict[str, Any] = field(default_factory=dict)
    problem: str = ""

    def rules(self, verdict: str) -> list[str]:
        return [rule for rule in self._list(("permissions", verdict)) if isinstance(rule, str)]

    def records(self) -> dict[str, dict[str, Any]]:
        """By command."""
        return {_command_of(record): record for record in self._list(_RECORDS) if _command_of(record)}

    def our_rule(self, command: str) -> str:
        """The rule that the command's record stands for, if it is still allowed."""
        record = self.records().get(command)
        if record is None:
            return ""
        forms = [f"Bash({command} *)", f"Bash({command}:*)", f"Bash({command})"]
        allowed = self.rules("allow")
        return next(
            (rule for rule in ([record["rule"]] if "rule" in record else forms) if rule in allowed), ""
        )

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
        is_new = not self.path.exists()
        self._save([*self._list(_ALLOW), rule], [*self._other_records(command), record])
        if is_new and self.path.name == LOCAL:
            _keep_out_of_git(self.path.parent.parent)

    def remove(self, command: str) -> None:
        ours = self.our_rule(command)
        self._save(
            [rule for rule in self._list(_ALLOW) if not ours or rule != ours], self._other_records(command)
        )

    def _list(self, keys: tuple[str, str]) -> list[Any]:
        return list(self.data.get(keys[0], {}).get(keys[1], []))

    def _other_records(self, command: str) -> list[Any]:
        return [record for record in self._list(_RECORDS) if _command_of(record) != command]

    def _save(self, allow: list[Any], records: list[Any]) -> None:
        if problem := self.problem or self._reason_not_to_write():
            raise FamiliarError(problem)
        text = put(put(self.text, _ALLOW, allow), _RECORDS, records)
        try:
            self.path.parent.mkdir(exist_ok=True)
            write_atomically(self.path, text.encode(errors="backslashreplace"), mode=0o644)
        except OSError as error:
            raise FamiliarError(f"{self.path} cannot be written: {error.strerror}.") from error
        self.text, self.data = text, json.loads(text.lstrip("\ufeff"))

    def _reason_not_to_write(self) -> str:
        target = Path(os.path.realpath(self.path))
        for folder in user_folders():
            if os.path.realpath(folder) == str(target.parent) or os.path.realpath(folder / SHARED) == str(
                target
            ):
                return f"{self.path} holds your user-wide settings, which Familiar never changes."
        if self.path.is_symlink() and not target.exists():
            return f"{self.path} is a link to a file that does not exist."
        if target.exists() and not os.access(target, os.W_OK):
            return f"{self.path} is read-only."
        if read_settings(self.path).text != self.text:
            return f"{self.path} changed while Familiar was reading it."
        return ""


def user_folders() -> list[Path]:
    chosen = os.environ.get("CLAUDE_CONFIG_DIR")
    return [*([Path(chosen)] if chosen else []), Path.home() / ".claude"]


def project_files(folder: str) -> dict[str, SettingsFile]:
    return {name: read_settings(Path(folder, ".claude", name)) for name in (SHARED, LOCAL)}


def read_settings(path: Path) -> SettingsFile:
    try:
        if not path.exists():
            return SettingsFile(path)
        if not path.is_file() or path.stat().st_size > LARGEST_FILE:
            return SettingsFile(path, problem=f"{path} is not a regular file under 5 MB.")
        text = path.read_bytes().decode()
        if not text.strip():
            return SettingsFile(path)
        data = json.loads(text.lstrip("\ufeff"), parse_constant=_refuse)
    except OSError as error:
        return SettingsFile(path, problem=f"{path} cannot be read: {error.strerror}.")
    except (ValueError, RecursionError) as error:
        return SettingsFile(path, problem=f"{path} is not valid JSON: {error}.")
    if fault := _wrong_shape(data):
        return SettingsFile(path, problem=f"{path} is not valid settings JSON: {fault}.")
    return SettingsFile(path, text, data)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


def _wrong_shape(data: Any) -> str:
    if not isinstance(data, dict):
        return "it must hold an object"
    for outer, inner in _LISTS:
        if not isinstance(data.get(outer, {}), dict):
            return f"{outer} must be an object"
        if not isinstance(data.get(outer, {}).get(inner, []), list):
            return f"{outer}.{inner} must be a list"
    return ""


def _command_of(record: Any) -> str:
    command = record.get("command") if isinstance(record, dict) else None
    return command if isinstance(command, str) and command.isprintable() else ""


def _keep_out_of_git(project: Path) -> None:
    """As Claude Code does when it makes this file: `git add -A` must not share one person's approvals."""
    exclude, line = project / ".git" / "info" / "exclude", f"/.claude/{LOCAL}\n".encode()
    with suppress(OSError):
        exclude.parent.mkdir(exist_ok=True)
        known = exclude.read_bytes() if exclude.exists() else b""
        if line not in known:
            write_atomically(exclude, known + (b"\n" if known[-1:] not in b"\n" else b"") + line, mode=0o644)
