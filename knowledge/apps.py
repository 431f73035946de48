from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

from knowledge.options import KnowledgeOptions


class KnowledgeConfig(AppConfig):
    name = "knowledge"
    verbose_name = _("Knowledge")
    options = KnowledgeOptions

    def ready(self) -> None:
        post_migrate.connect(_install_index, sender=self)


def _install_index(using: str, **_: Any) -> None:
    """After every migration, since SQLite drops a table's triggers whenever Django alters the table."""
    if using == DEFAULT_DB_ALIAS:
        from knowledge.search import index

        if {model._meta.db_table for model in index.INDEXED} <= set(connection.introspection.table_names()):
            index.install()
