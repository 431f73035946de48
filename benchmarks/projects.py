"""A conversation's start among many projects, beside one search in the same run."""

import argparse
import subprocess
from pathlib import Path
from statistics import median

from benchmarks.harness import p95, verdict
from benchmarks.search import store, timed
from tests.support import postgres
from tests.support.familiar import Familiar

ROUNDS, MESSAGES, LEAST_BRIEFING = 100, 20_000, 2000


def make_repository(folder: Path) -> str:
    folder.mkdir(parents=True)
    for arguments in (["init", "-q"], ["remote", "add", "origin", f"git@example.org:ada/{folder.name}.git"]):
        subprocess.run(["git", "-C", folder, *arguments], check=True)
    return str(folder)


def start(familiar: Familiar, folder: str, number: int) -> None:
    payload = {"hook_event_name": "SessionStart", "session_id": f"start-{number}", "cwd": folder}
    briefing = familiar.api.post("/api/hooks/claude-code", json=payload).text
    assert len(briefing) > LEAST_BRIEFING and Path(folder).name in briefing, briefing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--projects", type=int, default=200)
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL server")
    arguments = parser.parse_args()
    with store(postgres.create_database() if arguments.postgres else None) as (familiar, writer):
        folders = [
            make_repository(familiar.home / f"project-{number}") for number in range(arguments.projects)
        ]
        # A fifth of the rows are personal.
        writer.projects_of_facts = writer.projects_of_conversations = (*folders, *[""] * (len(folders) // 4))
        writer.add_messages(MESSAGES)
        writer.fill(arguments.facts)
        familiar.start().tool("search_knowledge", query=writer.question())
        times: dict[str, list[float]] = {"a start's hook": [], "one search": []}
        for number in range(ROUNDS):
            times["a start's hook"].append(timed(start, familiar, folders[number % len(folders)], number))
            times["one search"].append(timed(familiar.tool, "search_knowledge", query=writer.question()))
    print(f"{arguments.facts:,} facts, {arguments.projects} projects")
    for name, samples in times.items():
        print(f"{name:16} p50 {median(samples):6.1f} ms   p95 {p95(samples):6.1f} ms")
    ratio = median(times["a start's hook"]) / median(times["one search"])
    print(f"A start costs {ratio:.2f} times one search, which {verdict(ratio <= 2, 'at most 2')}")


if __name__ == "__main__":
    main()
