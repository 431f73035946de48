"""What was captured and is no fact yet."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from knowledge.admin import fact_changes
from knowledge.admin.base import ListAdmin
from knowledge.admin.filters import StateFilter
from knowledge.admin.labels import day
from knowledge.models import Capture
from knowledge.text import shorten


class WaitingFilter(StateFilter):
    states = {
        "waiting": (_("Waiting"), Q(consolidated_at=None)),
        "aside": (_("Set aside"), Q(consolidated_at__isnull=False)),
    }


class CaptureAdmin(ListAdmin):
    introduction = _(
        "New facts wait here until they are sorted: checked for repeats and contradictions, and filed. "
        "Assistants can already find them."
    )
    when_empty = _("Nothing is waiting.")
    change_list_template = "knowledge/consolidation_list.html"
    in_menu = False
    list_display = ("text", "client", "said", "remedy")
    list_display_links = None
    list_filter = (WaitingFilter,)

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {"erase": ("<int:pk>/erase/", lambda request, pk: fact_changes.erase(request, pk, Capture))}

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"title": _("Waiting to be sorted")}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Capture]:
        return super().get_queryset(request).filter(fact=None)

    @admin.display(description=_("fact"))
    def text(self, capture: Capture) -> str:
        return shorten(capture.content, 500)

    @admin.display(description=_("said"))
    def said(self, capture: Capture) -> str:
        return day(capture.occurred_at)

    @admin.display(description="")
    def remedy(self, capture: Capture) -> str:
        if capture.consolidated_at:
            return capture.error
        url = reverse("admin:knowledge_capture_erase", args=[capture.pk])
        return format_html('<a class="btn small danger" href="{}">{}</a>', url, _("Erase"))
