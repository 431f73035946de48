"""Recall@10 on MADial-Bench in Chinese, in English and across the two, beside plain BM25.

The data is by He et al. (NAACL 2025), and is not part of this project. The folder holds zh.json and en.json,
each with `memories` (id, user, date, text) and `dialogues` (user, text, and the ids that are `relevant`).
"""

import argparse
import json
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.harness import installation, verdict
from benchmarks.idle import megabytes
from tests.support import postgres
from tests.support.embedding import MODEL_ENV, download_both_models
from tests.support.familiar import Familiar
from tests.support.tools import wait_for

Rows = list[dict[str, Any]]

TOP = 10
# Each store, with the language of the memories, that of the dialogues, and the target.
TRIALS = {
    "English store": [("en", "en", 0.74)],
    "mixed store": [("zh", "zh", 0.70), ("en", "en", 0.74), ("zh", "en", 0.55), ("en", "zh", 0.55)],
}


def remember(familiar: Familiar, language: str, memories: Rows) -> None:
    for memory in memories:
        told = {"occurred_at": memory["date"]} if re.fullmatch(r"\d{4}-\d\d-\d\d", memory["date"]) else {}
        familiar.tool("capture_fact", content=memory["text"], project=f"{language}-{memory['user']}", **told)
    familiar.tool("consolidate")
    familiar.run("reindex")


def recall(memories: Rows, dialogues: Rows, rank: Callable[[int, str], list[str]]) -> float:
    shares = []
    for dialogue in dialogues:
        wanted = [
            m["text"] for m in memories if m["user"] == dialogue["user"] and m["id"] in dialogue["relevant"]
        ]
        if wanted:
            found = rank(dialogue["user"], dialogue["text"])
            shares.append(mean(text.strip() in found for text in wanted))
    return mean(shares)


def by_familiar(familiar: Familiar, language: str) -> Callable[[int, str], list[str]]:
    def rank(user: int, text: str) -> list[str]:
        answer = familiar.tool("search_knowledge", query=text, project=f"{language}-{user}", limit=TOP)
        return [result["fact"]["content"] for result in answer["results"]]

    return rank


def by_bm25(memories: Rows) -> Callable[[int, str], list[str]]:
    """Over words and pairs of Chinese characters."""

    def terms(text: str) -> list[str]:
        return re.findall(r"[a-z0-9]+", text.lower()) + re.findall("(?=([\u4e00-\u9fff]{2}))", text)

    def rank(user: int, text: str) -> list[str]:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute("CREATE VIRTUAL TABLE memories USING fts5(terms, text UNINDEXED)")
            rows = ((" ".join(terms(m["text"])), m["text"].strip()) for m in memories if m["user"] == user)
            database.executemany("INSERT INTO memories VALUES (?, ?)", rows)
            sql = f"SELECT text FROM memories WHERE memories MATCH ? ORDER BY rank LIMIT {TOP}"
            return [found for (found,) in database.execute(sql, [" OR ".join(set(terms(text)))])]

    return rank


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL server")
    arguments = parser.parse_args()
    data = {name: json.loads((arguments.folder / f"{name}.json").read_bytes()) for name in ("en", "zh")}
    download_both_models()
    with installation(postgres.create_database() if arguments.postgres else None) as familiar:
        familiar.env |= MODEL_ENV
        familiar.start()
        for language, (store, trials) in zip(data, TRIALS.items(), strict=True):
            remember(familiar, language, data[language]["memories"])
            for stored, asked, target in trials:
                memories, dialogues = data[stored]["memories"], data[asked]["dialogues"]
                ours = recall(memories, dialogues, by_familiar(familiar, stored))
                plain = recall(memories, dialogues, by_bm25(memories))
                print(
                    f"{store}, {stored} asked in {asked}: BM25 {plain:.3f},",
                    f"Familiar {ours:.3f}, which {verdict(ours >= target, str(target))}",
                )
        busy = megabytes(processes := familiar.processes())
        wait_for(lambda: len(familiar.processes()) == 1)
        resting = megabytes(familiar.processes())
        print(f"Both models: {busy:.0f} MB PSS in {len(processes)} processes, then {resting:.0f} MB at rest")


if __name__ == "__main__":
    main()
