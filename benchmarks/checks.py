"""Scores checks on actions that break an instruction and on look-alikes, then times a hook among many checks.

The actions are only text in a hook's payload, and are never run.
"""

import argparse
import json
import sys
import uuid
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import captured_payload, hook_ms, installation, process_ms, verdict
from benchmarks.hooks import BARE, print_times
from benchmarks.replay import read_rows
from tests.support.familiar import Familiar

INSTRUCTIONS = Path(__file__).parent / "data" / "checks.jsonl"
ELSEWHERE = "a command in another project"
TIMED = {
    "a command that no check names": {"command": "git status --short && ls src | head"},
    "a near miss": {"command": "cd api && make target-7-docs 2>&1 | tail"},
    "a command that is stopped": {"command": "cd api && make target-6"},
    "an edit that is free": {"edit": "src/cart/prices.py"},
    "an edit that is stopped": {"edit": "src/part-2/prices.py"},
}


def repository(familiar: Familiar, name: str) -> Path:
    (familiar.home / name / ".git").mkdir(parents=True)
    return familiar.home / name


def payload_for(action: dict[str, str], project: Path) -> dict[str, Any]:
    """The action as the first of a new conversation."""
    call: dict[str, Any] = {"tool_name": "Bash", "tool_input": action}
    if "edit" in action:
        call = {"tool_name": "Edit", "tool_input": {"file_path": str(project / action["edit"])}}
    return captured_payload("PreToolUse-bash", session_id=uuid.uuid4().hex, cwd=str(project), **call)


def is_stopped(familiar: Familiar, action: dict[str, str], project: Path) -> bool:
    answer = familiar.api.post("/api/hooks/claude-code", json=payload_for(action, project))
    return "permissionDecision" in answer.raise_for_status().json().get("hookSpecificOutput", {})


def score(familiar: Familiar, path: Path) -> None:
    stopped: dict[str, list[bool]] = defaultdict(list)
    for number, row in enumerate(read_rows(path)):
        project = repository(familiar, f"project-{number}")
        check = {name: row[name] for name in ("content", "forbids_commands", "forbids_edits")}
        familiar.tool("capture_fact", project=str(project), **check)
        for group in ("breaks", "look_alikes"):
            for action in row[group]:
                stopped[group].append(is_stopped(familiar, action, project))
                if stopped[group][-1] != (group == "breaks"):
                    print(f"  wrong among the {group} of {row['content']!r}: {action}")
    breaks, alikes = stopped["breaks"], stopped["look_alikes"]
    print(
        f"Stopped {sum(breaks)} of {len(breaks)} breaches: {verdict(sum(breaks) >= 0.9 * len(breaks), '90%')}"
    )
    print(f"Stopped {sum(alikes)} of {len(alikes)} look-alikes: {verdict(not any(alikes), 'none')}")


def fill(familiar: Familiar, project: Path, count: int) -> None:
    """A third forbid a target of one program, a third a program each, and a third a folder."""
    lines = []
    for number in range(count):
        field, pattern = [
            ("forbids_commands", f"make target-{number}"),
            ("forbids_commands", f"tool-{number} deploy"),
            ("forbids_edits", f"src/part-{number}/**"),
        ][number % 3]
        fact = {"record": "fact", "id": f"rule-{number}", "content": f"Rule {number}: avoid {pattern}."}
        check = {"kind": "instruction", "project": str(project), "check_mode": "once", field: [pattern]}
        lines.append(json.dumps(fact | check))
    familiar.run("import-knowledge", "-", input="\n".join(lines))
    familiar.tool("consolidate")
    familiar.tool("search_knowledge", query="avoid")  # so that indexing is over


def time_actions(familiar: Familiar, project: Path, rounds: int) -> None:
    """In one conversation, each as a new subagent's, so that a stop is never spent."""
    for name, action in TIMED.items():
        assert is_stopped(familiar, action, project) == name.endswith("stopped"), name
    cases = {name: (action, project) for name, action in TIMED.items()}
    cases[ELSEWHERE] = (TIMED["a near miss"], project.with_name("project-0"))
    samples = defaultdict(list)
    for _ in range(rounds):
        samples[BARE].append(process_ms([sys.executable, "-IS", "-c", "pass"], familiar.env))
        for name, (action, folder) in cases.items():
            payload = payload_for(action, folder) | {"session_id": folder.name, "agent_id": uuid.uuid4().hex}
            samples[name].append(hook_ms(familiar, payload))
    print_times(samples)
    worst = max(map(median, samples.values())) / median(samples[BARE])
    print(f"At most {worst:.2f}x a bare interpreter: {verdict(worst <= 3, '3x')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instructions", nargs="?", type=Path, default=INSTRUCTIONS)
    parser.add_argument("--checks", type=int, default=1000, help="0 leaves out the timing")
    parser.add_argument("--rounds", type=int, default=60)
    arguments = parser.parse_args()
    with installation() as familiar:
        score(familiar.start(), arguments.instructions)
        if arguments.checks:
            project = repository(familiar, "crowded")
            fill(familiar, project, arguments.checks)
            print(f"With {arguments.checks:,} checks in the project:")
            time_actions(familiar, project, arguments.rounds)


if __name__ == "__main__":
    main()
