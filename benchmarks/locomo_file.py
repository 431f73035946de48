"""Reads LoCoMo (Maharana et al., ACL 2024), which is not part of this project."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count, takewhile
from pathlib import Path
from typing import Any

# The fifth category's questions have no answer in the conversation.
CATEGORIES = (1, 2, 3, 4)


@dataclass(frozen=True)
class Line:
    text: str
    evidence: frozenset[str]
    said_at: datetime
    session: str


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    category: int


@dataclass(frozen=True)
class Conversation:
    lines: dict[str, list[Line]]  # under "facts" and "turns"
    questions: list[Question]


def read_conversations(path: Path) -> list[Conversation]:
    return [_conversation(sample) for sample in json.loads(path.read_text(encoding="utf-8"))]


def _conversation(sample: dict[str, Any]) -> Conversation:
    dialogue = sample["conversation"]
    facts, turns = [], []
    for session in takewhile(dialogue.__contains__, (f"session_{number}" for number in count(1))):
        said_at = datetime.strptime(dialogue[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(
            tzinfo=UTC
        )
        for turn in dialogue[session]:
            turns.append(Line(f"{turn['speaker']}: {turn['text']}", _ids(turn["dia_id"]), said_at, session))
        for observations in sample["observation"].get(f"{session}_observation", {}).values():
            facts += [Line(text, _ids(evidence), said_at, session) for text, evidence in observations]
    questions = [
        Question(entry["question"], _ids(entry["evidence"]), entry["category"])
        for entry in sample["qa"]
        if entry["category"] in CATEGORIES and _ids(entry["evidence"])
    ]
    return Conversation({"facts": facts, "turns": turns}, questions)


def _ids(evidence: object) -> frozenset[str]:
    return frozenset(re.findall(r"D\d+:\d+", str(evidence)))
