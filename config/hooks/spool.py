"""Hook payloads, made safe to keep and waiting on disk in order of time. Standard library only."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from config.folder import once_let_go, write_atomically
from config.privacy.private import hide_private_edit
from config.privacy.redaction import hide_answer, scrub_json, storable

LONGEST_TEXT = 200_000
LARGEST_FIELD = 400_000
# The client's own names for things. Redacting one that looked like a secret would only break a join.
IDENTIFIERS = frozenset(
    {
        "conversation_id",
        "cwd",
        "hook_event_name",
        "model",
        "permission_mode",
        "prompt_id",
        "sessionId",
        "session_id",
        "tool_call_id",
        "tool_name",
        "tool_use_id",
        "transcriptPath",
        "transcript_path",
    }
)
LONGEST_IDENTIFIER = 4096
OUTPUTS = frozenset({"tool_response", "tool_output", "toolResult", "error", "error_message"})


def places_in(payload: dict[str, Any]) -> list[object]:
    """The folders that a payload names. One that is ignored keeps it out, whichever the event is in."""
    workspace = payload.get("workspace_roots")
    return [payload.get("cwd"), *(workspace if isinstance(workspace, list) else [])]


def clean_payload(payload: dict[str, Any]) -> dict[str, Any]:
    payload = hide_private_edit(payload)
    cleaned = {storable(key): _clean_field(key, value) for key, value in payload.items()}
    call = _decoded(cleaned.get("tool_input") or cleaned.get("toolArgs"))
    if isinstance(call, dict):
        for key in cleaned.keys() & OUTPUTS:
            cleaned[key] = _without_answer(str(call.get("command", "")), cleaned[key])
    return cleaned


def _without_answer(command: str, output: Any) -> Any:
    decoded = _decoded(output)
    if decoded is output:
        return hide_answer(command, output)
    hidden = hide_answer(command, decoded)
    return output if hidden == decoded else json.dumps(hidden)


def _decoded(value: Any) -> Any:
    """Cursor and older versions of Copilot send an object as a JSON text."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _clean_field(key: str, value: Any) -> Any:
    if key in IDENTIFIERS and isinstance(value, str):
        return storable(value[:LONGEST_IDENTIFIER])
    if isinstance(value, dict | list) and _size(value) > LARGEST_FIELD:
        # A result of very many small parts would take too long to redact one by one.
        value = json.dumps(value, ensure_ascii=False, indent=0)
    return scrub_json(value, LONGEST_TEXT)


def _size(value: Any) -> int:
    """About how much work redacting the value is, in characters."""
    if isinstance(value, dict):
        return sum(len(key) + _size(item) for key, item in value.items())
    if isinstance(value, list):
        return sum(map(_size, value))
    return 50 + (min(len(value), LONGEST_TEXT // 2) if isinstance(value, str) else 0)


MOST_ENTRIES = 200_000


class Entry(NamedTuple):
    id: str
    sent_at: int  # nanoseconds since the epoch
    project_dir: str
    payload: dict[str, Any]
    assistant: str = "claude-code"
    token_digest: str = ""  # of the FAMILIAR_TOKEN that limits its sender; empty for the owner
    repository: str = ""  # as a header; only for a server that will not look at this disk


def add(folder: Path, entry: Entry) -> Path | None:
    """Keep the entry, unless the spool is full: what it already holds never expires."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "spool").mkdir(mode=0o700, exist_ok=True)
    if len(os.listdir(folder / "spool")) >= MOST_ENTRIES:
        return None
    path = folder / "spool" / f"{entry.sent_at:020}-{entry.id}.json"
    write_atomically(path, json.dumps(entry._asdict()))
    return path


def waiting(folder: Path) -> list[str]:
    """The names of the entries that wait, oldest first."""
    return _names(folder / "spool")


def failed(folder: Path) -> list[str]:
    return _names(folder / "spool" / "failed")


def entries(folder: Path) -> Iterator[tuple[Path, Entry]]:
    """Each waiting entry with its file. One that cannot be read is set aside."""
    for name in waiting(folder):
        path = folder / "spool" / name
        try:
            entry = Entry(**json.loads(once_let_go(path.read_bytes, path)))
        except FileNotFoundError:
            continue
        except (OSError, ValueError, TypeError, RecursionError):
            set_aside(path)
        else:
            yield path, entry


def remove(path: Path) -> None:
    once_let_go(lambda: path.unlink(missing_ok=True), path)


def set_aside(path: Path) -> None:
    (path.parent / "failed").mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        once_let_go(partial(path.replace, path.parent / "failed" / path.name), path)


def retry_failed(folder: Path) -> None:
    """A new release of the server may be able to store what was set aside."""
    for name in failed(folder):
        (folder / "spool" / "failed" / name).replace(folder / "spool" / name)


def _names(directory: Path) -> list[str]:
    try:
        return sorted(name for name in os.listdir(directory) if name != "failed" and not name.startswith("."))
    except FileNotFoundError:
        return []
