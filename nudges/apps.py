from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class NudgesConfig(AppConfig):
    name = "nudges"
    verbose_name = _("Nudges")

    def ready(self) -> None:
        from config.admin import home
        from config.health import findings
        from config.hooks import dispatch
        from config.privacy import quotations
        from config.server import jobs
        from config.server import jobs as loops
        from nudges import health, loop, panel
        from nudges.live.hooks import follow_conversation
        from nudges.live.projects import publish_projects

        dispatch.register(follow_conversation)
        loops.register(loop.queue_due_work, seconds=1)
        # Saving a nudge publishes at once; this brings in what was saved on another server.
        loops.register(publish_projects, seconds=60)
        jobs.schedule("nudges.services.pruning.prune_history", minutes=60)
        findings.register(health.check_nudges)
        home.register(panel.describe_nudges)
        quotations.register("nudges.Attempt", "message", "reply")
        quotations.register("nudges.LiveConversation", "title", "offer", "reply")
