"""Every place that may hold a person's words: the apps' text columns, the spool, the logs and the backups.

Columns are found by looking at the models, so a new one is covered without being declared.
"""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from django.apps import apps
from django.conf import settings
from django.db.models import Field, Model

from config.database.archive import read_only
from config.database.backups import known_backups

T = TypeVar("T")
Table = type[Model]
Row = tuple[Any, dict[str, Any]]  # its primary key, and its values by column

# `config` itself stores only who may do what.
APPS = ("knowledge", "cmdmemory", "nudges")
OTHER_TABLES = ("admin.LogEntry", "django_q.Task")
LONGEST_CODE = 32  # a column this short holds a state, a kind or a hash
BATCH = 500

_GENERATED_ID = re.compile(r"[0-9a-f-]{32,64}")
_exempt: set[str] = set()


def exempt(model: str, *columns: str) -> None:
    """Declare, in an app's `ready()`, columns that hold a credential or a setting and must stay whole."""
    _exempt.update(f"{model}.{column}" for column in columns)


def tables() -> list[Table]:
    own = [model for app in APPS for model in apps.get_app_config(app).get_models() if not model._meta.proxy]
    return [model for model in [*own, *map(apps.get_model, OTHER_TABLES)] if columns_of(model)]


def columns_of(model: Table) -> dict[str, "Field[Any, Any]"]:
    return {
        field.name: field
        for field in model._meta.concrete_fields
        if field.get_internal_type() in ("TextField", "CharField", "SlugField", "JSONField")
        and not (field.primary_key or field.choices or f"{model._meta.label}.{field.name}" in _exempt)
        and (field.max_length is None or field.max_length > LONGEST_CODE)
    }


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def walk(model: Table, after: Any = None) -> Iterator[list[Row]]:
    """The whole table in order. No query stays open between two batches."""
    while rows := _read(model, {} if after is None else {"pk__gt": after}):
        yield rows
        after = rows[-1][0]


def last_settled(model: Table) -> Any:
    """The key before the newest batch, whose rows may still be filled in. None if keys tell no order."""
    if not model._meta.pk.get_internal_type().endswith("AutoField"):
        return None
    return model._base_manager.order_by("-pk").values_list("pk", flat=True)[BATCH:].first()


def read_rows(model: Table, keys: Iterable[Any]) -> Iterator[Row]:
    for batch in in_batches(keys):
        yield from _read(model, {"pk__in": batch})


def _read(model: Table, conditions: dict[str, Any]) -> list[Row]:
    columns = columns_of(model)
    rows = model._base_manager.filter(**conditions).order_by("pk").values_list("pk", *columns)[:BATCH]
    return [
        (
            key,
            {
                name: value
                for name, value in zip(columns, values, strict=True)
                if _has_words(columns[name], value)
            },
        )
        for key, *values in rows
    ]


def _has_words(field: "Field[Any, Any]", value: Any) -> bool:
    return bool(value) and not (field.max_length and _GENERATED_ID.fullmatch(value))


def text_files() -> Iterator[tuple[Path, str]]:
    """With what each holds."""
    for folder in ("spool", "logs"):
        for path in sorted((settings.DATA_DIR / folder).rglob("*")):
            try:
                yield path, path.read_bytes().decode(errors="surrogateescape")
            except (FileNotFoundError, IsADirectoryError):
                continue


def backups_holding(is_in: Callable[[list[str]], bool]) -> list[Path]:
    """`is_in` is given a backup's texts, a batch at a time."""
    return [path for path in known_backups() if any(map(is_in, _texts_of_backup(path)))]


def _texts_of_backup(path: Path) -> Iterator[list[str]]:
    """A file that cannot be read as a database is read as bytes."""
    try:
        with read_only(path) as connection:
            names = connection.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'")
            for (name,) in names.fetchall():
                for rows in in_batches(connection.execute(f'SELECT * FROM "{name}"')):
                    yield [value for row in rows for value in row if isinstance(value, str)]
    except sqlite3.DatabaseError:
        with open(path, "rb") as file:
            while chunk := file.read(2**22):
                yield [chunk.decode(errors="replace")]
