"""Every place that may hold a person's words: the apps' text columns, the spool, the logs and the backups.

Columns are found by looking at the models, so a new one is covered without being declared. A model names
in `KEPT_WHOLE` those that hold a credential or a setting.
"""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from django.apps import apps
from django.conf import settings
from django.db.models import CharField, Field, Model, Q, TextField

from config.database.archive import read_only
from config.database.engines import OTHER_TABLES, OWN_APPS
from config.environment import SQLITE_FILE
from config.folder import write_atomically
from config.models import FoundSecret, HookReceipt, LoginLink, ProjectLimit, SecretCheck, Token, Tombstone

T = TypeVar("T")
Table = type[Model]
Row = tuple[Any, dict[str, Any]]  # its primary key, and its values by column

# Of the apps' own tables, these hold only who may do what, and what erasing itself keeps.
NOT_WALKED = (Token, ProjectLimit, LoginLink, HookReceipt, Tombstone, SecretCheck, FoundSecret)
REWRITTEN_FOLDERS = ("spool", "remotes/*/spool", "logs")
LONGEST_CODE = 32  # a column this short holds a state, a kind or a hash
BATCH = 500

_GENERATED_ID = re.compile(r"[0-9a-f-]{32,64}")


def tables() -> list[Table]:
    """Every table that has a column which may hold words."""
    own = [model for model in apps.get_models() if model._meta.app_label in OWN_APPS]
    own = [model for model in own if not model._meta.proxy and model not in NOT_WALKED]
    return [model for model in [*own, *map(apps.get_model, OTHER_TABLES)] if columns_of(model)]


def name_of_row(model: Table, key: Any) -> str:
    return f"{model._meta.label_lower}:{key}"


def columns_of(model: Table) -> dict[str, "Field[Any, Any]"]:
    kept_whole = getattr(model, "KEPT_WHOLE", ())
    return {
        field.name: field
        for field in model._meta.concrete_fields
        if field.get_internal_type() in ("TextField", "CharField", "SlugField", "JSONField")
        and not (field.primary_key or field.choices or field.name in kept_whole)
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


def texts_with(model: Table, fragments: list[str], after: Any = None) -> Iterator[str]:
    """The table's plain texts that hold all these fragments, in any case. The database does the looking."""
    rows = model._base_manager.all() if after is None else model._base_manager.filter(pk__gt=after)
    for name, column in columns_of(model).items():
        if isinstance(column, CharField | TextField):
            holds_all = Q(*[(f"{name}__icontains", fragment) for fragment in fragments])
            yield from rows.filter(holds_all).order_by().values_list(name, flat=True)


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
    """Each spooled event and each log, with its text."""
    for folder in REWRITTEN_FOLDERS:
        for path in sorted(settings.DATA_DIR.glob(f"{folder}/**/*")):
            with suppress(FileNotFoundError):  # the server may have stored a spooled event meanwhile
                if path.is_file():
                    yield path, path.read_bytes().decode(errors="surrogateescape")


def rewrite_file(path: Path, text: str) -> None:
    """Give one of the `text_files` this text, or with none, delete a spooled event."""
    content = text.encode(errors="surrogateescape")
    if not text:
        path.unlink(missing_ok=True)
    elif path.suffix == ".json":
        write_atomically(path, content)
    else:  # a process may be appending to the log, and Windows replaces no open file
        with open(path, "r+b") as file:
            file.write(content)
            file.truncate()


def other_files() -> list[Path]:
    """The files at the top of the data folder besides the database, such as config.json."""
    return sorted(
        path
        for path in settings.DATA_DIR.iterdir()
        if path.is_file() and not path.name.startswith((SQLITE_FILE, ".familiar-")) and path.suffix != ".lock"
    )


def files_holding(paths: Iterable[Path], is_in: Callable[[list[str]], bool]) -> list[Path]:
    """`is_in` is given each file's texts, a batch at a time."""
    return [path for path in paths if any(map(is_in, _texts_of_file(path)))]


def _texts_of_file(path: Path) -> Iterator[list[str]]:
    """A database's values, or any other file's bytes."""
    try:
        with read_only(path) as connection:
            names = connection.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'")
            for (name,) in names.fetchall():
                for rows in in_batches(connection.execute(f'SELECT * FROM "{name}"')):
                    yield [value for row in rows for value in row if isinstance(value, str)]
    except sqlite3.DatabaseError:
        with suppress(OSError), open(path, "rb") as file:
            while chunk := file.read(2**22):
                yield [chunk.decode(errors="replace")]
