"""The index's tables. All that differs between SQLite and PostgreSQL is in this package."""

from django.db import connection
from django.db.models import Model

from knowledge.search.engines.base import Engine


def engine_for(model: type[Model]) -> Engine:
    # Imported here so that a SQLite installation needs nothing of PostgreSQL's.
    if connection.vendor == "postgresql":
        from knowledge.search.engines.postgres import PostgresEngine

        return PostgresEngine(model._meta.db_table)
    from knowledge.search.engines.sqlite import SqliteEngine

    return SqliteEngine(model._meta.db_table)
