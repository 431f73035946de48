from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from config.late import late


class CommandMemoryConfig(AppConfig):
    name = "cmdmemory"
    verbose_name = _("Commands")

    def ready(self) -> None:
        from cmdmemory.options import CommandMemoryOptions
        from config import memories, options
        from config.admin import home
        from config.health import findings
        from config.hooks import dispatch
        from config.privacy import erasing
        from config.server import jobs

        options.register(CommandMemoryOptions)
        dispatch.register(late("cmdmemory.hooks.handle_event"))
        memories.briefing_sources.append(late("cmdmemory.lessons.recall.lessons_for_briefing"))
        memories.recall_sources.append(late("cmdmemory.lessons.recall.lessons_for_query"))
        memories.run_sources.append(late("cmdmemory.reading.latest_runs"))
        jobs.register(late("cmdmemory.rules.review.review_when_asked"), seconds=0.5)
        jobs.schedule("cmdmemory.runs.recording.prune_runs", minutes=60)
        findings.register(late("cmdmemory.reports.check_command_memory"))
        home.register(late("cmdmemory.reports.describe"))
        erasing.register("cmdmemory.erasure.CommandKeeper")
