"""Reading values out of hook payloads and transcript records, whose shape no assistant promises."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from config.hooks.events import Event
from config.nested import value_at

Payload = dict[str, Any]

UNDATED = datetime.fromtimestamp(0, UTC)  # the time of a transcript's record that gives none
LIVE_TAIL, SPOOLED_TAIL = 2 * 2**20, 32 * 2**20  # the last bytes of a transcript that are searched


def text_at(value: Any, *keys: str) -> str:
    return text if isinstance(text := value_at(value, *keys), str) else ""


def objects_at(value: Any, *keys: str) -> list[Payload]:
    items = value_at(value, *keys)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def texts_at(value: Any, *keys: str | int) -> list[str]:
    items = value_at(value, *keys)
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def json_in(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def time_at(value: Any, *keys: str) -> datetime:
    """From ISO 8601 text or milliseconds, and never in the future."""
    stamp = value_at(value, *keys)
    try:
        moment = (
            datetime.fromisoformat(stamp)
            if isinstance(stamp, str)
            else datetime.fromtimestamp(stamp / 1e3, UTC)
        )
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError, OSError):
        return UNDATED
    return max(min(moment, datetime.now(UTC)), UNDATED)


def spoken(parts: Iterable[Payload]) -> str:
    """The text of a message's parts, without the model's thoughts and what a program added."""
    said = (text_at(part, "text") for part in parts if not (part.get("thought") or part.get("synthetic")))
    return "\n\n".join(filter(None, said))


def as_text(value: Any) -> str:
    if isinstance(value, dict):
        if isinstance(value.get("command"), str):
            return str(value["command"])
        if isinstance(value.get("stdout"), str):
            return "\n".join(filter(None, [value["stdout"], text_at(value, "stderr")]))
        if value.get("type") == "image" or value.get("isImage") or "inlineData" in value:
            return "[image]"
    if isinstance(value, list):
        return "\n".join(
            text_at(part, "text") or as_text(part) if isinstance(part, dict) else str(part) for part in value
        )
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else ""


def id_from_content(payload: Payload) -> str:
    """For an assistant that runs both a user-wide and a project's hook, giving them the same payload."""
    return hashlib.sha256(json.dumps(payload).encode()).hexdigest()[:32]


def latest_records(event: Event, holding: str) -> Iterator[Payload]:
    """The transcript's records with that text, newest first. Only the owner's events may have it read."""
    if not (event.local and os.path.isfile(event.transcript_path)):
        return
    with suppress(OSError), open(event.transcript_path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        tail = file.read(size - file.seek(max(size - (LIVE_TAIL if event.live else SPOOLED_TAIL), 0)))
        start = len(tail)
        while (found := tail.rfind(holding.encode(), 0, start)) > 0:
            start, end = tail.rfind(b"\n", 0, found) + 1, tail.find(b"\n", found)
            with suppress(ValueError, RecursionError):
                yield json.loads(tail[start : end if end > 0 else None])


def placed_records(records: Iterable[Payload], envelope: Event) -> Iterator[tuple[Payload, Event]]:
    """For transcripts like Claude Code's, in which each record says when and where it was made."""
    launch_folder = ""
    for record in records:
        launch_folder = launch_folder or text_at(record, "cwd")
        event = replace(
            envelope,
            id=text_at(record, "uuid"),
            occurred_at=time_at(record, "timestamp"),
            session_id=text_at(record, "sessionId") or envelope.session_id,
            cwd=text_at(record, "cwd") or launch_folder,
            launch_folder=launch_folder,
            branch=text_at(record, "gitBranch"),
        )
        yield record, event
