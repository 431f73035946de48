"""Fills a store with made-up facts and messages, for timing search. Import it after Django is set up."""

import json
import random
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate, product
from pathlib import Path

import numpy as np
from django.db import connection, transaction
from django.db.models import Model

from config.projects.directory import find_or_begin
from knowledge.language.terms import SAID, distinct_terms
from knowledge.models import CommitReason, Entity, Event, Fact, FactFile, Mention, Relationship, Session
from knowledge.models.base import new_uid
from knowledge.search.embedding.embedder import Embedder
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import run, run_many
from knowledge.text import content_hash, name_key

VERBS = "likes bought visited fixed wrote plans sold studies cooks avoids ordered tested lost painted".split()  # noqa: SIM905
LINKS = ("with the", "for a", "near the", "after the", "because of the", "and some")
DOMAINS = ("profile", "preferences", "medical", "people", "work", "general")
BATCH, PER_CONVERSATION = 5000, 50


@cache
def _project(name: str) -> int | None:
    return find_or_begin(name).pk if name else None


class Writer:
    """Names and words follow Zipf's law, so the commonest name is in over a tenth of the facts."""

    # Each row takes one of these names or paths. "" is none.
    projects_of_facts: Sequence[str] = ("", "", "", "alpha", "beta")
    projects_of_conversations: Sequence[str] = ("alpha", "beta", "gamma", "delta", "")

    def __init__(self, model_folder: Path, embedder: Embedder) -> None:
        vocabulary = json.loads((model_folder / "tokenizer.json").read_text())["model"]["vocab"]
        self.words = [word for word in vocabulary if word.isascii() and word.isalpha() and len(word) > 4][
            :5000
        ]
        syllables = ("ka", "lo", "mi", "ra", "ten", "vi", "so", "dan", "el", "nu")
        self.names = ["".join(parts).title() for parts in product(syllables, repeat=3)]
        self.random = random.Random(0)
        self.embedder = embedder
        parts = [*self.words, *self.names, *VERBS]
        vectors = embedder.embed(parts)
        self.vectors = dict(zip(parts, vectors - 0.8 * vectors.mean(axis=0), strict=True))
        self.odds = list(accumulate(1 / rank for rank in range(1, len(self.words) + 1)))

    def _draw(self, choices: list[str], count: int) -> list[str]:
        return self.random.choices(choices, cum_weights=self.odds[: len(choices)], k=count)

    def sentence(self) -> str:
        first, *rest = self._draw(self.words, self.random.randint(3, 8))
        subject, other = self._draw(self.names, 2)
        details = " ".join(f"{self.random.choice(LINKS)} {word}" for word in rest)
        company = f" with {other}" if self.random.random() < 0.2 else ""
        return f"{subject} {self.random.choice(VERBS)} {first} {details}{company}"

    def question(self) -> str:
        (name,), (first, second) = self._draw(self.names, 1), self._draw(self.words, 2)
        return f"What {first} has {name} {self.random.choice(VERBS)} {self.random.choice(LINKS)} {second}?"

    def fill(self, size: int) -> None:
        """Vectors are synthetic: the sum of the real model's vectors for a fact's words."""
        entities = {
            name: Entity.objects.get_or_create(name=name, key=name_key(name), type="person")[0].pk
            for name in self.names
        }
        if connection.vendor == "postgresql":  # building the graph afterwards is many times faster
            for (name,) in run("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '% USING hnsw %'"):
                run(f"DROP INDEX {name}")
        for start in range(Fact.objects.count(), size, BATCH):
            with transaction.atomic():
                self._index(Fact, self._add_facts(min(BATCH, size - start), entities))
        if connection.vendor == "postgresql":
            run("SET maintenance_work_mem = '3GB'")
            engine_for(Fact).prepare_vectors(self.embedder.name, self.embedder.dimensions)
            run("VACUUM ANALYZE")

    def add_messages(self, size: int) -> None:
        """Prompts and replies in turn, over five years, the most that recall could have to search."""
        count = size // PER_CONVERSATION
        with transaction.atomic():
            for number in range(count):
                at = datetime.now(UTC) - timedelta(days=1800 * (1 - number / count))
                project = _project(
                    self.projects_of_conversations[number % len(self.projects_of_conversations)]
                )
                session = Session.objects.create(project_id=project, started_at=at, last_activity_at=at)
                events = Event.objects.bulk_create(
                    Event(session=session, sequence=place, role=role, content=self.sentence(), occurred_at=at)
                    for place, role in enumerate(["user", "assistant"] * (PER_CONVERSATION // 2))
                )
                self._index(Event, {event.pk: event.content or "" for event in events}, SAID)

    def add_files(self, size: int, folder: str) -> list[str]:
        """Give a project this many commits, ten to a file, and each of its facts a file. Returns those."""
        project, paths = (
            _project(folder),
            [f"src/part{number % 100}/m{number}.py" for number in range(size // 10)],
        )
        at = connection.ops.adapt_datetimefield_value(datetime.now(UTC))
        facts = list(Fact.objects.filter(project=project).only("pk"))
        commits = [
            {
                "project_id": project,
                "path": path,
                "sha": new_uid(),
                "message": self.sentence(),
                "committed_at": at,
            }
            for path in paths * 10
        ]
        for number, fact in enumerate(facts):
            fact.files = [paths[number % len(paths)]]
        with transaction.atomic():
            insert(CommitReason, commits)
            insert(FactFile, [{"fact_id": fact.pk, "stem": fact.files[0]} for fact in facts])
            Fact.objects.bulk_update(facts, ["files"], batch_size=200)
        return paths

    def _index(self, model: type[Model], texts: dict[int, str], *marks: str) -> None:
        engine = engine_for(model)
        engine.add_terms({pk: [*distinct_terms(text), *marks] for pk, text in texts.items()})
        engine.add_vectors(self.embedder.name, {pk: self._vector(text) for pk, text in texts.items()})
        run(f"DELETE FROM {engine.backlog} WHERE id >= %s", min(texts))

    def _add_facts(self, count: int, entities: dict[str, int]) -> dict[int, str]:
        """Returns their contents by id."""
        insert(Fact, [self._fact() for _ in range(count)])
        facts = dict(list(Fact.objects.order_by("-pk").values_list("pk", "content")[:count])[::-1])
        named = {pk: list({entities[w] for w in text.split() if w in entities}) for pk, text in facts.items()}
        insert(Mention, [{"fact_id": pk, "entity_id": one} for pk in named for one in named[pk]])
        pairs = {pk: ids for pk, ids in named.items() if len(ids) == 2}
        insert(
            Relationship, [{"fact_id": pk, "source_id": a, "target_id": b} for pk, (a, b) in pairs.items()]
        )
        return facts

    def _fact(self) -> dict[str, object]:
        content = self.sentence()
        moment = datetime.now(UTC) - timedelta(days=self.random.uniform(0, 1800))
        said = connection.ops.adapt_datetimefield_value(moment)
        return {
            "uid": new_uid(),
            "content": content,
            "content_hash": content_hash(content),
            "domain": self.random.choice(DOMAINS),
            "project_id": _project(self.random.choice(self.projects_of_facts)),
            "importance": round(self.random.uniform(0.2, 0.9), 1),
            "occurred_at": said,
            "valid_from": said,
            "keys_edition": 2**15 - 1,  # so that the server does not set about making their match keys
        }

    def _vector(self, content: str) -> np.ndarray:
        total = np.sum([self.vectors[word] for word in content.split() if word in self.vectors], axis=0)
        return np.asarray(total / np.linalg.norm(total), dtype=np.float32)


def insert(model: type[Model], rows: Sequence[Mapping[str, object]]) -> None:
    """With defaults for the other columns. `bulk_create` would take most of the benchmark's time."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    defaults = {field.attname: field.get_db_prep_save(field.get_default(), connection) for field in fields}
    table = f"{model._meta.db_table} ({', '.join(defaults)})"
    values = (list({**defaults, **row}.values()) for row in rows)
    if connection.vendor != "postgresql":
        run_many(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(defaults))})", values)
        return
    with connection.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
        for row in values:
            copy.write_row(row)
