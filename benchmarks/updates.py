"""Scores consolidation on labelled pairs of facts, through a real server.

Each line of PATH has an `old` fact, a `new` one and their `relation`: duplicate, supersedes or coexists.
A provider other than the heuristic is really called, with your own login or FAMILIAR_API_KEY.
"""

import argparse
import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import installation, verdict
from tests.support.familiar import Familiar

TABLE = Path(__file__).parent.parent / "tests" / "data" / "updates.jsonl"
# The label, the outcomes that count for it, and the share that must have one of them.
TARGETS = (("coexists", ("kept", "conflict"), 1.0), ("supersedes", ("superseded", "conflict"), 0.6))
EXPECTED = {"coexists": ["kept"], "supersedes": ["superseded", "conflict"], "duplicate": ["merged"]}

Pair = dict[str, str]


def consolidate_pairs(familiar: Familiar, pairs: list[Pair]) -> list[str]:
    """What became of each pair. Each has a project of its own, so that no two pairs meet."""
    for side in ("old", "new"):
        for number, pair in enumerate(pairs):
            familiar.tool("capture_fact", content=pair[side], project=str(number))
        if reason := familiar.json("consolidate", timeout=None)["fallback_reason"]:
            sys.exit(f"The heuristic stood in for the provider: {reason}")
    statuses: dict[str, list[str]] = {str(number): [] for number in range(len(pairs))}
    facts = "knowledge_fact f JOIN config_project p ON p.id = f.project_id"
    for project, status in familiar.sql(f"SELECT p.name, status FROM {facts} ORDER BY f.id"):
        statuses[project].append(status)
    in_doubt = familiar.sql(f"SELECT p.name FROM {facts} JOIN knowledge_conflict ON f.id = older_id")
    outcomes = {("active",): "merged", ("superseded", "active"): "superseded", ("active", "active"): "kept"}
    return [
        "conflict" if (project,) in in_doubt else outcomes.get(tuple(found), "new one lost")
        for project, found in statuses.items()
    ]


def use_provider(familiar: Familiar, options: argparse.Namespace) -> None:
    given = {"base_url": options.base_url, "model": options.model}
    intelligence: dict[str, object] = {"max_calls_per_day": 10_000}
    if options.provider != "heuristic":
        intelligence |= {options.provider: {key: value for key, value in given.items() if value}}
        # The provider needs the person's login; the store stays the temporary one.
        own = {name: value for name, value in os.environ.items() if name != "FAMILIAR_DATABASE_URL"}
        familiar.env = own | familiar.env | {name: own[name] for name in ("HOME", "PATH")}
    familiar.env |= {"FAMILIAR_PROVIDER": options.provider, "FAMILIAR_HOME": str(familiar.data)}
    familiar.configure(intelligence=intelligence, consolidation={"triggers": [], "max_wait_minutes": 0})


def report(pairs: list[Pair], outcomes: list[str]) -> bool:
    for pair, outcome in zip(pairs, outcomes, strict=True):
        if outcome not in EXPECTED[pair["relation"]]:
            print(f"  {pair['relation']:<10} {outcome:<10} {pair['old']} | {pair['new']}")
    found = defaultdict(list)
    for pair, outcome in zip(pairs, outcomes, strict=True):
        language = "Chinese" if re.search("[\u4e00-\u9fff]", pair["old"]) else "English"
        found[language, pair["relation"]].append(outcome)
    passed = True
    for language in ("English", "Chinese"):
        for label, good, share in (target for target in TARGETS if found[language, target[0]]):
            count, total = (
                sum(outcome in good for outcome in found[language, label]),
                len(found[language, label]),
            )
            passed &= (met := count >= share * total)
            print(
                f"{language}, {label}: {count} of {total} {' or '.join(good)}; {verdict(met, f'{share:.0%}')}"
            )
        for label, outcome in (("coexists", "conflict"), ("duplicate", "merged"), ("duplicate", "conflict")):
            theirs = found[language, label]
            print(f"{language}, {label}: {theirs.count(outcome)} of {len(theirs)} {outcome}")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, default=TABLE)
    parser.add_argument("--provider", choices=["heuristic", "cli", "api"], default="heuristic")
    parser.add_argument("--model", help="the provider's model")
    parser.add_argument("--base-url", help="the endpoint of the api provider")
    options = parser.parse_args()
    pairs = [json.loads(line) for line in options.path.read_bytes().splitlines() if line.strip()]
    with installation() as familiar:
        use_provider(familiar, options)
        outcomes = consolidate_pairs(familiar.start(), pairs)
    sys.exit(not report(pairs, outcomes))


if __name__ == "__main__":
    main()
