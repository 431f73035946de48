"""The pages that are not about memory: tokens, and Django's and django-q2's own, made safe."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django_q.admin import FailAdmin, QueueAdmin, ScheduleAdmin, TaskAdmin
from django_q.models import Failure, OrmQ, Schedule, Success

from config.admin.pages import LookOnly
from config.admin.tokens import TokenAdmin
from config.health.store import cause_of
from config.models import Token
from config.privacy.redaction import scrub


class SystemPage(LookOnly):
    """Reached from Settings. A schedule that could be edited would run any Python function."""

    in_menu = False


class Schedules(SystemPage, ScheduleAdmin):
    list_display = fields = ("func", "minutes", "next_run")
    list_display_links = None
    list_filter = search_fields = readonly_fields = ()


class FinishedJobs(SystemPage, TaskAdmin):
    list_display = fields = ("func", "started", "stopped")
    list_filter = ()
    actions = None


class FailedJobs(SystemPage, FailAdmin):
    """Keeps django-q2's action that runs a job again."""

    list_display = ("func", "stopped", "summary")
    fields = ("func", "started", "stopped", "error")
    list_filter = ()

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    @admin.display(description=_("Error"))
    def error(self, job: Failure) -> str:
        return scrub(str(job.result))

    @admin.display(description=_("Error"))
    def summary(self, job: Failure) -> str:
        return cause_of(job)


class WaitingJobs(SystemPage, QueueAdmin):
    list_display = fields = readonly_fields = ("func", "lock")
    list_filter = ()


class Accounts(SystemPage):
    """`createsuperuser` makes one. Here it can be seen, and removed."""

    list_display = fields = ("username", "last_login", "date_joined")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj != request.user


def register_system_pages() -> None:
    admin.site.register(Token, TokenAdmin)
    # OAuth's own tables would be a way round the consent page. Connections are listed with the tokens.
    oauth_models = apps.get_app_config("oauth2_provider").get_models()
    admin.site.unregister([Group, *filter(admin.site.is_registered, oauth_models)])
    pages = {
        Schedule: Schedules,
        Success: FinishedJobs,
        Failure: FailedJobs,
        OrmQ: WaitingJobs,
        User: Accounts,
    }
    for model, page in pages.items():
        if admin.site.is_registered(model):  # the queue has no table under Redis
            admin.site.unregister(model)
            admin.site.register(model, page)
