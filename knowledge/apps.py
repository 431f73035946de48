from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models.signals import post_migrate
from django.utils.translation import gettext_lazy as _

from config.late import late


class KnowledgeConfig(AppConfig):
    name = "knowledge"
    verbose_name = _("Knowledge")

    def ready(self) -> None:
        from config import memories, options
        from config.admin import home
        from config.health import findings
        from config.hooks import dispatch
        from config.privacy import erasing, places
        from config.server import jobs
        from knowledge.options import KnowledgeOptions

        dispatch.register(late("knowledge.hooks.record"))
        dispatch.register_adviser(late("knowledge.context.advice.advise"))
        dispatch.register_adviser(late("knowledge.checks.guard.answer_action"))
        memories.repeat_sources.append(late("knowledge.checks.record.repeats_by_week"))
        options.register(KnowledgeOptions)
        findings.register(late("knowledge.health.check_consolidation"))
        findings.register(late("knowledge.search.health.check_search"))
        findings.register(late("knowledge.transfer.predecessors.offer_import"))
        findings.notices.append(late("knowledge.health.model_notice"))
        erasing.register("knowledge.memory.erasure.KnowledgeKeeper")
        places.exempt("knowledge.Fact", "domain")
        places.exempt("knowledge.Capture", "domain", "domain_limits")
        home.register(late("knowledge.admin.home.knowledge_overview"))
        home.register(late("knowledge.admin.instructions.instructions_overview"))
        post_migrate.connect(_install_index, sender=self)
        # A thread each, so that a slow endpoint does not hold up keywords, nor a download the model in hand.
        jobs.register(late("knowledge.search.index.index_terms"), seconds=2)
        jobs.register(late("knowledge.search.index.index_vectors"), seconds=2)
        jobs.register(late("knowledge.search.index.keep_models"), seconds=2)
        jobs.register(late("knowledge.consolidation.jobs.queue_overdue"), seconds=60, at_once=False)
        jobs.register(late("knowledge.memory.commits.read_new_commits"), seconds=1)
        jobs.schedule("knowledge.memory.conversations.prune", minutes=60)


def _install_index(using: str, **_: Any) -> None:
    """After every migration, since SQLite drops a table's triggers whenever Django alters the table."""
    if using == DEFAULT_DB_ALIAS:
        from knowledge.search import index

        if {model._meta.db_table for model in index.INDEXED} <= set(connection.introspection.table_names()):
            index.install()
