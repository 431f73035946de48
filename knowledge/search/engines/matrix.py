"""This process's copy of the vectors that SQLite stores. It reads only the rows that are new to it.

A byte a dimension moves a cosine by about 0.001, and multiplies as fast as floats in a quarter of the room.
"""

import math
import threading
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from knowledge.search.arrays import Ids, Vectors, largest
from knowledge.search.engines.base import run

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
            self._row_of: dict[int, int] = {}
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

    def nearest(self, model: str, vector: Vectors, allowed: Ids | None, limit: int) -> list[int]:
        with self._lock:
            self.refresh(model)
            ids, scales, blocks = self._ids, self._scales, list(self._blocks)
        if not blocks:
            return []
        # Not `@`, for which BLAS would wake a thread on every core and leave them spinning.
        products = [np.vecdot(block.astype(np.float32), vector) for block in blocks]
        cosines = np.concatenate(products)[: len(ids)] * scales
        if allowed is not None:
            wanted = np.isin(ids, allowed)
            ids, cosines = ids[wanted], cosines[wanted]
        return list(ids[largest(cosines, limit)].tolist())

    def rows(self, model: str, ids: Sequence[int], dimensions: int) -> Vectors:
        found = np.zeros((len(ids), dimensions), dtype=np.float32)
        with self._lock:
            if model != self._model:
                self.refresh(model)
            for position, record in enumerate(ids):
                if (row := self._row_of.get(record)) is not None:
                    found[position] = self._blocks[row // BLOCK_ROWS][row % BLOCK_ROWS] * self._scales[row]
        return found

    def _is_same_history(self) -> bool:
        """After a restore or a rollback the same serial names another row, which its random stamp reveals."""
        sql = f"SELECT 1 FROM {self._table} WHERE serial = %s AND stamp = %s"
        return self._last_read is None or bool(run(sql, *self._last_read))

    def _is_mostly_pruned(self) -> bool:
        return bool(2 * run(f"SELECT count(vector) FROM {self._table}")[0][0] < len(self._ids))

    def _store(self, packed: dict[int, bytes | None]) -> None:
        added = [record for record, data in packed.items() if data and record not in self._row_of]
        self._row_of.update((record, len(self._ids) + offset) for offset, record in enumerate(added))
        self._ids = np.concatenate([self._ids, np.array(added, dtype=np.int64)])
        self._scales = np.concatenate([self._scales, np.zeros(len(added), dtype=np.float32)])
        for record in filter(self._row_of.__contains__, packed):
            vector = np.frombuffer(packed[record] or b"\0", dtype=np.int8)
            row = self._row_of[record]
            if row // BLOCK_ROWS == len(self._blocks):
                self._blocks.append(np.zeros((BLOCK_ROWS, len(vector)), dtype=np.int8))
            self._blocks[row // BLOCK_ROWS][row % BLOCK_ROWS] = vector
            floats = vector.astype(np.float32)
            self._scales[row] = 1 / max(math.sqrt(floats @ floats), 1)


@cache
def matrix_of(table: str) -> Matrix:
    return Matrix(table)
