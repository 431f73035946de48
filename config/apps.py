from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from config.late import late


class FloorConfig(AppConfig):
    name = "config"
    verbose_name = _("Access")

    def ready(self) -> None:
        from django.contrib.auth.signals import user_login_failed

        from config.accounts.login import count_failure
        from config.health import findings
        from config.server import jobs

        user_login_failed.connect(count_failure)
        jobs.register(late("config.hooks.route.drain_spool"), seconds=1)
        jobs.register(jobs.follow_clock, seconds=30)
        jobs.register(late("config.projects.directory.look_at_checkouts"), seconds=3600)
        jobs.schedule("config.database.housekeeping.prune_bookkeeping", minutes=60)
        jobs.schedule("config.accounts.oauth.prune_oauth", minutes=60)
        jobs.schedule("config.database.backups.back_up_daily", minutes=60)
        jobs.schedule("config.privacy.recheck.check_stored_text", minutes=5)
        findings.register(late("config.health.store.check_store"))
        findings.register(late("config.privacy.recheck.check_secrets"))
        findings.register(late("config.health.assistants.check_clients"))
