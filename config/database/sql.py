"""Plain SQL for the statements that run at every tool call, in what SQLite and PostgreSQL have in common.

The ORM takes ten times as long to build a statement as the database takes to run it. Everything that an
assistant does not wait for uses the ORM.
"""

import json
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

Row = TypeVar("Row", bound=models.Model)
_MOMENT: "models.DateTimeField[datetime, datetime]" = models.DateTimeField()


def execute(statement: str, *values: Any) -> list[Any]:
    """Returns its rows as the driver gives them, so times and JSON are not converted."""
    adapted = [
        _MOMENT.get_db_prep_value(value, connections[DEFAULT_DB_ALIAS])
        if isinstance(value, datetime)
        else value
        for value in values
    ]
    with connection.cursor() as cursor:
        cursor.execute(statement, adapted)
        return cursor.fetchall() if cursor.description else []


def select(model: type[Row], where: str, *values: Any, lock: bool = False) -> list[Row]:
    """`where` may end in ORDER BY and LIMIT. SQLite needs no `lock`: a transaction holds the whole file."""
    fields = model._meta.concrete_fields
    columns, names = ", ".join([f'"{field.column}"' for field in fields]), [field.attname for field in fields]
    locking = " FOR NO KEY UPDATE" if lock and connection.features.has_select_for_update else ""
    rows = execute(f"SELECT {columns} FROM {model._meta.db_table} WHERE {where}{locking}", *values)
    return [model.from_db(DEFAULT_DB_ALIAS, names, list(map(_loaded, fields, row))) for row in rows]


def _loaded(field: "models.Field[Any, Any]", value: Any) -> Any:
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    return json.loads(value) if isinstance(field, models.JSONField) else value


def by_key(model: type[Row], key: str, *, lock: bool = False) -> Row | None:
    return next(iter(select(model, "key = %s", key, lock=lock)), None)


def save(row: models.Model, *names: str) -> None:
    """Like `row.save()`, with `names` as the `update_fields` of a row that is already stored."""
    table, database, is_new = row._meta.db_table, connections[DEFAULT_DB_ALIAS], row.pk is None
    fields = [field for field in row._meta.concrete_fields if not field.primary_key]
    if names and not is_new:
        fields = [field for field in fields if field.name in names]
    values = [field.get_db_prep_save(field.pre_save(row, is_new), database) for field in fields]
    if is_new:
        columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
        row.pk = execute(f"INSERT INTO {table} ({columns}) VALUES ({marks}) RETURNING id", *values)[0][0]
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    else:
        changes = ", ".join(f'"{field.column}" = %s' for field in fields)
        execute(f"UPDATE {table} SET {changes} WHERE id = %s", *values, row.pk)
