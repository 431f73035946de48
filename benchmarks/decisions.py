"""Scores whether a past decision is given when a new conversation works on its file, with no model.

FOLDER holds sde-bench's tasks.jsonl and decoys.jsonl. One repository has each decision in a conversation
among the decoys, and a second has it only in a commit. A decision is given if the briefing, the bug report, a
read of its file and an edit of it together state it, the last three in at most 3,000 bytes.
"""

import argparse
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.harness import installation, verdict
from benchmarks.replay import NO_JOB_AT_THE_END, Conversation, git, read_rows, repository, states
from tests.support.embedding import MODEL_ENV, download_both_models
from tests.support.familiar import Familiar

Task = dict[str, Any]

MOST_BYTES, AMONG_THE_FIRST = 3000, 100


def converse(familiar: Familiar, folder: str, at: datetime, messages: list[Task], file: str = "") -> None:
    conversation = Conversation(familiar, folder, at)
    conversation.start()
    for message in messages:
        if file and message is messages[-1]:
            conversation.use("Edit", file)
        conversation.say(message["role"], message["text"])
    conversation.end()


def commit(familiar: Familiar, folder: str, file: str, message: str) -> None:
    path = Path(folder, file)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as source:
        source.write("pass\n")
    git(familiar, folder, "add", file)
    git(familiar, folder, "commit", "-m", message)


def is_given(familiar: Familiar, folder: str, task: Task, *, verbose: bool) -> bool:
    conversation = Conversation(familiar, folder, datetime.now(UTC) - timedelta(hours=1))
    briefing = conversation.start()
    steps = [conversation.say("user", task["bug_report"])]
    steps += [conversation.use(tool, task["file"]) for tool in ("Read", "Edit")]
    given = states("\n".join([briefing, *steps]), task["keys"]) and len("".join(steps).encode()) <= MOST_BYTES
    if verbose or not given:
        print(f"{'Given' if given else 'Missed'}: {task['name']}", *filter(None, steps), sep="\n")
    return given


def score(tasks: list[Task], decoys: list[list[Task]], *, in_commits: bool, verbose: bool) -> None:
    history = [(messages, "") for messages in decoys]
    for number, task in enumerate([] if in_commits else tasks):
        history.insert(number * AMONG_THE_FIRST // len(tasks), (task["conversation"], task["file"]))
    with installation() as familiar:
        familiar.env |= MODEL_ENV
        familiar.configure(consolidation=NO_JOB_AT_THE_END)
        folder, began = repository(familiar.start(), "work"), datetime.now(UTC) - timedelta(days=60)
        for number, (messages, file) in enumerate(history):
            converse(familiar, folder, began + timedelta(hours=6 * number), messages, file)
        for task in tasks if in_commits else []:
            for message in (task["commit"], task["later_commit"]):
                commit(familiar, folder, task["file"], message)
        familiar.tool("consolidate")
        familiar.tool("search_events", query="ready")  # waits for the model and the index
        given = sum(is_given(familiar, folder, task, verbose=verbose) for task in tasks)
    source = "commits" if in_commits else "conversations"
    print(f"From {source}: {given} of {len(tasks)} given, which {verdict(given >= 0.75 * len(tasks), '75%')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="show all that was given")
    arguments = parser.parse_args()
    download_both_models()
    tasks, decoys = (read_rows(arguments.folder / name) for name in ("tasks.jsonl", "decoys.jsonl"))
    for in_commits in (False, True):
        score(tasks, decoys, in_commits=in_commits, verbose=arguments.verbose)


if __name__ == "__main__":
    main()
