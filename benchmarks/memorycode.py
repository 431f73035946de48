"""Plays MemoryCode's dialogues through the hooks, with no model, and scores the coding rules that are given.

Each line of PATH has a dialogue's `sessions`, and the `rules` that are in force at its end. Each rule's
`prompt` is sent in a new conversation. The rule is given if one line of the briefing or of the prompt's
context matches all of its `keys`, and outdated if none does but a line matches one of `stale`.
"""

import argparse
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.harness import installation, verdict
from benchmarks.replay import Conversation, read_rows, repository, states
from tests.support.embedding import MODEL_ENV, download_both_models
from tests.support.familiar import Familiar


def play(familiar: Familiar, folder: str, sessions: list[list[dict[str, str]]]) -> None:
    """One conversation a day, up to yesterday."""
    for number, messages in enumerate(sessions):
        began = datetime.now(UTC) - timedelta(days=len(sessions) - number)
        conversation = Conversation(familiar, folder, began)
        conversation.start()
        for message in messages:
            conversation.say(message["role"], message["text"])
        conversation.end()


def outcome(familiar: Familiar, folder: str, rule: dict[str, Any]) -> str:
    """The prompt is recorded like any other, so no conversation is ended and learned from."""
    conversation = Conversation(familiar, folder, datetime.now(UTC) - timedelta(minutes=5))
    lines = f"{conversation.start()}\n{conversation.say('user', rule['prompt'])}".splitlines()
    if any(states(line, rule["keys"]) for line in lines):
        return "given"
    return "outdated" if any(states(line, keys) for line in lines for keys in rule["stale"]) else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--only", type=int, nargs="+", help="dialogues by their place in the file, from 1")
    parser.add_argument("--verbose", action="store_true", help="list the facts, and the rules not given")
    arguments = parser.parse_args()
    download_both_models()
    counts: Counter[str] = Counter()
    for place, dialogue in enumerate(read_rows(arguments.path), 1):
        if arguments.only and place not in arguments.only:
            continue
        with installation() as familiar:
            familiar.env |= MODEL_ENV
            familiar.configure(consolidation={"triggers": []})
            folder = repository(familiar.start(), "work")
            play(familiar, folder, dialogue["sessions"])
            facts = familiar.sql("SELECT kind, content FROM knowledge_fact WHERE status = 'active'")
            outcomes = [(outcome(familiar, folder, rule), rule) for rule in dialogue["rules"]]
        given = sum(result == "given" for result, _rule in outcomes)
        print(f"Dialogue {place}: {given} of {len(outcomes)} given, from {len(facts)} facts", flush=True)
        if arguments.verbose:
            print(*(f"  {kind}: {text}" for kind, text in facts), sep="\n")
            print(
                *(f"  {result}: {rule['rule']}" for result, rule in outcomes if result != "given"), sep="\n"
            )
        counts.update(result for result, _rule in outcomes)
        counts.update(rules=len(outcomes), changed=sum(bool(rule["stale"]) for _result, rule in outcomes))
    enough, current = counts["given"] >= 0.7 * counts["rules"], 5 * counts["outdated"] <= counts["changed"]
    print(f"Given: {counts['given']} of {counts['rules']}, which {verdict(enough, '70%')}")
    print(
        f"Outdated: {counts['outdated']} of {counts['changed']} changed, which {verdict(current, 'a fifth')}"
    )
    sys.exit(not (enough and current))


if __name__ == "__main__":
    main()
