"""Replays failure stories through the hook route, and scores what a later conversation is told.

    python -m benchmarks.command_stories [FILE ...]

A story begins `=== title => expected`, where `expected` is part of the fix, `none` if none of its commands
is one, or `silence` if nothing may be said at all. Then `! command` fails and `$ command` works, each
followed by its output, and `~ path` is an edit. The commands are only text, and are never run.
"""

import re
import sys
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.command_tables import TABLES, Score
from benchmarks.harness import installation

STORIES = TABLES / "stories"
Post = Callable[[dict[str, Any]], dict[str, Any]]


@dataclass(frozen=True)
class Story:
    title: str
    expected: str
    steps: list[tuple[str, str, str]]  # mark, command, output

    def detours(self) -> list[str]:
        failed = self.steps[0][1]
        return [
            text
            for mark, text, _ in self.steps
            if mark == "$" and text != failed and self.expected not in text
        ]


def read_stories(text: str) -> Iterator[Story]:
    for story in re.split(r"(?m)^=== ", text)[1:]:
        heading, _, body = story.partition("\n")
        title, _, expected = heading.partition(" => ")
        yield Story(title, expected, re.findall(r"(?ms)^([!$~]) ([^\n]*)\n(.*?)(?=^[!$~] |\Z)", body))


def replay(story: Story, post: Post) -> str:
    """What the model is told when the story, played once, starts again in two new conversations."""
    folder, told = f"/work/{uuid.uuid4().hex}", []
    for number, steps in enumerate([story.steps, story.steps[:1], story.steps[:1]]):
        for step in steps:
            for payload in _payloads(*step, folder):
                reply = post(payload | {"cwd": folder, "session_id": f"{folder}-{number}"})
                if number:
                    told.append(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))
    return "\n".join(filter(None, told))


def _payloads(mark: str, text: str, output: str, folder: str) -> list[dict[str, Any]]:
    if mark == "~":
        return [
            {
                "hook_event_name": "PostToolUse",
                "tool_name": "Edit",
                "tool_input": {"file_path": f"{folder}/{text}"},
            }
        ]
    call = {"tool_name": "Bash", "tool_input": {"command": text}, "tool_use_id": uuid.uuid4().hex}
    output = output.replace("/work/app", folder)
    ending: dict[str, Any] = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output}}
    if mark == "!":
        ending = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{output}"}
    return [call | {"hook_event_name": "PreToolUse"}, call | ending]


def score_stories(text: str, post: Post) -> list[Score]:
    stories = list(read_stories(text))
    missed, misled, nagged = [], [], []
    for story in stories:
        told = replay(story, post)
        fixes = " ".join(dict.fromkeys(re.findall(r"(?m)^- fix: (.*)", told)))
        quoted = [f" && {fix} && " for fix in re.findall(r"`([^`]*)`", fixes)]
        if story.expected == "silence":
            nagged += [story.title] if told else []
        elif any(f" && {detour} && " in fix for detour in story.detours() for fix in quoted):
            misled.append(f"{story.title}: {fixes}")
        if story.expected not in {"silence", "none"} and story.expected not in fixes:
            missed.append(f"{story.title}: {fixes}")
    quiet, unfixed = (sum(story.expected == word for story in stories) for word in ("silence", "none"))
    scores = [
        Score("fixes not learned", missed, len(stories) - quiet - unfixed, tolerated=0.15),
        Score("stories with a detour given as the fix", misled, len(stories) - quiet),
        Score("look-arounds reminded", nagged, quiet),
    ]
    return [score for score in scores if score.total]


def main() -> None:
    with installation() as familiar:
        api = familiar.start().api
        for path in [Path(name) for name in sys.argv[1:]] or sorted(STORIES.glob("*.txt")):
            print(path.name)
            for score in score_stories(
                path.read_text(), lambda payload: api.post("/api/hooks/claude-code", json=payload).json()
            ):
                print(score)


if __name__ == "__main__":
    main()
