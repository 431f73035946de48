"""The runs that sorted captures into facts, and the model calls that they spent."""

from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from config.accounts.grants import OWNER
from config.server.jobs import enqueue
from knowledge import visibility
from knowledge.admin import transfer
from knowledge.admin.base import ListAdmin, page
from knowledge.admin.labels import label
from knowledge.consolidation.triggers import JOB
from knowledge.language.usage import calls_today
from knowledge.models import Consolidation, Fact, ModelCall
from knowledge.options import current
from knowledge.text import shorten

FACTS_PER_PAGE = 50


class ConsolidationAdmin(ListAdmin):
    introduction = _(
        "Each consolidation sorts the facts that were waiting. If the model cannot answer, built-in "
        "rules stand in, and the reason is shown here."
    )
    when_empty = _("Nothing has been sorted yet.")
    change_list_template = "knowledge/consolidation_list.html"
    list_display = (
        "started_at",
        "started_by",
        "sorted_by",
        "facts_graduated",
        "facts_rejected",
        "supersessions",
    )
    ordering = ("-started_at",)
    extra_pages = [(_("Import and export"), "admin:knowledge_consolidation_transfer")]

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {
            "change": ("<int:pk>/change/", show_consolidation),
            "start": ("start/", start),
            "transfer": ("transfer/", transfer.show_transfer),
            "export": ("transfer/export/", transfer.download),
        }

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        usage = {"calls": calls_today(), "limit": current().intelligence.max_calls_per_day}
        return {"usage": usage, "waiting": visibility.pending_captures(OWNER).count()}

    @admin.display(description=_("started by"))
    def started_by(self, run: Consolidation) -> str:
        return label(run.trigger, "trigger")

    @admin.display(description=_("sorted by"))
    def sorted_by(self, run: Consolidation) -> str:
        provider = label(run.provider, "provider")
        if not run.fallback_reason:
            return provider
        warning = '{} <span class="badge warning">{}</span><div class="muted">{}</div>'
        return format_html(warning, provider, _("stood in"), shorten(run.fallback_reason, 200))


class ModelCallAdmin(ListAdmin):
    introduction = _("Every request that Familiar made to a language model. What was asked is not kept.")
    when_empty = _("No model has been asked anything.")
    in_menu = False
    list_display = ("started_at", "asked", "asked_for", "duration_ms", "outcome")
    list_display_links = None

    @admin.display(description=_("provider"))
    def asked(self, call: ModelCall) -> str:
        return label(call.provider, "provider")

    @admin.display(description=_("purpose"))
    def asked_for(self, call: ModelCall) -> str:
        return label(call.purpose, "purpose")

    @admin.display(description=_("problem"))
    def outcome(self, call: ModelCall) -> str:
        return shorten(call.error, 300)


def show_consolidation(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Consolidation, pk=pk)
    facts = Fact.objects.filter(pk__in=run.captures.values("fact")).order_by("pk")
    listed = Paginator(facts, FACTS_PER_PAGE).get_page(request.GET.get("page"))
    return page(request, "consolidation", _("Consolidation"), Consolidation, run=run, facts=listed)


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    enqueue(JOB, "manual")
    messages.success(
        request, _("Sorting has begun. If anything was waiting, reload in a moment to see the result.")
    )
    return redirect("admin:knowledge_consolidation_changelist")
