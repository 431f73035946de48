"""The index on PostgreSQL: a GIN index on tsvector for terms, and pgvector's HNSW for vectors."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from django.db import DatabaseError, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.expressions import RawSQL

from knowledge.search.arrays import Ids, Vectors
from knowledge.search.engines.base import Engine, run, run_many

MAX_INDEXED_DIMENSIONS = 4000  # HNSW's limit; longer vectors are scanned


class PostgresEngine(Engine):
    terms_key = "id"
    row_lock = "FOR UPDATE"
    id_list = "string_agg({}::text, ',')"

    def is_installed(self) -> bool:
        tables = all(map(_exists, self.tables))
        trigger = "SELECT 1 FROM pg_trigger WHERE tgrelid = to_regclass(%s) AND tgname = 'search_index'"
        return tables and bool(run(trigger, self.records))

    def install(self) -> None:
        _take_turns()
        run(f"CREATE TABLE IF NOT EXISTS {self.terms} (id bigint PRIMARY KEY, terms tsvector NOT NULL)")
        run(f"CREATE INDEX IF NOT EXISTS {self.terms}_gin ON {self.terms} USING gin (terms)")
        run(f"CREATE TABLE IF NOT EXISTS {self.vectors} (id bigint PRIMARY KEY, model text NOT NULL)")
        run(
            f"CREATE TABLE IF NOT EXISTS {self.backlog} (ticket bigint GENERATED ALWAYS AS IDENTITY "
            "PRIMARY KEY, id bigint NOT NULL UNIQUE, step smallint NOT NULL DEFAULT 0)"
        )
        run(f"CREATE INDEX IF NOT EXISTS {self.backlog}_step ON {self.backlog} (step, ticket)")
        run(f"CREATE TABLE IF NOT EXISTS {self.notes} (note text PRIMARY KEY)")
        run(
            f"""CREATE OR REPLACE FUNCTION {self.records}_index() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                IF TG_OP = 'UPDATE' AND old.content IS NOT DISTINCT FROM new.content THEN RETURN NULL; END IF;
                IF TG_OP <> 'INSERT' THEN
                    DELETE FROM {self.backlog} WHERE id = old.id;
                    DELETE FROM {self.terms} WHERE id = old.id;
                    DELETE FROM {self.vectors} WHERE id = old.id;
                END IF;
                IF TG_OP <> 'DELETE' THEN
                    INSERT INTO {self.backlog} (id) VALUES (new.id) ON CONFLICT (id) DO UPDATE SET step = 0;
                END IF;
                RETURN NULL;
            END $$"""
        )
        run(
            "CREATE OR REPLACE TRIGGER search_index AFTER INSERT OR DELETE OR UPDATE OF content "
            f"ON {self.records} FOR EACH ROW EXECUTE FUNCTION {self.records}_index()"
        )

    def vector_obstacle(self) -> str:
        try:
            if not _pgvector_version():
                with transaction.atomic():
                    _take_turns()
                    run("CREATE EXTENSION IF NOT EXISTS vector")
            if tuple(map(int, (version := _pgvector_version()).split(".")[:2])) < (0, 8):
                return f"pgvector {version} is older than 0.8. Upgrade it; run ALTER EXTENSION vector UPDATE."
            column = "SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attname = 'vector'"
            if not run(column, self.vectors):
                with transaction.atomic():
                    _take_turns()
                    run(f"ALTER TABLE {self.vectors} ADD COLUMN IF NOT EXISTS vector halfvec")
        except DatabaseError:
            return (
                "PostgreSQL lacks pgvector 0.8. Install it, and run CREATE EXTENSION vector as a superuser."
            )
        return ""

    def prepare_vectors(self, model: str, dimensions: int) -> None:
        name = f"{self.vectors}_{hashlib.sha256(model.encode()).hexdigest()[:12]}"
        if dimensions <= MAX_INDEXED_DIMENSIONS and not _exists(name):
            with transaction.atomic():
                _take_turns()
                run(
                    f"CREATE INDEX IF NOT EXISTS {name} ON {self.vectors} "
                    f"USING hnsw ((vector::halfvec({dimensions})) halfvec_ip_ops) WHERE model = %s",
                    model,
                )

    def among(self, ids: Iterable[int]) -> RawSQL:
        return RawSQL("SELECT unnest(%s::bigint[]) AS value", [f"{{{','.join(map(str, ids))}}}"])

    def among_texts(self, texts: Sequence[str]) -> RawSQL:
        return RawSQL("SELECT unnest(%s::text[])", [list(texts)])

    def add_terms(self, terms: Mapping[int, Sequence[str]]) -> None:
        run_many(
            f"INSERT INTO {self.terms} VALUES (%s, array_to_tsvector(string_to_array(%s, ' '))) "
            "ON CONFLICT (id) DO UPDATE SET terms = excluded.terms",
            ((record, " ".join(words)) for record, words in terms.items()),
        )

    def add_vectors(self, model: str, vectors: Mapping[int, Vectors | None]) -> None:
        run_many(
            f"INSERT INTO {self.vectors} VALUES (%s, %s, %s) "
            "ON CONFLICT (id) DO UPDATE SET model = excluded.model, vector = excluded.vector",
            (
                (record, model, None if vector is None else _literal(vector))
                for record, vector in vectors.items()
            ),
        )

    def count_within(self, scope: QuerySet[Any]) -> int:
        return scope.count()

    def first_within(self, rows: QuerySet[Any], scope: QuerySet[Any], limit: int) -> Ids:
        return self.column(
            rows.filter(Exists(scope.filter(pk=OuterRef("pk")))).values_list("id")[:limit], "id"
        )

    def matching(self, groups: Sequence[Sequence[str]], scope: QuerySet[Any] | None, limit: int) -> Ids:
        query = " & ".join("(" + " | ".join(f"'{term}'" for term in group) + ")" for group in groups)
        within, parameters = _within(scope, f"{self.terms}.id")
        found = f"SELECT id FROM {self.terms} WHERE terms @@ %s::tsquery AND {within}"
        return self._ids(f"{found} ORDER BY id DESC LIMIT %s", "id", query, *parameters, limit)

    def nearest(self, model: str, vector: Vectors, scope: QuerySet[Any] | None, limit: int) -> list[int]:
        within, parameters = _within(scope, f"{self.vectors}.id")
        with transaction.atomic():
            # An iterative scan keeps going until enough rows have passed the filter.
            run(
                f"SET LOCAL hnsw.ef_search = {min(limit, 1000)}; SET LOCAL hnsw.iterative_scan = strict_order"
            )
            rows = run(
                f"SELECT id FROM {self.vectors} WHERE model = %s AND vector IS NOT NULL AND {within} "
                f"ORDER BY vector::halfvec({len(vector)}) <#> %s LIMIT %s",
                *(model, *parameters, _literal(vector), limit),
            )
        return [record for (record,) in rows]

    def vectors_of(self, model: str, ids: Sequence[int], dimensions: int) -> Vectors:
        among = self.among(ids)
        sql = f"SELECT id, halfvec_send(vector) FROM {self.vectors} WHERE model = %s AND id IN ({among.sql})"
        stored = dict(run(sql, model, *among.params))
        found = np.zeros((len(ids), dimensions), dtype=np.float32)
        for position, record in enumerate(ids):
            if packed := stored.get(record):
                found[position] = np.frombuffer(packed, dtype=">f2", offset=4)  # after a header
        return found

    def purge(self) -> None:
        # The planner's statistics list common terms. Dead rows are left to autovacuum, like the records' own.
        run(f"ANALYZE {self.terms}")

    def rest(self) -> None:
        """The pages are in PostgreSQL's own memory."""


def _within(scope: QuerySet[Any] | None, column: str) -> tuple[str, tuple[Any, ...]]:
    """A condition that `column` is the id of a record in `scope`, if there is one."""
    if scope is None:
        return "TRUE", ()
    sql, parameters = scope.values_list("id").query.sql_with_params()
    return f"EXISTS (SELECT 1 FROM ({sql}) AS scope WHERE scope.id = {column})", parameters


def _pgvector_version() -> str:
    found = run("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    return str(found[0][0]) if found else ""


def _exists(name: str) -> bool:
    return run("SELECT to_regclass(%s)", name)[0][0] is not None


def _take_turns() -> None:
    """IF NOT EXISTS alone fails when two servers create the same thing at once."""
    run("SELECT pg_advisory_xact_lock(hashtext('familiar search schema'))")


def _literal(vector: Vectors) -> str:
    return "[" + ",".join(["%.4g"] * len(vector)) % tuple(vector.tolist()) + "]"
