"""The index on SQLite: FTS5 for terms, and a matrix in memory for vectors.

A byte a dimension moves a cosine by about 0.001, and multiplies as fast as floats in a quarter of the room.
"""

import json
import math
import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from numpy.typing import NDArray

from knowledge.models import Fact
from knowledge.search.arrays import Flags, Ids, Vectors, largest
from knowledge.search.engines.base import Engine, run, run_many

# Facts change less often than prompts search them, so a scope's ids are kept until triggers renew this stamp.
FACTS, STAMP = Fact._meta.db_table, f"{Fact._meta.db_table}_stamp"
_TABLE = re.compile(r'(?:FROM|JOIN) "(\w+)"')


class IdSet:
    """A flag for each id, which tests many at once faster than a search among them would."""

    def __init__(self, ids: Ids) -> None:
        self.count = len(ids)
        self._flags = np.zeros(ids.max(initial=0) + 2, dtype=bool)  # the last stands for all higher ids
        self._flags[ids] = True

    def holds(self, ids: Ids) -> Flags:
        return self._flags.take(ids, mode="clip")


class SqliteEngine(Engine):
    terms_key = "rowid"
    row_lock = ""
    id_list = "group_concat({})"
    _scope: tuple[QuerySet[Any], IdSet] | None = None

    def is_installed(self) -> bool:
        names = [*self.tables, *self._triggers()]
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
        run(f"CREATE TABLE IF NOT EXISTS {self.notes} (note TEXT PRIMARY KEY)")
        run(f"CREATE TABLE IF NOT EXISTS {STAMP} (stamp INTEGER)")
        run(f"DELETE FROM {STAMP}")
        run(f"INSERT INTO {STAMP} VALUES (random())")
        for name, definition in self._triggers().items():
            run(f"CREATE TRIGGER IF NOT EXISTS {name} {definition}")

    def _triggers(self) -> dict[str, str]:
        add = f"INSERT OR REPLACE INTO {self.backlog} (id) VALUES (new.id);"
        drop = (
            f"DELETE FROM {self.backlog} WHERE id = old.id; DELETE FROM {self.terms} WHERE rowid = old.id;"
            f"DELETE FROM {self.vectors} WHERE id = old.id;"
        )
        changed = f"AFTER UPDATE OF content ON {self.records} WHEN old.content IS NOT new.content"
        stamps = {
            f"{STAMP}_{write}": f"AFTER {write} ON {FACTS} BEGIN UPDATE {STAMP} SET stamp = random(); END"
            for write in ("insert", "update", "delete")
        }
        return stamps | {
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

    def among_texts(self, texts: Sequence[str]) -> RawSQL:
        return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(texts)])

    def add_terms(self, terms: Mapping[int, Sequence[str]]) -> None:
        rows = ((record, " ".join(words)) for record, words in terms.items())
        run_many(f"INSERT OR REPLACE INTO {self.terms} (rowid, terms) VALUES (%s, %s)", rows)

    def add_vectors(self, model: str, vectors: Mapping[int, Vectors | None]) -> None:
        rows = (
            (record, model, None if vector is None else pack(vector)) for record, vector in vectors.items()
        )
        run_many(f"INSERT OR REPLACE INTO {self.vectors} (id, model, vector) VALUES (%s, %s, %s)", rows)

    def count_within(self, scope: QuerySet[Any]) -> int:
        return self._ids_within(scope).count

    def first_within(self, rows: QuerySet[Any], scope: QuerySet[Any], limit: int) -> Ids:
        for wanted in (rows[: 2 * limit], rows):
            found = self.column(wanted.values_list("id"), "id")
            kept = found[self._ids_within(scope).holds(found)]
            if len(kept) >= limit or len(found) < 2 * limit:
                break
        return kept[:limit]

    def matching(self, groups: Sequence[Sequence[str]], scope: QuerySet[Any] | None, limit: int) -> Ids:
        query = " AND ".join("(" + " OR ".join(f'"{term}"' for term in group) + ")" for group in groups)
        sql = f"SELECT rowid AS id FROM {self.terms} WHERE {self.terms} MATCH %s"
        if scope is None:
            return self._ids(f"{sql} ORDER BY rowid DESC LIMIT %s", "id", query, limit)
        found = self._ids(sql, "id", query)  # FTS5 reads faster from the oldest on
        return np.sort(found[self._ids_within(scope).holds(found)])[-limit:]

    def nearest(self, model: str, vector: Vectors, scope: QuerySet[Any] | None, limit: int) -> list[int]:
        allowed = None if scope is None else self._ids_within(scope)
        return matrix_of(self.vectors).nearest(model, vector, allowed, limit)

    def _ids_within(self, scope: QuerySet[Any]) -> IdSet:
        """Read once for a whole search, which costs far less than looking up each match's record."""
        if self._scope is None or self._scope[0] is not scope:
            sql, parameters = scope.values_list("id").query.sql_with_params()
            if set(_TABLE.findall(sql)) == {FACTS}:
                self._scope = scope, _kept_facts(sql, tuple(parameters), run(f"SELECT * FROM {STAMP}")[0])
            else:
                self._scope = scope, IdSet(self._ids(sql, "id", *parameters))
        return self._scope[1]

    def vectors_of(self, model: str, ids: Sequence[int], dimensions: int) -> Vectors:
        return matrix_of(self.vectors).rows(model, ids, dimensions)

    def purge(self) -> None:
        # FTS5 deletes by adding a tombstone, which itself spells the term, until its segments are merged.
        run(f"INSERT INTO {self.terms} ({self.terms}) VALUES ('optimize')")
        matrix_of(self.vectors).discard()

    def rest(self) -> None:
        # Each of the server's threads would keep 2 MB of pages, which the next write makes useless.
        run("PRAGMA shrink_memory")


