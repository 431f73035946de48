"""The Bash calls in a Claude Code transcript. Nothing here knows Django."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any


@dataclass(frozen=True)
class Call:
    """As the transcript has it: not redacted."""

    tool_use_id: str
    command: str
    session_id: str
    cwd: str
    occurred_at: datetime | None
    response: Any  # an object on success
    error: str | None
    was_denied: bool
    decided_by: str  # user_temporary, user_permanent, user_reject, config or hook
    through_sdk: bool  # a program, not necessarily a person, answered the prompt


class CallReader:
    """Feed it records in order. It joins each result to the call that asked for it."""

    def __init__(self) -> None:
        self.unanswered: dict[str, tuple[str, int]] = {}  # id -> command, and its record's position

    def read(self, record: dict[str, Any], position: int = 0) -> Iterator[Call]:
        if record.get("type") not in (None, "user", "assistant"):
            return  # an `api-request-blob` repeats a result without its decision, and may come first
        blocks = _part(record, "message").get("content")
        for block in blocks if isinstance(blocks, list) else []:
            if not isinstance(block, dict):
                continue
            if block.get("type") == "tool_use" and block.get("name") == "Bash":
                if command := text_of(_part(block, "input"), "command").strip():
                    self.unanswered[text_of(block, "id")] = (command, position)
            elif block.get("type") == "tool_result" and text_of(block, "tool_use_id") in self.unanswered:
                yield _call(record, block, self.unanswered.pop(text_of(block, "tool_use_id"))[0])


def _call(record: dict[str, Any], block: dict[str, Any], command: str) -> Call:
    result, content = record.get("toolUseResult"), _content(block)
    source = text_of(_part(record, "permissionDecision"), "source")
    failed = block.get("is_error") is True or (isinstance(result, str) and result.startswith("Error"))
    return Call(
        tool_use_id=text_of(block, "tool_use_id"),
        command=command,
        session_id=text_of(record, "sessionId"),
        cwd=text_of(record, "cwd"),
        occurred_at=time_of(record, "timestamp"),
        response=result if isinstance(result, dict) else {"stdout": content},
        error=(result if isinstance(result, str) else content) if failed else None,
        was_denied=bool(record.get("toolDenialKind")) or source == "user_reject",
        decided_by="user_reject" if record.get("toolDenialByPerson") else source,
        through_sdk=text_of(record, "entrypoint").startswith(("sdk", "mcp"))
        or "action" in text_of(record, "entrypoint"),
    )


def _content(block: dict[str, Any]) -> str:
    parts = block.get("content")
    if isinstance(parts, list):
        return "\n".join(text_of(part, "text") for part in parts if isinstance(part, dict))
    return text_of(block, "content")


def _part(record: dict[str, Any], key: str) -> dict[str, Any]:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def text_of(record: dict[str, Any], key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def time_of(record: dict[str, Any], key: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text_of(record, key))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return min(moment, datetime.now(UTC)) if moment.year >= 1970 else None
