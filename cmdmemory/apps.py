from django.apps import AppConfig
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _


class CommandMemoryConfig(AppConfig):
    name = "cmdmemory"
    verbose_name = _("Commands")

    def ready(self) -> None:
        from config.hooks import dispatch
        from config.process import jobs, loops

        # Imported on first use: the parser and its tables would slow every command's start.
        dispatch.register(lambda event: import_string("cmdmemory.hooks.handle_event")(event))
        loops.register(review_rules, seconds=0.1)
        jobs.schedule("cmdmemory.runs.pruning.prune_runs", minutes=60)


def review_rules() -> None:
    import_string("cmdmemory.rules.review.review_when_asked")()
