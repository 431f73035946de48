from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class FloorConfig(AppConfig):
    name = "config"
    verbose_name = _("Access")

    def ready(self) -> None:
        from django.contrib.auth.signals import user_login_failed

        from config.accounts.login import count_failure

        user_login_failed.connect(count_failure)
