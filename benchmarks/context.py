"""Hooks on a large store: a start and a prompt beside one search, and tools beside a bare interpreter."""

import argparse
import sys
import threading
import time
import uuid
from collections import defaultdict
from statistics import median
from typing import TYPE_CHECKING, Any

from benchmarks.harness import captured_payload, hook_ms, p95, process_ms, verdict
from benchmarks.search import store, timed
from tests.support.familiar import Familiar

if TYPE_CHECKING:
    from benchmarks.search_store import Writer

SEARCH, START, PROMPT = "search_knowledge", "SessionStart", "UserPromptSubmit"
CHANGED = "a prompt, after a write"
BARE, TOOL, BUSY = "bare interpreter", "a tool's hook", "the same, during recall"
KNOWN_FILE, UNKNOWN_FILE = "a file that has memory", "a file that has none"
FOLDER = "/work/alpha"


def post(familiar: Familiar, event: str, session: str, prompt: str = "") -> bool:
    """Whether any context came back."""
    payload = {"hook_event_name": event, "session_id": session, "cwd": FOLDER, "prompt": prompt}
    return bool(familiar.api.post("/api/hooks/claude-code", json=payload).raise_for_status().json())


def tool_hook_ms(familiar: Familiar) -> float:
    return hook_ms(familiar, captured_payload("PostToolUse-success"))


def reading(path: str, session: str) -> dict[str, Any]:
    call = {
        "tool_name": "Read",
        "tool_input": {"file_path": f"{FOLDER}/{path}"},
        "tool_use_id": uuid.uuid4().hex,
    }
    return {"hook_event_name": "PreToolUse", "session_id": session, "cwd": FOLDER, **call}


def measure(familiar: Familiar, writer: "Writer", files: list[str], rounds: int) -> dict[str, list[float]]:
    for tool in (SEARCH, "search_events"):
        if notice := familiar.tool(tool, query=writer.question())["notice"]:
            raise SystemExit(notice)
    if not (post(familiar, START, "first") and post(familiar, PROMPT, "first", writer.question())):
        raise SystemExit("The hooks gave no context, so there is nothing to time.")
    if "commit" not in str(familiar.hook(reading(files[0], "first"))):
        raise SystemExit("A file's hook gave no commit, so there is nothing to time.")
    times = defaultdict(list)
    for _ in range(rounds):
        question, session = writer.question(), str(uuid.uuid4())
        times[SEARCH].append(timed(familiar.tool, SEARCH, query=writer.question()))
        times[START].append(timed(post, familiar, START, session))
        times[PROMPT].append(timed(post, familiar, PROMPT, session, question))
        times[BARE].append(process_ms([sys.executable, "-IS", "-c", "pass"], familiar.env))
        times[TOOL].append(tool_hook_ms(familiar))
        for name, path in ((KNOWN_FILE, writer.random.choice(files)), (UNKNOWN_FILE, "src/part7/new.py")):
            times[name].append(hook_ms(familiar, reading(path, session)))
        recalling = threading.Thread(target=post, args=(familiar, PROMPT, session, writer.question()))
        recalling.start()
        time.sleep(0.002)  # so that the prompt arrives first
        times[BUSY].append(tool_hook_ms(familiar))
        recalling.join()
        familiar.tool("capture_fact", content=writer.sentence())
        familiar.tool("consolidate")
        times[CHANGED].append(timed(post, familiar, PROMPT, session, writer.question()))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "size", type=int, nargs="?", default=100_000, help="of facts, of events and of commits"
    )
    parser.add_argument("--rounds", type=int, default=60)
    arguments = parser.parse_args()
    with store() as (familiar, writer):
        writer.fill(arguments.size)
        writer.add_messages(arguments.size)
        files = writer.add_files(arguments.size, "alpha")
        times = measure(familiar.start(), writer, files, arguments.rounds)
    for name, samples in times.items():
        print(f"{name:24} p50 {median(samples):6.1f} ms   p95 {p95(samples):6.1f} ms")
    targets = [(name, SEARCH, 2) for name in (START, PROMPT, CHANGED)]
    targets += [(name, BARE, 3) for name in (TOOL, BUSY, KNOWN_FILE, UNKNOWN_FILE)]
    for name, baseline, most in targets:
        ratio = median(times[name]) / median(times[baseline])
        print(f"{name}: {ratio:.2f} times {baseline}, which {verdict(ratio <= most, f'at most {most}')}")


if __name__ == "__main__":
    main()
