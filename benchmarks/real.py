"""Plays people's real Claude Code transcripts through the hooks, and scores what the assistant was given.

FOLDER has one folder of transcripts for each person, and labels.jsonl: the lasting things that came up, with
the occasions on which each came up `again`. A text states a thing if it matches all of its `keys`.

Spoke: typed prompts that got any context. In time: of each label's occasions but the first, those before
which a line of that conversation had stated it, other than a quoted exchange or a summary. Kept: labels that
an active fact or lesson states at the end.
"""

import argparse
import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.harness import installation, verdict
from benchmarks.replay import NO_JOB_AT_THE_END, Conversation, play_transcripts, read_rows, states
from tests.support.embedding import MODEL_ENV, download_both_models
from tests.support.familiar import Familiar

Label = dict[str, Any]

_FROM_A_CONVERSATION = re.compile(r"- (?:user|assistant|asked|done|files|left|commits?): ")


def told_in_time(label: Label, conversations: dict[str, Conversation]) -> list[bool]:
    told = []
    for occasion in label["again"][1:]:
        given = conversations[occasion["conversation"]].given
        earlier = [one.text for one in given if one.at <= datetime.fromisoformat(occasion["at"])]
        lines = [line for line in "\n".join(earlier).splitlines() if not _FROM_A_CONVERSATION.match(line)]
        told.append(any(states(line, label["keys"]) for line in lines))
    return told


def kept_texts(familiar: Familiar) -> tuple[list[str], list[str]]:
    """The active facts, and the lessons."""
    facts = familiar.api.get("/api/knowledge/facts?status=active&page_size=1000").json()["results"]
    lessons = familiar.json("summary")["lessons"]
    return (
        [f"{fact.get('kind', '')}: {fact['content']} {fact.get('files') or ''}" for fact in facts],
        [json.dumps(lesson, ensure_ascii=False) for lesson in lessons],
    )


def report(familiar: Familiar, conversations: dict[str, Conversation], labels: list[Label]) -> None:
    facts, lessons = kept_texts(familiar)
    print(*(f"  {fact}" for fact in facts), sep="\n")
    in_time: list[bool] = []
    kept = 0
    for label in labels:
        told = told_in_time(label, conversations)
        is_kept = any(states(text, label["keys"]) for text in facts + lessons)
        print(f"  {'kept' if is_kept else 'lost'}, {sum(told)} of {len(told)} in time: {label['text']}")
        in_time += told
        kept += is_kept
    given = [one for conversation in conversations.values() for one in conversation.given]
    prompts = [one for one in given if one.hook == "UserPromptSubmit" and not one.cause.startswith("<task-")]
    spoke = sum(bool(one.text) for one in prompts) / len(prompts)
    at_start = sum(len(one.text.encode()) for one in given if one.hook == "SessionStart") // len(
        conversations
    )
    later = sum(len(one.text.encode()) for one in given if one.hook != "SessionStart") // len(conversations)
    [(calls,)] = familiar.sql("SELECT COUNT(*) FROM knowledge_modelcall")
    print(f"{len(conversations)} conversations, {calls} model calls, {len(facts)} facts")
    print(f"Kept: {kept} of {len(labels)}")
    least = 0.7 if calls else 0.3
    often_enough = verdict(sum(in_time) >= least * len(in_time), f"{least:.0%}")
    print(f"In time: {sum(in_time)} of {len(in_time)}, which {often_enough}")
    print(f"Spoke: {spoke:.0%} of {len(prompts)} prompts, which {verdict(spoke <= 0.2, '20% at most')}")
    print(f"Bytes for a conversation: {at_start} in briefings, {later} after the start")


def write_given(path: Path, conversations: dict[str, Conversation]) -> None:
    with path.open("a", encoding="utf-8") as file:
        for conversation in conversations.values():
            for one in conversation.given:
                if one.text or one.hook == "UserPromptSubmit":
                    file.write(
                        json.dumps({"conversation": conversation.id} | one._asdict(), default=str) + "\n"
                    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", help="one person's folder")
    parser.add_argument("--base-url", help="an OpenAI-compatible endpoint to read with; by default no model")
    parser.add_argument("--model", default="model")
    parser.add_argument("--given", type=Path, help="append each prompt, and all that was given, to this file")
    arguments = parser.parse_args()
    download_both_models()
    labels = read_rows(arguments.folder / "labels.jsonl")
    for person in sorted(path for path in arguments.folder.iterdir() if path.is_dir()):
        if arguments.only not in (None, person.name):
            continue
        print(f"Person {person.name}")
        with installation() as familiar:
            familiar.env |= MODEL_ENV
            options: dict[str, Any] = {"consolidation": NO_JOB_AT_THE_END}
            if arguments.base_url:
                familiar.env["FAMILIAR_PROVIDER"] = "api"
                api = {"base_url": arguments.base_url, "model": arguments.model}
                api |= {"context_tokens": 32_000, "timeout_ms": 600_000}
                options["intelligence"] = {"api": api, "max_calls_per_day": 10_000}
            familiar.configure(**options)
            conversations = {one.id: one for one in play_transcripts(familiar.start(), person)}
            report(familiar, conversations, [one for one in labels if one["who"].lower() == person.name])
        if arguments.given:
            write_given(arguments.given, conversations)


if __name__ == "__main__":
    main()
