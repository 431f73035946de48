"""Search through the API on large stores, beside the sum of its bare parts in the same run."""

import argparse
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import TYPE_CHECKING, Any

import django
import numpy as np

from benchmarks.harness import installation, p95, verdict
from benchmarks.locomo import any_word
from tests.support import postgres
from tests.support.embedding import MODEL_ENV, download_model
from tests.support.familiar import Familiar

if TYPE_CHECKING:
    from benchmarks.search_store import Writer

QUESTIONS = 100


@contextmanager
def store(database_url: str | None = None) -> Iterator[tuple[Familiar, "Writer"]]:
    """An installation with the English model, and a writer that fills it from this process."""
    folder = download_model()
    with installation(database_url) as familiar:
        familiar.env |= MODEL_ENV
        familiar.run("init")
        os.environ.clear()
        os.environ.update(familiar.env, DJANGO_SETTINGS_MODULE="config.settings")
        django.setup()
        from benchmarks.search_store import Writer
        from knowledge.search.embedding.loading import load_model

        yield familiar, Writer(folder, load_model())


def timed(function: Callable[..., object], *arguments: Any, **keywords: Any) -> float:
    started = time.perf_counter()
    function(*arguments, **keywords)
    return (time.perf_counter() - started) * 1000


def bare_parts(writer: "Writer", size: int) -> Callable[[str], float]:
    """Embedding the question, one ranked FTS5 query on an ordinary index, and one matrix product."""
    from knowledge.models import Fact

    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE facts USING fts5(text, tokenize=porter)")
    database.executemany("INSERT INTO facts VALUES (?)", Fact.objects.values_list("content").iterator())
    matrix = np.random.default_rng(0).random((size, writer.embedder.dimensions), dtype=np.float32)

    def run(question: str) -> None:
        sql = "SELECT rowid FROM facts WHERE facts MATCH ? ORDER BY rank LIMIT 50"
        database.execute(sql, [any_word(question)]).fetchall()
        np.matmul(matrix, writer.embedder.embed([question])[0])

    return lambda question: timed(run, question)


def measure(familiar: Familiar, writer: "Writer", size: int, baseline: bool) -> None:
    first = timed(familiar.tool, "search_knowledge", query=writer.question())
    if notice := familiar.tool("search_knowledge", query=writer.question())["notice"]:
        raise SystemExit(notice)
    bare = bare_parts(writer, size) if baseline else None
    times: dict[str, list[float]] = {}

    def record(name: str, tool: str, /, **arguments: Any) -> None:
        times.setdefault(name, []).append(timed(familiar.tool, tool, **arguments))

    for number in range(QUESTIONS):
        question = writer.question()
        record("search", "search_knowledge", query=question)
        if bare:
            times.setdefault("bare parts", []).append(bare(question))
        familiar.tool("capture_fact", content=writer.sentence())
        familiar.tool("consolidate")
        record("search after a write", "search_knowledge", query=question)
        if number % 5 == 0:
            record("search in a project", "search_knowledge", query=question, project="alpha")
            record("get_entity, the largest", "get_entity", name=writer.names[0])
            record("get_context, the largest", "get_context", topic=writer.names[0])
    memory = sum(process.memory_full_info().pss for process in familiar.processes()) / 2**20
    print(f"\n{size:,} facts: first search {first:.0f} ms; the server's processes hold {memory:.0f} MB PSS")
    for name, samples in times.items():
        print(f"{name:26} p50 {median(samples):6.1f} ms   p95 {p95(samples):6.1f} ms")
    if bare and size >= 100_000:
        for name in ("search", "search after a write"):
            ratio = median(times[name]) / median(times["bare parts"])
            print(f"{name}: {ratio:.2f} times the bare parts, which {verdict(ratio <= 2, 'at most 2')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000, 100_000], help="numbers of facts")
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL server")
    arguments = parser.parse_args()
    with store(postgres.create_database() if arguments.postgres else None) as (familiar, writer):
        for size in sorted(arguments.sizes):
            writer.fill(size)
            measure(familiar.start(), writer, size, baseline=not arguments.postgres)
            familiar.stop()


if __name__ == "__main__":
    main()
