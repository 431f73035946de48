from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from config.late import late


class NudgesConfig(AppConfig):
    name = "nudges"
    verbose_name = _("Nudges")

    def ready(self) -> None:
        from config.accounts import login
        from config.admin import home
        from config.health import findings
        from config.hooks import dispatch
        from config.privacy import erasing, places
        from config.server import jobs

        dispatch.register(late("nudges.backends.claude_code.follow_conversation"))
        jobs.register(late("nudges.loop.start_due_work"), seconds=1)
        jobs.register(late("nudges.loop.keep_house"), seconds=30)
        jobs.schedule("nudges.attempts.prune_history", minutes=60)
        findings.register(late("nudges.health.check_nudges"))
        home.register(late("nudges.health.describe_nudges"))
        login.LOGIN_TABLES.append("nudges.Phone")
        erasing.register("nudges.erasure.NudgeKeeper")
        places.exempt("nudges.Backend", "url", "token", "project", "model")
        places.exempt("nudges.Channel", "address", "keys")
        places.exempt("nudges.Nudge", "conversation", "time_zone", "domains", "data_url")
        places.exempt("nudges.Attempt", "topics")
        places.exempt("nudges.Phone", "digest")
        places.exempt("nudges.VapidKey", "private_pem", "signatures")
        places.exempt("nudges.ToolServer", "url", "token", "command", "env", "allowed_tools", "tools")
        places.exempt("nudges.ToolCall", "call_id", "name", "tool")
