"""A start's and a prompt's hook on a large store, beside one search; and a tool's hook while recall runs."""

import argparse
import json
import os
import sys
import threading
import time
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import TYPE_CHECKING

import django

from benchmarks.harness import captured_payload, installation, p95, process_ms, verdict
from benchmarks.search import timed
from tests.support.embedding import MODEL_ENV, download_model
from tests.support.familiar import Familiar

if TYPE_CHECKING:
    from benchmarks.search_store import Writer

PER_CONVERSATION, BATCH = 50, 100
PROJECTS = ("alpha", "beta", "gamma", "delta", "")
SEARCH, START, PROMPT = "search_knowledge", "SessionStart", "UserPromptSubmit"
BARE, TOOL, BUSY = "bare interpreter", "a tool's hook", "the same, during recall"


def add_events(writer: "Writer", size: int) -> None:
    """Prompts and replies in turn, over five years, which is the most that recall could have to search."""
    from django.db import transaction

    from knowledge.models import Event, Session
    from knowledge.search.engines import engine_for
    from knowledge.search.engines.base import run
    from knowledge.search.terms import SAID, distinct_terms

    engine, count = engine_for(Event), size // PER_CONVERSATION
    for first in range(0, count, BATCH):
        with transaction.atomic():
            rows = []
            for number in range(first, min(first + BATCH, count)):
                at = datetime.now(UTC) - timedelta(days=1800 * (1 - number / count))
                session = Session.objects.create(
                    project=PROJECTS[number % len(PROJECTS)], started_at=at, last_activity_at=at
                )
                rows += [
                    Event(
                        session=session, sequence=place, role=role, content=writer.sentence(), occurred_at=at
                    )
                    for place, role in enumerate(["user", "assistant"] * (PER_CONVERSATION // 2))
                ]
            texts = {event.pk: event.content or "" for event in Event.objects.bulk_create(rows)}
            engine.add_terms({pk: [*distinct_terms(text), SAID] for pk, text in texts.items()})
            engine.add_vectors(writer.embedder.name, {pk: writer.vector(text) for pk, text in texts.items()})
            run(f"DELETE FROM {engine.backlog}")


def post(familiar: Familiar, event: str, session: str, prompt: str = "") -> bool:
    """Whether any context came back."""
    payload = {"hook_event_name": event, "session_id": session, "cwd": "/work/alpha", "prompt": prompt}
    return bool(familiar.api.post("/api/hooks/claude-code", json=payload).raise_for_status().json())


def tool_hook_ms(familiar: Familiar) -> float:
    body = json.dumps(captured_payload("PostToolUse-success")).encode()
    return process_ms(familiar.hook_command(), familiar.env, body)


def measure(familiar: Familiar, writer: "Writer", rounds: int) -> dict[str, list[float]]:
    for tool in (SEARCH, "search_events"):
        if notice := familiar.tool(tool, query=writer.question())["notice"]:
            raise SystemExit(notice)
    if not (post(familiar, START, "first") and post(familiar, PROMPT, "first", writer.question())):
        raise SystemExit("The hooks gave no context, so there is nothing to time.")
    times = defaultdict(list)
    for _ in range(rounds):
        question, session = writer.question(), str(uuid.uuid4())
        times[SEARCH].append(timed(familiar.tool, SEARCH, query=writer.question()))
        times[START].append(timed(post, familiar, START, session))
        times[PROMPT].append(timed(post, familiar, PROMPT, session, question))
        times[BARE].append(process_ms([sys.executable, "-IS", "-c", "pass"], familiar.env))
        times[TOOL].append(tool_hook_ms(familiar))
        recalling = threading.Thread(target=post, args=(familiar, PROMPT, session, writer.question()))
        recalling.start()
        time.sleep(0.002)  # so that the prompt arrives first
        times[BUSY].append(tool_hook_ms(familiar))
        recalling.join()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", type=int, nargs="?", default=100_000, help="of facts, and of events")
    parser.add_argument("--rounds", type=int, default=60)
    arguments = parser.parse_args()
    folder = download_model()
    with installation() as familiar:
        familiar.env |= MODEL_ENV
        familiar.run("init")
        os.environ.clear()
        os.environ.update(familiar.env, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        from benchmarks.search_store import Writer
        from knowledge.search.embedding.loading import load_model

        writer = Writer(folder, load_model())
        writer.fill(arguments.size)
        add_events(writer, arguments.size)
        times = measure(familiar.start(), writer, arguments.rounds)
    for name, samples in times.items():
        print(f"{name:24} p50 {median(samples):6.1f} ms   p95 {p95(samples):6.1f} ms")
    for name, baseline in ((START, SEARCH), (PROMPT, SEARCH), (TOOL, BARE), (BUSY, BARE)):
        ratio = median(times[name]) / median(times[baseline])
        print(f"{name}: {ratio:.2f} times {baseline}, which {verdict(ratio <= 2, 'at most 2')}")


if __name__ == "__main__":
    main()
