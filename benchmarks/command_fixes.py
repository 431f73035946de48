"""Plays people's real Claude Code transcripts through the hooks, and lists each fix for a reader to judge.

    python -m benchmarks.command_fixes FOLDER

FOLDER is laid out as for `benchmarks.real`. For each person it prints every fix after the conversation that
taught it, every lesson as it enters the briefing, and every distinct reminder. The commands are only text,
and are never run.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from benchmarks.harness import installation, verdict
from benchmarks.replay import Conversation, play_transcripts, read_rows, states
from cmdmemory.limits import LONGEST_REMINDER
from tests.support.familiar import Familiar

_REMINDER = re.compile(r"(?m)^Familiar (?:remembers trouble|has seen this cause).*(?:\n- \w+: .*)+")


def learned_fixes(familiar: Familiar) -> list[str]:
    lessons = familiar.api.get("/api/commands/lessons?page_size=1000").json()["results"]
    return [
        f"{row['command']!r} failed with {row['signature']!r}: "
        f"{'first' if row['fix_is_step'] else 'instead'} {row['fix']!r}"
        for row in lessons
        if row["fix"] and row["project"]
    ]


def briefed_lessons(conversation: Conversation) -> list[str]:
    lines = conversation.given[0].text.splitlines()
    return [re.sub(r" \([^()]*\)$", "", line) for line in lines if "If `" in line]


def play_person(folder: Path) -> dict[str, Conversation]:
    conversations: dict[str, Conversation] = {}
    seen: set[str] = set()
    with installation() as familiar:
        for number, conversation in enumerate(play_transcripts(familiar.start(), folder), start=1):
            conversations[conversation.id] = conversation
            for title, lines in (
                ("briefed", briefed_lessons(conversation)),
                ("learned", learned_fixes(familiar)),
            ):
                for line in (line for line in lines if line not in seen):
                    print(f"  conversation {number}, {title}: {line}", flush=True)
                seen.update(lines)
    return conversations


def report_reminders(conversations: dict[str, Conversation]) -> None:
    texts = [
        text
        for one in conversations.values()
        for given in one.given
        for text in _REMINDER.findall(given.text)
    ]
    gists = Counter(" ".join(re.findall(r"(?m)^- (?:command|advice|fix): (.*)", text)) for text in texts)
    for gist, count in gists.most_common():
        print(f"  reminded {count} times: {gist}")
    longest = max((len(text.encode()) for text in texts), default=0)
    fits = verdict(longest <= LONGEST_REMINDER, f"{LONGEST_REMINDER} at most")
    print(f"{len(texts)} reminders. The longest has {longest} bytes, which {fits}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    labels = [label for label in read_rows(folder / "labels.jsonl") if label["source"] == "command"]
    for person in sorted(path for path in folder.iterdir() if path.is_dir()):
        print(f"Person {person.name}")
        conversations = play_person(person)
        report_reminders(conversations)
        for label in (label for label in labels if label["who"].lower() == person.name):
            # The first of these is a mistake's second conversation.
            later = [conversations[occasion["conversation"]] for occasion in label["again"][1:]]
            briefed = sum(any(states(line, label["keys"]) for line in briefed_lessons(one)) for one in later)
            if later:
                print(
                    f"In {briefed} of {len(later)} briefings from its third conversation on: {label['text']}"
                )


if __name__ == "__main__":
    main()
