"""Hooks and the Commands pages with a million stored runs, beside an empty store and a bare interpreter."""

import argparse
import time
from collections import defaultdict
from statistics import median

import httpx

from benchmarks.harness import captured_payload, installation, verdict
from benchmarks.hooks import prepare_hooks, print_times, time_hooks
from tests.support.familiar import Familiar

PAGES = ["", "cmdmemory/lesson/", "cmdmemory/lesson/?q=tool-77", "cmdmemory/rule/", "cmdmemory/neverallow/"]
AGE = "datetime('now', '-' || (i * 5 % 5000000) || ' seconds')"  # two months, so that nothing is pruned
NEW_KEY = "printf('%032x', i)"  # in order, which fills an index far sooner than random keys


def multiply(familiar: Familiar, table: str, count: int, **columns: str) -> None:
    """Copy the table's first row. `columns` are SQL expressions of the copy's number, `i`."""
    names = [
        row[1] for row in familiar.sql(f"PRAGMA table_info({table})") if row[1] != "id" or "id" in columns
    ]
    familiar.sql(
        f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) "
        f"INSERT INTO {table} ({', '.join(names)}) "
        f"SELECT {', '.join(columns.get(name, name) for name in names)} "
        f"FROM n, (SELECT * FROM {table} LIMIT 1)"
    )


def fill(familiar: Familiar, runs: int) -> None:
    """All in the one project that is then timed, which is the worst case."""
    familiar.start()
    for name in ("PostToolUseFailure-nonzero-exit", "PostToolUse-success"):
        familiar.api.post("/api/hooks/claude-code", json=captured_payload(name))
    familiar.api.post("/api/commands/revoke", json={"command": "docker ps", "cwd": "/home/user/demo"})
    familiar.stop()
    rows, command = runs // 10, "'tool-' || i"
    multiply(familiar, "config_hookreceipt", runs, id=NEW_KEY)
    multiply(familiar, "cmdmemory_conversation", runs // 100, key=NEW_KEY)
    multiply(
        familiar, "cmdmemory_run", runs, tool_use_id=NEW_KEY, occurred_at=AGE, conversation_id="1 + i / 101"
    )
    multiply(familiar, "cmdmemory_tally", rows, key=NEW_KEY, command=command)
    multiply(
        familiar, "cmdmemory_rule", rows, key=NEW_KEY, command=command, success_count="2", changed_at=AGE
    )
    lesson = {
        "signature": "'cause ' || i",
        "failure_count": "2",
        "fix": "'make tool-' || i",
    }
    spread = AGE.replace("i * 5", "i * 50")
    multiply(
        familiar,
        "cmdmemory_lesson",
        rows,
        key=NEW_KEY,
        command=command,
        last_failed_at=spread,
        fixed_at=spread,
        **lesson,
    )
    multiply(familiar, "cmdmemory_spelling", rows, lesson_id="1 + i", command=command, stem=command)


def time_pages(familiar: Familiar) -> float:
    slowest = 0.0
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
        browser.get(familiar.run("open", "--print").stdout.strip())
        for page in PAGES:
            times = []
            for _ in range(5):
                started = time.perf_counter()
                response = browser.get(f"{familiar.url}/admin/{page}").raise_for_status()
                times.append(time.perf_counter() - started)
            if "login" in response.url.path:
                raise SystemExit("The login link did not work.")
            print(f"  /admin/{page:<30} {median(times) * 1000:5.0f} ms")
            slowest = max(slowest, median(times))
    return slowest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=100)
    arguments = parser.parse_args()
    with installation() as empty, installation() as full:
        fill(full, arguments.runs)
        samples: dict[Familiar, dict[str, list[float]]] = {empty: defaultdict(list), full: defaultdict(list)}
        for familiar in samples:
            prepare_hooks(familiar)
            time_hooks(familiar.start(), 3)
        # In turns, so that a busy moment costs both stores as much.
        for _ in range(arguments.rounds):
            for familiar, times in samples.items():
                for event, taken in time_hooks(familiar, 1).items():
                    times[event] += taken
        worst = 0.0
        for familiar, title in ((empty, "Empty:"), (full, f"With {arguments.runs:,} runs:")):
            print(title)
            worst = max(worst, print_times(samples[familiar]))
        growth = max(median(samples[full][event]) / median(times) for event, times in samples[empty].items())
        print(f"At most {worst:.2f}x a bare interpreter: {verdict(worst <= 3, '3x')}")
        print(f"At most {growth:.2f}x the empty store: {verdict(growth <= 1.2, '1.2x')}")
        print(f"Pages, with {arguments.runs // 10:,} lessons and as many rules:")
        print(verdict(time_pages(full) < 1, "under a second"))


if __name__ == "__main__":
    main()
