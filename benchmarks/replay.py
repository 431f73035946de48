"""Plays conversations to a real server through Claude Code's hooks, at the times when they were held."""

import json
import re
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from tests.support.familiar import Familiar
from tests.support.tools import context

Record = dict[str, Any]

# `Conversation.end` consolidates by itself. A job that did so too would only start a cluster each time.
NO_JOB_AT_THE_END = {"triggers": ["compaction"]}

# What the client writes into a transcript as the user's turn, without running the prompt hook.
_NO_PROMPT = ("<local-command", "<bash-", "<command-name>", "[Request interrupted")
_SKILL = re.compile(
    r"<command-name>(.*?)</command-name>(?:\s*<command-args>(.*?)</command-args>)?", re.DOTALL
)


class Given(NamedTuple):
    """What a hook told the model, and what it was answering."""

    at: datetime
    hook: str
    cause: str
    text: str


@dataclass
class Conversation:
    familiar: Familiar
    folder: str
    now: datetime
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    transcript: Path | None = None
    given: list[Given] = field(default_factory=list)

    def hook(self, name: str, cause: str = "", **payload: Any) -> str:
        place = {"session_id": self.id, "cwd": self.folder, "transcript_path": str(self.transcript or "")}
        response = self.familiar.api.post(
            "/api/hooks/claude-code",
            json={"hook_event_name": name, **place, **payload},
            headers={
                "Familiar-Time": str(int(self.now.timestamp() * 1e9)),
                "Familiar-Project-Dir": self.folder.encode().hex(),
            },
        )
        text = str(context(response.raise_for_status().json()))
        self.given.append(Given(self.now, name, cause, text))
        return text

    def start(self) -> str:
        return self.hook("SessionStart", source="startup")

    def say(self, role: str, text: str) -> str:
        """The next message, a minute after the last."""
        self.now += timedelta(minutes=1)
        if role == "user":
            return self.hook("UserPromptSubmit", text, prompt=text)
        return self.hook("Stop", last_assistant_message=text)

    def use(self, tool: str, file: str) -> str:
        call = {"tool_name": tool, "tool_use_id": uuid.uuid4().hex}
        arguments = {"file_path": str(Path(self.folder, file))}
        before = self.hook("PreToolUse", file, **call, tool_input=arguments)
        after = self.hook("PostToolUse", file, **call, tool_input=arguments, tool_response={})
        return "\n".join(filter(None, [before, after]))

    def end(self) -> None:
        self.hook("SessionEnd", reason="other")
        self.familiar.api.post("/api/knowledge/consolidate", json={}, timeout=None).raise_for_status()


def git(familiar: Familiar, folder: Path | str, *arguments: str) -> None:
    author = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    subprocess.run(
        ["git", *author, "-C", folder, *arguments], env=familiar.env, check=True, capture_output=True
    )


def repository(familiar: Familiar, name: str) -> str:
    """A git repository in the home folder, made if it is not there."""
    if not (folder := familiar.home / name).exists():
        git(familiar, familiar.home, "init", name)
    return str(folder)


def read_rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def states(text: str, keys: Sequence[str]) -> bool:
    return all(re.search(key, text, re.IGNORECASE) for key in keys)


def play_transcripts(familiar: Familiar, folder: Path) -> Iterator[Conversation]:
    """Play each of Claude Code's transcripts in the folder, in the order in which they began."""
    transcripts = {path.stem: read_rows(path) for path in folder.glob("*.jsonl")}
    for session_id, records in sorted(transcripts.items(), key=lambda item: item[1][0]["timestamp"]):
        first, path = records[0], familiar.home / f"{session_id}.jsonl"
        conversation = Conversation(familiar, first["cwd"], _time_of(first), session_id, path)
        conversation.start()
        _Player(conversation, path).play(records)
        conversation.end()
        yield conversation


class _Player:
    """Appends each record to the transcript, and then runs the hooks that the client would."""

    def __init__(self, conversation: Conversation, transcript: Path) -> None:
        self.conversation, self.transcript = conversation, transcript
        self.calls: dict[str, Record] = {}
        self.last_reply = ""

    def play(self, records: list[Record]) -> None:
        for record in records:
            if record["type"] == "user" and not (record.get("isMeta") or "toolUseResult" in record):
                self._end_turn()
            self.conversation.now = _time_of(record)
            with self.transcript.open("a", encoding="utf-8") as file:
                file.write(json.dumps(record) + "\n")
            if record.get("isCompactSummary"):
                self.conversation.hook("PreCompact", trigger="auto")
                self.conversation.hook("SessionStart", source="compact")
            elif "message" in record and not record.get("isMeta"):
                self._play_message(record)
        self._end_turn()

    def _play_message(self, record: Record) -> None:
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        if record["type"] == "assistant":
            self.last_reply = text
        elif text and not text.startswith(_NO_PROMPT):
            if text.startswith("<command-message>") and (skill := _SKILL.search(text)):
                text = f"{skill[1]} {skill[2] or ''}".strip()
            self.conversation.hook("UserPromptSubmit", text, prompt=text, cwd=record["cwd"])
        for block in blocks:
            if block["type"] == "tool_use":
                self.last_reply = ""
                call = {"tool_name": block["name"], "tool_input": block["input"], "tool_use_id": block["id"]}
                self.calls[block["id"]] = call
                self._tool_hook("PreToolUse", call, cwd=record["cwd"])
            elif block["type"] == "tool_result" and block["tool_use_id"] in self.calls:
                self._finish_call(record, block)

    def _finish_call(self, record: Record, block: Record) -> None:
        call, result = self.calls.pop(block["tool_use_id"]), record["toolUseResult"]
        if not block.get("is_error"):
            self._tool_hook("PostToolUse", call, tool_response=result or block["content"], cwd=record["cwd"])
        elif not str(block["content"]).startswith("The user doesn't want"):
            self._tool_hook("PostToolUseFailure", call, error=str(block["content"]), cwd=record["cwd"])

    def _tool_hook(self, name: str, call: Record, **payload: Any) -> None:
        cause = call["tool_input"].get("command") or call["tool_input"].get("file_path") or call["tool_name"]
        self.conversation.hook(name, cause, **call, **payload)

    def _end_turn(self) -> None:
        if self.last_reply:
            self.conversation.hook("Stop", last_assistant_message=self.last_reply)
        self.last_reply = ""


def _time_of(record: Record) -> datetime:
    return datetime.fromisoformat(record["timestamp"])
