"""The index on SQLite: FTS5 for terms, and a matrix in memory for vectors."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from knowledge.search.arrays import Ids, Vectors
from knowledge.search.engines.base import Engine, run, run_many
from knowledge.search.engines.matrix import matrix_of, pack

NO_LIMIT = -1


class SqliteEngine(Engine):
    terms_key = "rowid"
    row_lock = ""
    id_list = "group_concat({})"
    _scope: tuple[QuerySet[Any], Ids] | None = None

    def is_installed(self) -> bool:
        names = [self.terms, self.vectors, self.backlog, *self._triggers()]
        found = run(f"SELECT 1 FROM sqlite_master WHERE name IN ({', '.join(['%s'] * len(names))})", *names)
        return len(found) == len(names)

    def install(self) -> None:
        run(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS {self.terms} USING "
            "fts5(terms, detail=none, columnsize=0, tokenize=\"ascii tokenchars '+#'\")"
        )
        run(
            f"CREATE TABLE IF NOT EXISTS {self.vectors} (serial INTEGER PRIMARY KEY AUTOINCREMENT, "
            "id INTEGER NOT NULL UNIQUE, stamp INTEGER DEFAULT (random()), model TEXT NOT NULL, vector BLOB)"
        )
        run(
            f"CREATE TABLE IF NOT EXISTS {self.backlog} (ticket INTEGER PRIMARY KEY AUTOINCREMENT, "
            "id INTEGER NOT NULL UNIQUE, step INTEGER NOT NULL DEFAULT 0)"
        )
        run(f"CREATE INDEX IF NOT EXISTS {self.backlog}_step ON {self.backlog} (step, ticket)")
        for name, definition in self._triggers().items():
            run(f"CREATE TRIGGER IF NOT EXISTS {name} {definition}")

    def _triggers(self) -> dict[str, str]:
        add = f"INSERT OR REPLACE INTO {self.backlog} (id) VALUES (new.id);"
        drop = (
            f"DELETE FROM {self.backlog} WHERE id = old.id; DELETE FROM {self.terms} WHERE rowid = old.id;"
            f"DELETE FROM {self.vectors} WHERE id = old.id;"
        )
        changed = f"AFTER UPDATE OF content ON {self.records} WHEN old.content IS NOT new.content"
        return {
            f"{self.records}_added": f"AFTER INSERT ON {self.records} BEGIN {add} END",
            f"{self.records}_deleted": f"AFTER DELETE ON {self.records} BEGIN {drop} END",
            f"{self.records}_changed": f"{changed} BEGIN {drop} {add} END",
        }

    def vector_obstacle(self) -> str:
        return ""

    def prepare_vectors(self, model: str, dimensions: int) -> None:
        matrix_of(self.vectors).refresh(model)

    def among(self, ids: Iterable[int]) -> RawSQL:
        return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(list(ids))])

    def add_terms(self, terms: Mapping[int, Sequence[str]]) -> None:
        rows = ((record, " ".join(words)) for record, words in terms.items())
        run_many(f"INSERT OR REPLACE INTO {self.terms} (rowid, terms) VALUES (%s, %s)", rows)

    def add_vectors(self, model: str, vectors: Mapping[int, Vectors | None]) -> None:
        rows = (
            (record, model, None if vector is None else pack(vector)) for record, vector in vectors.items()
        )
        run_many(f"INSERT OR REPLACE INTO {self.vectors} (id, model, vector) VALUES (%s, %s, %s)", rows)

    def count_within(self, scope: QuerySet[Any]) -> int:
        return len(self._ids_within(scope))

    def matching(self, groups: Sequence[Sequence[str]], scope: QuerySet[Any] | None, limit: int) -> Ids:
        query = " AND ".join("(" + " OR ".join(f'"{term}"' for term in group) + ")" for group in groups)
        sql = f"SELECT rowid AS id FROM {self.terms} WHERE {self.terms} MATCH %s ORDER BY rowid DESC LIMIT %s"
        if scope is None:
            return self._ids(sql, "id", query, limit)
        found = self._ids(sql, "id", query, NO_LIMIT)
        return np.sort(found[np.isin(found, self._ids_within(scope))])[-limit:]

    def nearest(self, model: str, vector: Vectors, scope: QuerySet[Any] | None, limit: int) -> list[int]:
        allowed = None if scope is None else self._ids_within(scope)
        return matrix_of(self.vectors).nearest(model, vector, allowed, limit)

    def _ids_within(self, scope: QuerySet[Any]) -> Ids:
        """Read once for a whole search, which costs far less than looking up each match's record."""
        if self._scope is None or self._scope[0] is not scope:
            self._scope = scope, self.column(scope.values_list("id"), "id")
        return self._scope[1]

    def vectors_of(self, model: str, ids: Sequence[int], dimensions: int) -> Vectors:
        return matrix_of(self.vectors).rows(model, ids, dimensions)

    def purge(self) -> None:
        # FTS5 deletes by adding a tombstone, which itself spells the term, until its segments are merged.
        run(f"INSERT INTO {self.terms} ({self.terms}) VALUES ('optimize')")
        matrix_of(self.vectors).discard()
