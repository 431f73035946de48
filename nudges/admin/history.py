from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from config.admin.pages import LookOnly
from nudges.models import Attempt


class AttemptAdmin(LookOnly):
    """History is read, never edited."""

    change_form_template = "nudges/attempt.html"
    change_list_template = "nudges/list.html"
    when_empty = _("Each nudge will appear here, with its reply and where it was pushed.")
    list_display = ("started_at", "summary", "pushes")
    list_filter = ("outcome", "nudge")
    sortable_by = ()
    fields = ("nudge",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attempt]:
        return super().get_queryset(request).select_related("nudge").prefetch_related("deliveries")

    @admin.display(description=_("outcome"))
    def summary(self, attempt: Attempt) -> str:
        return render_to_string("nudges/summary.html", {"attempt": attempt})

    @admin.display(description=_("deliveries"))
    def pushes(self, attempt: Attempt) -> str:
        return ", ".join(f"{push}: {push.get_state_display()}" for push in attempt.deliveries.all())
