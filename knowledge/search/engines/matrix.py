"""This process's copy of the vectors that SQLite stores. It reads only the rows that are new to it."""

import threading
from functools import cache

import numpy as np

from knowledge.search.arrays import Ids, Vectors, largest
from knowledge.search.engines.base import run

STORED_AS = np.dtype("<f2")
# The matrix grows a block at a time, so that it is never copied.
BLOCK_ROWS = 8192


class Matrix:
    def __init__(self, table: str) -> None:
        self._table = table
        self._lock = threading.RLock()
        self.discard()

    def discard(self) -> None:
        with self._lock:
            self._model = ""
            self._blocks: list[Vectors] = []
            self._ids: Ids = np.empty(0, dtype=np.int64)
            self._row_of: dict[int, int] = {}
            self._last_read: tuple[int, int] | None = None

    def refresh(self, model: str) -> None:
        with self._lock:
            if model != self._model or not self._is_same_history():
                self.discard()
                self._model = model
            sql = f"SELECT serial, stamp, id, model, vector FROM {self._table} WHERE serial > %s"
            while rows := run(f"{sql} ORDER BY 1 LIMIT 2048", self._last_read[0] if self._last_read else 0):
                self._append({row[2]: row[4] for row in rows if row[3] == model and row[4]})
                self._last_read = rows[-1][:2]

    def nearest(self, model: str, vector: Vectors, allowed: Ids | None, limit: int) -> list[int]:
        with self._lock:
            self.refresh(model)
            ids = self._ids
            filled = [block[: len(ids) - number * BLOCK_ROWS] for number, block in enumerate(self._blocks)]
        if not filled:
            return []
        cosines = np.concatenate([block @ vector for block in filled])
        if allowed is not None:
            wanted = np.isin(ids, allowed)
            ids, cosines = ids[wanted], cosines[wanted]
        return list(ids[largest(cosines, limit)].tolist())

    def rows(self, model: str, ids: Ids, dimensions: int) -> Vectors:
        found = np.zeros((len(ids), dimensions), dtype=np.float32)
        with self._lock:
            if model != self._model:
                self.refresh(model)
            for position, record in enumerate(ids.tolist()):
                if (row := self._row_of.get(record)) is not None:
                    found[position] = self._blocks[row // BLOCK_ROWS][row % BLOCK_ROWS]
        return found

    def _is_same_history(self) -> bool:
        """After a restore or a rollback the same serial names another row, which its random stamp reveals."""
        sql = f"SELECT 1 FROM {self._table} WHERE serial = %s AND stamp = %s"
        return self._last_read is None or bool(run(sql, *self._last_read))

    def _append(self, stored: dict[int, bytes]) -> None:
        added = [record for record in stored if record not in self._row_of]
        self._row_of.update((record, len(self._ids) + offset) for offset, record in enumerate(added))
        self._ids = np.concatenate([self._ids, np.array(added, dtype=np.int64)])
        for record, packed in stored.items():
            vector = np.frombuffer(packed, dtype=STORED_AS)
            block, row = divmod(self._row_of[record], BLOCK_ROWS)
            if block == len(self._blocks):
                self._blocks.append(np.empty((BLOCK_ROWS, len(vector)), dtype=np.float32))
            self._blocks[block][row] = vector


@cache
def matrix_of(table: str) -> Matrix:
    return Matrix(table)
