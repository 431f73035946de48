"""Queries compiled once, for the few that every hook event or idle poll runs.

The ORM takes longer to write such a query than the database takes to answer it.
"""

from collections.abc import Callable
from datetime import datetime
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, Model, QuerySet

M = TypeVar("M", bound=Model)


class Slot(Expression):
    """Stands in a filter for a value that is given, under this name, when the query runs."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class Prepared(Generic[M]):
    """`Prepared(lambda: Book.objects.filter(title=Slot("title"))).all(title="Emma")`, for whole rows."""

    def __init__(self, build: Callable[[], QuerySet[M]]) -> None:
        self._build = build

    def all(self, **values: Any) -> list[M]:
        model, compiler, sql, params, converters = self._compiled
        with connection.cursor() as cursor:
            cursor.execute(sql, [_adapt(values[p.name]) if isinstance(p, Slot) else p for p in params])
            if not (rows := cursor.fetchall()):
                return []
        names = [field.attname for field in model._meta.concrete_fields]
        converted = compiler.apply_converters(rows, converters)
        return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in converted]

    def first(self, **values: Any) -> M | None:
        return next(iter(self.all(**values)), None)

    @cached_property
    def _compiled(self) -> tuple[type[M], Any, str, Any, Any]:
        queryset = self._build()
        compiler = queryset.query.get_compiler(connection.alias)
        sql, params = compiler.as_sql()
        converters = compiler.get_converters([column for column, _, _ in compiler.select])
        return queryset.model, compiler, sql, params, converters


def insert(row: Model) -> None:
    """`row.save(force_insert=True)` for a model with no signals and no `save` of its own."""
    sql, fields = _insertion(type(row))
    with connection.cursor() as cursor:
        database = cursor.db
        cursor.execute(sql, [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields])
        row.pk = cursor.fetchall()[0][0]
    row._state.adding, row._state.db = False, database.alias


@cache
def _insertion(model: type[Model]) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks}) RETURNING id", fields


def _adapt(value: Any) -> Any:
    return connection.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value
