from django.apps import AppConfig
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
        from nudges import health, loop
        from nudges.backends.claude_code import follow_conversation, publish_projects

        dispatch.register(follow_conversation)
        jobs.register(loop.start_due_work, seconds=1)
        # Saving a nudge publishes at once; this brings in what was saved on another server.
        jobs.register(publish_projects, seconds=60)
        jobs.schedule("nudges.attempts.prune_history", minutes=60)
        findings.register(health.check_nudges)
        home.register(health.describe_nudges)
        erasing.register("nudges.erasure.NudgeKeeper")
        places.exempt("nudges.Backend", "url", "token", "project", "model")
        places.exempt("nudges.Channel", "address", "keys")
        places.exempt("nudges.Nudge", "conversation", "time_zone", "domains", "data_url")
        places.exempt("nudges.VapidKey", "private_pem")
