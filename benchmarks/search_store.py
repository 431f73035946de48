"""Fills a store with made-up facts, for timing search. Import it after Django is set up."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path

import numpy as np
from django.db import connection, transaction

from knowledge.models import Entity, Fact, Mention, Relationship
from knowledge.search import index
from knowledge.search.embedding.embedder import Embedder
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import Step, run
from knowledge.text import content_hash, name_key

VERBS = "likes bought visited fixed wrote plans sold studies cooks avoids ordered tested lost painted".split()  # noqa: SIM905
LINKS = ("with the", "for a", "near the", "after the", "because of the", "and some")
DOMAINS = ("profile", "preferences", "medical", "people", "work", "general")
BATCH = 5000


class Writer:
    """Names and words follow Zipf's law, so the commonest name is in over a tenth of the facts."""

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
        self.vectors = dict(zip(parts, embedder.embed(parts), strict=True))
        self.centre = np.mean(list(self.vectors.values()), axis=0)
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
        engine = engine_for(Fact)
        if connection.vendor == "postgresql":  # building the graph afterwards is many times faster
            for (name,) in run("SELECT indexname FROM pg_indexes WHERE indexdef LIKE '% USING hnsw %'"):
                run(f"DROP INDEX {name}")
        for start in range(Fact.objects.count(), size, BATCH):
            with transaction.atomic():
                facts = self._add_facts(min(BATCH, size - start), entities)
                sum(index.add_terms(Fact))
                engine.claim(Step.VECTOR, engine.waiting(Step.VECTOR, 2 * BATCH))
                engine.add_vectors(
                    self.embedder.name, {fact.pk: self._vector(fact.content) for fact in facts}
                )
        if connection.vendor == "postgresql":
            run("SET maintenance_work_mem = '3GB'")
            engine.prepare_vectors(self.embedder.name, self.embedder.dimensions)
            run("VACUUM ANALYZE")

    def _add_facts(self, count: int, entities: dict[str, int]) -> list[Fact]:
        facts = Fact.objects.bulk_create(self._fact() for _ in range(count))
        named = {
            f.pk: list({entities[word] for word in f.content.split() if word in entities}) for f in facts
        }
        Mention.objects.bulk_create(Mention(fact_id=pk, entity_id=one) for pk in named for one in named[pk])
        Relationship.objects.bulk_create(
            Relationship(fact_id=pk, source_id=ids[0], target_id=ids[1])
            for pk, ids in named.items()
            if ids[1:]
        )
        return facts

    def _fact(self) -> Fact:
        content = self.sentence()
        said = datetime.now(UTC) - timedelta(days=self.random.uniform(0, 1800))
        return Fact(
            content=content,
            content_hash=content_hash(content),
            domain=self.random.choice(DOMAINS),
            project=self.random.choice(("", "", "", "alpha", "beta")),
            importance=round(self.random.uniform(0.2, 0.9), 1),
            occurred_at=said,
            valid_from=said,
            keys_edition=2**15 - 1,  # so that the server does not set about making their match keys
        )

    def _vector(self, content: str) -> np.ndarray:
        total = np.sum(
            [self.vectors[w] - 0.8 * self.centre for w in content.split() if w in self.vectors], axis=0
        )
        return np.asarray(total / np.linalg.norm(total), dtype=np.float32)
