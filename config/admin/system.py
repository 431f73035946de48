"""The pages that are not about memory: tokens, and Django's and django-q2's own, made safe."""

from datetime import datetime
from typing import Any

from django.apps import apps
from django.contrib import admin, messages
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import formats, timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_q.models import Failure, OrmQ, Schedule, Success, Task

from config.admin.pages import LookOnly
from config.admin.tokens import TokenAdmin
from config.health.store import cause_of
from config.models import Token
from config.privacy.redaction import scrub
from config.server.jobs import enqueue, title_of


def _in_words(moment: datetime) -> str:
    """Django formats a method's time in a list, but prints it raw on the row's own page."""
    return formats.date_format(timezone.localtime(moment), "DATETIME_FORMAT")


class SystemPage(LookOnly):
    """Reached from Settings. A schedule that could be edited would run any Python function."""

    in_menu = False
    title: Any = ""

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": self.title})

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        headings = {"title": self.title, "subtitle": None, "list_title": self.title, "crumb": _("Details")}
        return super().change_view(request, object_id, extra_context=headings)


class JobsPage(SystemPage):
    """A list of jobs, with translated titles in place of django-q2's function names."""

    list_display_links: Any = None
    actions: Any = None

    @admin.display(description=_("Job"))
    def job(self, row: Any) -> Any:
        return title_of(str(row.func() if isinstance(row, OrmQ) else row.func))

    @admin.display(description=_("Began"), ordering="started")
    def began(self, row: Task) -> str:
        return _in_words(row.started)

    @admin.display(description=_("Ended"), ordering="stopped")
    def ended(self, row: Task) -> str:
        return _in_words(row.stopped)


class Schedules(JobsPage):
    title = _("Repeating jobs")
    list_display = fields = ("job", "interval", "due")

    @admin.display(description=_("Minutes between runs"))
    def interval(self, row: Schedule) -> Any:
        return row.minutes

    @admin.display(description=_("Next run"), ordering="next_run")
    def due(self, row: Schedule) -> Any:
        return row.next_run


class FinishedJobs(JobsPage):
    title = _("Finished jobs")
    list_display = fields = ("job", "began", "ended")


class FailedJobs(JobsPage):
    title = _("Failed jobs")
    list_display = ("job", "ended", "summary")
    list_display_links = ("job",)
    fields = ("job", "began", "ended", "error")
    actions = ("run_again", "dismiss")

    @admin.action(description=_("Run the selected jobs again"))
    def run_again(self, request: HttpRequest, jobs: QuerySet[Failure]) -> None:
        for job in jobs:
            enqueue(job.func, *job.args or ())
        jobs.delete()
        messages.success(request, _("They will run again in a moment."))

    @admin.action(description=_("Take the selected jobs off the list"))
    def dismiss(self, request: HttpRequest, jobs: QuerySet[Failure]) -> None:
        jobs.delete()

    @admin.display(description=_("Error"))
    def error(self, job: Failure) -> str:
        return format_html('<pre class="block">{}</pre>', scrub(str(job.result)))

    @admin.display(description=_("Error"))
    def summary(self, job: Failure) -> str:
        return format_html("<code>{}</code>", cause_of(job))


class WaitingJobs(JobsPage):
    title = _("Waiting jobs")
    list_display = fields = ("job",)


class Accounts(SystemPage):
    """`createsuperuser` makes one. Here it can be seen, and removed."""

    title = _("Accounts")
    list_display = fields = ("name", "last_login", "made")

    @admin.display(description=_("Name"), ordering="username")
    def name(self, account: User) -> str:
        return account.username

    @admin.display(description=_("Created"), ordering="date_joined")
    def made(self, account: User) -> str:
        return _in_words(account.date_joined)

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