@lru_cache(maxsize=8)
def _kept_facts(sql: str, parameters: tuple[Any, ...], _stamp: object) -> IdSet:
    return IdSet(SqliteEngine(FACTS)._ids(sql, "id", *parameters))


# The matrix grows a block at a time, so it is never copied, and a block as floats fits the CPU's cache.
BLOCK_ROWS = 256


def pack(vector: Vectors) -> bytes:
    """Only the direction is kept."""
    return bytes(np.round(vector * 127 / max(np.abs(vector).max(), 1e-9)).astype(np.int8).tobytes())


class Matrix:
    def __init__(self, table: str) -> None:
        self._table = table
        self._lock = threading.RLock()
        self.discard()

    def discard(self) -> None:
        with self._lock:
            self._model = ""
            self._blocks: list[NDArray[np.int8]] = []
            # For each row: its record, and what brings it back to length 1.
            self._ids: Ids = np.empty(0, dtype=np.int64)
            self._scales: Vectors = np.empty(0, dtype=np.float32)
            self._last_read: tuple[int, int] | None = None

    def refresh(self, model: str) -> None:
        with self._lock:
            if model != self._model or not self._is_same_history():
                self.discard()
                self._model = model
            blocks = len(self._blocks)
            sql = f"SELECT serial, stamp, id, model, vector FROM {self._table} WHERE serial > %s"
            while rows := run(f"{sql} ORDER BY 1 LIMIT 2048", self._last_read[0] if self._last_read else 0):
                self._store({row[2]: row[4] if row[3] == model else None for row in rows})
                self._last_read = rows[-1][:2]
            if len(self._blocks) > blocks > 0 and self._is_mostly_pruned():
                self.discard()
                self.refresh(model)

    def nearest(self, model: str, vector: Vectors, allowed: IdSet | None, limit: int) -> list[int]:
        with self._lock:
            self.refresh(model)
            ids, scales, blocks = self._ids, self._scales, list(self._blocks)
        if not blocks:
            return []
        rows = np.arange(len(ids)) if allowed is None else np.flatnonzero(allowed.holds(ids))
        places = np.split(rows % BLOCK_ROWS, rows.searchsorted(BLOCK_ROWS * np.arange(1, len(blocks))))
        chosen = (
            block if len(some) == BLOCK_ROWS else block.take(some, axis=0)
            for block, some in zip(blocks, places, strict=True)
        )
        # Not `@`, for which BLAS would wake a thread on every core and leave them spinning.
        products = np.concatenate([np.vecdot(block.astype(np.float32), vector) for block in chosen])
        return list(ids[rows[largest(products * scales[rows], limit)]].tolist())

    def rows(self, model: str, ids: Sequence[int], dimensions: int) -> Vectors:
        found = np.zeros((len(ids), dimensions), dtype=np.float32)
        with self._lock:
            if model != self._model:
                self.refresh(model)
            row_of = self._rows_of(ids)
            for position, record in enumerate(ids):
                if (row := row_of.get(record)) is not None:
                    found[position] = self._blocks[row // BLOCK_ROWS][row % BLOCK_ROWS] * self._scales[row]
        return found

    def _rows_of(self, records: Iterable[int]) -> dict[int, int]:
        rows = np.flatnonzero(IdSet(np.fromiter(records, np.int64)).holds(self._ids))
        return dict(zip(self._ids[rows].tolist(), rows.tolist(), strict=True))

    def _is_same_history(self) -> bool:
        """After a restore or a rollback the same serial names another row, which its random stamp reveals."""
        sql = f"SELECT 1 FROM {self._table} WHERE serial = %s AND stamp = %s"
        return self._last_read is None or bool(run(sql, *self._last_read))

    def _is_mostly_pruned(self) -> bool:
        return bool(2 * run(f"SELECT count(vector) FROM {self._table}")[0][0] < len(self._ids))

    def _store(self, packed: dict[int, bytes | None]) -> None:
        row_of = self._rows_of(packed)
        added = [record for record, data in packed.items() if data and record not in row_of]
        row_of.update((record, len(self._ids) + offset) for offset, record in enumerate(added))
        self._ids = np.concatenate([self._ids, np.array(added, dtype=np.int64)])
        self._scales = np.concatenate([self._scales, np.zeros(len(added), dtype=np.float32)])
        for record, row in row_of.items():
            vector = np.frombuffer(packed[record] or b"\0", dtype=np.int8)
            if row // BLOCK_ROWS == len(self._blocks):
                self._blocks.append(np.zeros((BLOCK_ROWS, len(vector)), dtype=np.int8))
            self._blocks[row // BLOCK_ROWS][row % BLOCK_ROWS] = vector
            floats = vector.astype(np.float32)
            self._scales[row] = 1 / max(math.sqrt(floats @ floats), 1)


@cache
def matrix_of(table: str) -> Matrix:
    return Matrix(table)
