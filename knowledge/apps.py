from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from config.late import late


class KnowledgeConfig(AppConfig):
    name = "knowledge"
    verbose_name = _("Knowledge")

    def ready(self) -> None:
        from config import options
        from config.health import findings
        from config.hooks import dispatch
        from config.privacy import erasing, places
        from config.server import jobs
        from knowledge.admin import home
        from knowledge.health import check_consolidation
        from knowledge.hooks import advise, record
        from knowledge.language.usage import model_notice
        from knowledge.options import KnowledgeOptions
        from knowledge.search import wiring as search_wiring

        dispatch.register(record)
        dispatch.register_adviser(advise)
        options.register(KnowledgeOptions)
        findings.register(check_consolidation)
        findings.notices.append(model_notice)
        erasing.register("knowledge.memory.erasure.KnowledgeKeeper")
        places.exempt("knowledge.Fact", "domain")
        places.exempt("knowledge.Capture", "domain", "domain_limits")
        search_wiring.register()
        home.register()
        jobs.register(late("knowledge.consolidation.jobs.queue_overdue"), seconds=60, at_once=False)
        jobs.schedule("knowledge.context.summaries.summarise_silent_conversations", minutes=10)
        jobs.schedule("knowledge.memory.conversations.prune", minutes=60)
