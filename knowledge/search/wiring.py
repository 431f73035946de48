"""Hooks search into the server. Each function imports late, so that other commands never load numpy."""

from collections.abc import Iterable
from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import post_migrate

from config.health import findings
from config.server import jobs


def register() -> None:
    post_migrate.connect(_install_index)
    # Two threads, so that a slow download or endpoint does not hold up keywords.
    jobs.register(_index_terms, seconds=2)
    jobs.register(_index_vectors, seconds=2)
    findings.register(_check_search)


def _install_index(app_config: AppConfig, using: str, **_: Any) -> None:
    """After every migration, since SQLite drops a table's triggers whenever Django alters the table."""
    if app_config.label == "knowledge" and using == DEFAULT_DB_ALIAS:
        from knowledge.search import index

        if {model._meta.db_table for model in index.INDEXED} <= set(connection.introspection.table_names()):
            index.install()


def _index_terms() -> None:
    from knowledge.search import index as background

    background.index_terms()


def _index_vectors() -> None:
    from knowledge.search import index as background

    background.index_vectors()


def _check_search() -> Iterable[findings.Finding]:
    from knowledge.search import health

    return health.check_search()
