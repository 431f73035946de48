from collections.abc import Callable

from django.apps import AppConfig
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _


class NudgesConfig(AppConfig):
    name = "nudges"
    verbose_name = _("Nudges")

    def ready(self) -> None:
        from config.admin import home
        from config.health import findings
        from config.hooks import dispatch
        from config.privacy import erasing, places
        from config.server import jobs
        from nudges import health
        from nudges.backends.claude_code import follow_conversation

        dispatch.register(follow_conversation)
        jobs.register(_late("nudges.loop.start_due_work"), seconds=1)
        jobs.register(_late("nudges.loop.keep_house"), seconds=30)
        jobs.schedule("nudges.attempts.prune_history", minutes=60)
        findings.register(health.check_nudges)
        home.register(health.describe_nudges)
        erasing.register("nudges.erasure.NudgeKeeper")
        places.exempt("nudges.Backend", "url", "token", "project", "model")
        places.exempt("nudges.Channel", "address", "keys")
        places.exempt("nudges.Nudge", "conversation", "time_zone", "domains", "data_url")
        places.exempt("nudges.Attempt", "topics")
        places.exempt("nudges.Phone", "digest")
        places.exempt("nudges.VapidKey", "private_pem")


def _late(path: str) -> Callable[..., None]:
    """These modules bring httpx, which only the process that calls them should pay for."""

    def call(*args: object) -> None:
        import_string(path)(*args)

    call.__name__ = path
    return call
