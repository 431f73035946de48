"""Evidence recall@10 on a LoCoMo file, through the public operations, beside plain BM25."""

import argparse
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.harness import installation, verdict
from benchmarks.locomo_file import CATEGORIES, Conversation, Line, Question, read_conversations
from knowledge.language.languages import STOP_WORDS
from tests.support import postgres
from tests.support.embedding import MODEL_ENV, download_model
from tests.support.familiar import Familiar

TOP, DEEPEST = 10, 100
TARGETS = {"facts": 0.685, "turns": 0.834}
TARGET_AUC = 0.85
TOOLS = {"facts": "search_knowledge", "turns": "search_events"}


class Tally:
    """The measurements on one kind of record."""

    def __init__(self, kind: str, *, recall_only: bool) -> None:
        self.kind, self.recall_only = kind, recall_only
        self.recalls: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)
        self.own: list[float] = []
        self.foreign: list[float] = []
        self.explained: list[tuple[Question, list[tuple[dict[str, float], set[str]]]]] = []

    def add(self, method: str, question: Question, ranked: Iterable[Iterable[str]]) -> None:
        found = set[str]().union(*list(ranked)[:TOP])
        self.recalls[method].append(
            (question.category, len(found & question.evidence) / len(question.evidence))
        )

    def measure(self, familiar: Familiar, conversation: Conversation, others: list[Question]) -> None:
        lines = conversation.lines[self.kind]
        evidence: defaultdict[str, set[str]] = defaultdict(set)
        for line in lines:
            evidence[line.text.strip()] |= line.evidence
        event_evidence = store(familiar, self.kind, lines)

        def evidence_of(result: dict[str, Any]) -> set[str]:
            return (
                evidence[result["fact"]["content"]]
                if "fact" in result
                else event_evidence[result["event"]["id"]]
            )

        for question, ranked in zip(
            conversation.questions, plain_bm25(lines, conversation.questions), strict=True
        ):
            self.add("plain BM25", question, (line.evidence for line in ranked))
            answer = familiar.tool(TOOLS[self.kind], query=question.text, limit=TOP)
            self.add("Familiar", question, map(evidence_of, answer["results"]))
            self.own.append(answer["result_confidence"])
        if self.recall_only:
            return
        for question in conversation.questions:
            deep = familiar.tool(TOOLS[self.kind], query=question.text, limit=DEEPEST, explain=True)
            explained = [(r["explanation"]["signals"], evidence_of(r)) for r in deep["results"]]
            self.explained.append((question, explained))
        for question in others:
            self.foreign.append(
                familiar.tool(TOOLS[self.kind], query=question.text, limit=TOP)["result_confidence"]
            )

    def report(self) -> None:
        """A signal's contribution shows in reordering the top hundred without its part of each score."""
        for question, results in self.explained:  # a longer shortlist, so this may differ a little
            self.add("top of a hundred", question, (evidence for _, evidence in results))
        for signal in sorted(
            {name for _, results in self.explained for signals, _ in results for name in signals}
        ):
            for question, results in self.explained:
                reordered = sorted(
                    results, key=lambda result: result[0].get(signal, 0) - sum(result[0].values())
                )
                self.add(f"  without {signal}", question, (evidence for _, evidence in reordered))
        print(f"\n{self.kind:24}{'all':>7}", *(f"{f'cat. {category}':>7}" for category in CATEGORIES))
        for method, recalls in self.recalls.items():
            columns = [
                [r for category, r in recalls if wanted in (None, category)] for wanted in (None, *CATEGORIES)
            ]
            print(f"{method:23}", *(f"{mean(column):7.3f}" if column else " " * 7 for column in columns))
        recall = mean(recall for _, recall in self.recalls["Familiar"])
        target = TARGETS[self.kind]
        print(f"{len(self.own)} questions; recall {verdict(recall >= target, str(target))}")
        if self.foreign:
            auc = (np.sign(np.subtract.outer(self.own, self.foreign)).mean() + 1) / 2
            print(f"confidence, own against foreign questions: AUC {auc:.3f}, which", end=" ")
            print(verdict(auc >= TARGET_AUC, str(TARGET_AUC)))


def store(familiar: Familiar, kind: str, lines: list[Line]) -> dict[str, set[str]]:
    """Returns the evidence behind each event's id."""
    events = {}
    for line in lines:
        told = {"content": line.text, "occurred_at": line.said_at.isoformat(), "session_id": line.session}
        if kind == "facts":
            familiar.tool("capture_fact", **told)
        else:
            logged = familiar.tool("log_event", event_type="message", role="user", **told)
            events[logged["event_id"]] = set(line.evidence)
    familiar.tool("consolidate")
    familiar.run("reindex")
    return events


def plain_bm25(lines: list[Line], questions: list[Question]) -> list[list[Line]]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE lines USING fts5(text, tokenize=porter)")
        database.executemany(
            "INSERT INTO lines (rowid, text) VALUES (?, ?)", enumerate(line.text for line in lines)
        )
        sql = f"SELECT rowid FROM lines WHERE lines MATCH ? ORDER BY rank LIMIT {TOP}"
        return [[lines[row] for (row,) in database.execute(sql, [any_word(q.text)])] for q in questions]


def any_word(text: str) -> str:
    return (
        " OR ".join(f'"{word}"' for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS)
        or '""'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a LoCoMo JSON file")
    parser.add_argument("--postgres", action="store_true", help="use a throw-away PostgreSQL server")
    parser.add_argument("--keyword-only", action="store_true", help="use no embedding model")
    parser.add_argument("--recall-only", action="store_true", help="skip the signals and the confidence")
    arguments = parser.parse_args()
    conversations = read_conversations(arguments.path)
    download_model()
    for kind in TARGETS:
        tally = Tally(kind, recall_only=arguments.recall_only)
        for number, conversation in enumerate(conversations):
            with installation(postgres.create_database() if arguments.postgres else None) as familiar:
                familiar.env |= MODEL_ENV
                if arguments.keyword_only:
                    familiar.configure(search={"model": ""})
                others = [q for other in conversations if other is not conversation for q in other.questions]
                tally.measure(familiar.start(), conversation, others[number :: len(conversations)])
        tally.report()


if __name__ == "__main__":
    main()
