"""What both engines share, and what each must supply.

Beside a table of records stand three derived ones: its terms, its vectors and its backlog. Triggers put each
new record in the backlog and take a deleted one out of all three, so no writer has to know about the index.
A fourth table notes which edition of the terms it holds, and which languages the person has written.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from knowledge.search.arrays import Ids, Vectors


class Step(IntEnum):
    """What a record in the backlog needs next."""

    TERMS = 0
    VECTOR = 1


def run(sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else []


def run_many(sql: str, rows: Iterable[Sequence[Any]]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(sql, list(rows))


class Engine(ABC):
    terms_key: str  # the column of the terms table that holds a record's id
    row_lock: str
    id_list: str  # the aggregate that joins a column with commas

    def __init__(self, records: str) -> None:
        self.records = records
        self.terms = f"{records}_terms"
        self.vectors = f"{records}_vectors"
        self.backlog = f"{records}_backlog"
        self.notes = f"{records}_notes"
        self.tables = (self.backlog, self.terms, self.vectors, self.notes)

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def install(self) -> None:
        """Create whichever tables and triggers are missing."""

    @abstractmethod
    def vector_obstacle(self) -> str:
        """Why this database cannot hold vectors; empty if it can."""

    @abstractmethod
    def prepare_vectors(self, model: str, dimensions: int) -> None:
        """Get ready to search this model's vectors."""

    @abstractmethod
    def among(self, ids: Iterable[int]) -> RawSQL:
        """The right side of an `__in` filter, as one parameter however many ids there are."""

    @abstractmethod
    def among_texts(self, texts: Sequence[str]) -> RawSQL:
        """Likewise. A connection keeps what it has prepared, so each length of list would cost memory."""

    @abstractmethod
    def add_terms(self, terms: Mapping[int, Sequence[str]]) -> None: ...

    @abstractmethod
    def add_vectors(self, model: str, vectors: Mapping[int, Vectors | None]) -> None:
        """None records that the model has nothing to say about a record."""

    @abstractmethod
    def count_within(self, scope: QuerySet[Any]) -> int: ...

    @abstractmethod
    def first_within(self, rows: QuerySet[Any], scope: QuerySet[Any], limit: int) -> Ids:
        """The ids of the first of these ordered records that are in `scope`."""

    @abstractmethod
    def matching(self, groups: Sequence[Sequence[str]], scope: QuerySet[Any] | None, limit: int) -> Ids:
        """The newest records that hold a term of each group."""

    @abstractmethod
    def nearest(self, model: str, vector: Vectors, scope: QuerySet[Any] | None, limit: int) -> list[int]:
        """Nearest first. May name records that are gone."""

    @abstractmethod
    def vectors_of(self, model: str, ids: Sequence[int], dimensions: int) -> Vectors:
        """A row for each id, of zeros where there is no vector. Call `nearest` first."""

    @abstractmethod
    def purge(self) -> None:
        """Rewrite whatever still holds the terms of removed records."""

    @abstractmethod
    def rest(self) -> None:
        """Give up what a search has made this thread's connection hold."""

    def pick(self, rows: QuerySet[Any, Any], ids: Iterable[int]) -> list[tuple[Any, ...]]:
        """Those of a `values_list("id", ...)` with these ids, as the driver gives them.

        With `id__in` and any other filter, SQLite would rather scan that filter's index. CROSS JOIN stops it.
        """
        among = self.among(ids)
        sql, parameters = rows.query.sql_with_params()
        join = f"({among.sql}) AS wanted CROSS JOIN ({sql}) AS picked WHERE picked.id = wanted.value"
        return run(f"SELECT picked.* FROM {join}", *among.params, *parameters)

    def column(self, rows: QuerySet[Any, Any], name: str) -> Ids:
        """A `values_list` of one column of ids."""
        sql, parameters = rows.query.sql_with_params()
        return self._ids(sql, name, *parameters)

    def _ids(self, sql: str, column: str, *parameters: Any) -> Ids:
        """Ids leave the database as one value, which is many times faster than a row each."""
        joined = run(f"SELECT {self.id_list.format(column)} FROM ({sql}) AS found", *parameters)[0][0]
        return np.fromstring(joined or "", dtype=np.int64, sep=",")

    def count_records(self) -> int:
        """An estimate that takes no scan. Pruning removes the oldest, so the span of ids stays close."""
        span = run(f"SELECT (SELECT max(id) FROM {self.records}) - (SELECT min(id) FROM {self.records}) + 1")
        return int(span[0][0] or 0)

    def waiting(self, step: Step, limit: int) -> dict[int, int]:
        """Record ids by ticket, newest first. A record gets a new ticket when its text changes."""
        sql = f"SELECT ticket, id FROM {self.backlog} WHERE step = %s ORDER BY ticket DESC LIMIT %s"
        return dict(run(sql, step.value, limit))

    def count_waiting(self, step: Step, at_most: int = 2**31) -> int:
        waiting = f"SELECT 1 FROM {self.backlog} WHERE step = %s LIMIT %s"
        return int(run(f"SELECT count(*) FROM ({waiting}) AS waiting", step.value, at_most)[0][0])

    def claim(self, step: Step, tickets: Iterable[int]) -> list[int]:
        """Tick off a step, and return the records that still needed it. Write in the same transaction."""
        among = self.among(tickets)
        where = f"WHERE ticket IN ({among.sql}) AND step + 0 = {step.value}"  # `+ 0`: look up by ticket
        rows = run(f"SELECT id FROM {self.backlog} {where} ORDER BY ticket {self.row_lock}", *among.params)
        if step is Step.TERMS:
            run(f"UPDATE {self.backlog} SET step = {Step.VECTOR.value} {where}", *among.params)
        else:
            run(f"DELETE FROM {self.backlog} {where}", *among.params)
        return [record for (record,) in rows]

    def read_notes(self) -> set[str]:
        return {note for (note,) in run(f"SELECT note FROM {self.notes}")}

    def add_notes(self, notes: Iterable[str]) -> None:
        run_many(f"INSERT INTO {self.notes} VALUES (%s) ON CONFLICT DO NOTHING", ([note] for note in notes))

    def with_vectors(self, model: str, ids: Iterable[int]) -> set[int]:
        among = self.among(ids)
        sql = f"SELECT id FROM {self.vectors} WHERE model = %s AND id IN ({among.sql})"
        return {record for (record,) in run(sql, model, *among.params)}

    def queue_all(self) -> None:
        """Each record keeps its old terms until it gets new ones."""
        everything = f"SELECT id FROM {self.records} WHERE TRUE ORDER BY id"
        run(f"INSERT INTO {self.backlog} (id) {everything} ON CONFLICT (id) DO UPDATE SET step = 0")

    def clear(self) -> None:
        for table in self.tables:
            run(f"DELETE FROM {table}")

    def reconcile(self) -> None:
        """Make up for whatever happened to the records while the triggers were missing or bypassed."""
        for table, key in ((self.backlog, "id"), (self.terms, self.terms_key), (self.vectors, "id")):
            record = f"SELECT 1 FROM {self.records} AS record WHERE record.id = {table}.{key}"
            run(f"DELETE FROM {table} WHERE NOT EXISTS ({record})")
        self._queue_unless(f"SELECT 1 FROM {self.terms} WHERE {self.terms_key} = record.id", Step.TERMS)

    def queue_missing_vectors(self, model: str) -> None:
        done = f"SELECT 1 FROM {self.vectors} WHERE id = record.id AND model = %s"
        self._queue_unless(done, Step.VECTOR, model)

    def _queue_unless(self, done: str, step: Step, *parameters: Any) -> None:
        missing = f"FROM {self.records} AS record WHERE NOT EXISTS ({done})"
        # Look first: on SQLite the insert would keep other writers out for the whole scan.
        if run(f"SELECT 1 {missing} LIMIT 1", *parameters):
            insert = f"INSERT INTO {self.backlog} (id, step) SELECT id, {step.value} {missing}"
            run(f"{insert} ORDER BY id ON CONFLICT DO NOTHING", *parameters)
