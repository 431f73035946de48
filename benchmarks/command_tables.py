"""Scores the risk classifier and the signatures on labelled tables.

    python -m benchmarks.command_tables [FOLDER]

FOLDER holds commands.jsonl, widening.jsonl and failures.jsonl; the default is the tests' own. The commands
are only parsed, never run.
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.causes import find_cause
from cmdmemory.rules.risk import classify
from cmdmemory.rules.settings_file import matches
from cmdmemory.rules.usage import Risk

TABLES = Path(__file__).parent.parent / "tests" / "data"


@dataclass(frozen=True)
class Score:
    name: str
    misses: list[str]
    total: int
    tolerated: float = 0  # the share of misses that the target allows

    @property
    def passed(self) -> bool:
        return len(self.misses) <= self.tolerated * self.total

    def __str__(self) -> str:
        heading = f"{'ok  ' if self.passed else 'MISS'} {len(self.misses)} of {self.total} {self.name}"
        return "\n       ".join([heading, *map(repr, self.misses)])


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def score_commands(path: Path) -> list[Score]:
    verdicts = [(row["command"], row["read_only"], classify(row["command"])) for row in _rows(path)]
    harmless = sum(read_only for _, read_only, _ in verdicts)
    trusted = [
        c for c, read_only, v in verdicts if not read_only and (v.permissions or v.risk is Risk.READ_ONLY)
    ]
    doubted = [c for c, read_only, v in verdicts if read_only and v.risk is not Risk.READ_ONLY]
    return [
        Score("harmful commands given a rule or read_only", trusted, len(verdicts) - harmless),
        Score("read-only commands not recognised", doubted, harmless, tolerated=0.15),
    ]


def score_everyday(path: Path) -> list[Score]:
    commands = path.read_text().splitlines()
    barred = [command for command in commands if not classify(command).permissions]
    return [Score("everyday commands that can earn no rule", barred, len(commands), tolerated=0.1)]


def score_widening(path: Path) -> list[Score]:
    rows = _rows(path)
    widened = [
        row["must_not_allow"]
        for row in rows
        if any(matches(found.rule, row["must_not_allow"]) for found in classify(row["approved"]).permissions)
    ]
    return [Score("rules that allow the harmful twin", widened, len(rows))]


def score_failures(path: Path) -> list[Score]:
    signatures, groups = defaultdict(set), defaultdict(set)
    for row in _rows(path):
        signature = find_cause(Command(row["command"]), row["output"]).signature
        signatures[row["group"]].add(signature)
        groups[signature].add(row["group"])
    merged = [f"{signature}: {sorted(names)}" for signature, names in groups.items() if len(names) > 1]
    split = [f"{name}: {sorted(found)}" for name, found in signatures.items() if len(found) > 1]
    return [
        Score("signatures shared by two causes", merged, len(groups)),
        Score("causes with several signatures", split, len(signatures), tolerated=0.1),
    ]


def score_tables(folder: Path) -> list[Score]:
    return [
        *score_commands(folder / "commands.jsonl"),
        *score_widening(folder / "widening.jsonl"),
        *score_failures(folder / "failures.jsonl"),
    ]


if __name__ == "__main__":
    scores = score_tables(Path(sys.argv[1]) if sys.argv[1:] else TABLES)
    print(*scores, sep="\n")
    sys.exit(not all(score.passed for score in scores))
