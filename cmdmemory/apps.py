from django.apps import AppConfig
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

RECALL = "cmdmemory.lessons.recall"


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
        from config.server import jobs as loops

        # Imported on first use: the parser and its tables would slow every command's start.
        dispatch.register(lambda event: import_string("cmdmemory.hooks.handle_event")(event))
        loops.register(review_rules, seconds=0.5)
        jobs.schedule("cmdmemory.runs.recording.prune_runs", minutes=60)
        memories.briefing_sources.append(
            lambda *asked: import_string(f"{RECALL}.lessons_for_briefing")(*asked)
        )
        memories.recall_sources.append(lambda *asked: import_string(f"{RECALL}.lessons_for_query")(*asked))
        options.register(CommandMemoryOptions)
        findings.register(lambda: import_string("cmdmemory.reports.check_command_memory")())
        home.register(lambda since: import_string("cmdmemory.reports.describe")(since))
        erasing.register("cmdmemory.erasure.CommandKeeper")


def review_rules() -> None:
    import_string("cmdmemory.rules.review.review_when_asked")()
