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
    # A thread each, so that a slow endpoint does not hold up keywords, nor a download the model in hand.
    jobs.register(_index_terms, seconds=2)
    jobs.register(_index_vectors, seconds=2)
    jobs.register(_keep_models, seconds=2)
    findings.register(_check_search)


def _install_index(app_config: AppConfig, using: str, **_: Any) -> None:
    """After every migration, since SQLite drops a table's triggers whenever Django alters the table."""
    if app_config.label == "knowledge" and using == DEFAULT_DB_ALIAS:
        from knowledge.search import index

        if {model._meta.db_table for model in index.INDEXED} <= set(connection.introspection.table_names()):
            index.install()


def _index_terms() -> None:
    from knowledge.search import index

    index.index_terms()


def _index_vectors() -> None:
    from knowledge.search import index

    index.index_vectors()


def _keep_models() -> None:
    from knowledge.search import index

    index.keep_models()


def _check_search() -> Iterable[findings.Finding]:
    from knowledge.search import health

    return health.check_search()
