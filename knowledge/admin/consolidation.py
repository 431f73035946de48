"""Sorting facts: what waits, the conflicts found, the runs, and the model calls that they spent."""

from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from config.server.jobs import enqueue
from knowledge.admin import transfer
from knowledge.admin.base import ListAdmin, StateFilter, page
from knowledge.admin.facts import erase
from knowledge.admin.labels import day, label
from knowledge.consolidation.triggers import JOB
from knowledge.memory.facts import settle_conflict
from knowledge.models import Capture, Conflict, Consolidation, Fact, ModelCall
from knowledge.options import current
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
    list_display = ("text", "assistant", "said", "remedy")
    list_display_links = None
    list_filter = (WaitingFilter,)

    @admin.display(description=_("assistant"), ordering="client")
    def assistant(self, capture: Capture) -> str:
        return label(capture.client, "client")

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {"erase": ("<int:pk>/erase/", partial(erase, model=Capture))}

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"title": _("Waiting to be sorted")}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Capture]:
        return super().get_queryset(request).filter(fact=None).select_related("project")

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


class ConflictAdmin(ListAdmin):
    introduction = _(
        "These facts may contradict each other. Assistants see both until you choose; the one you drop "
        "stays in the timeline."
    )
    when_empty = _("No conflicts. Nothing needs your decision.")
    change_list_template = "knowledge/conflict_list.html"
    list_per_page = 20
    list_select_related = ("older__project", "newer__project")

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {"settle": ("<int:pk>/settle/", settle)}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conflict]:
        return Conflict.objects.visible_to(OWNER).open()


def _settled_elsewhere(pk: int) -> str:
    statuses = Conflict.objects.filter(pk=pk).values_list("older__status", "newer__status")
    older, newer = statuses.first() or ("", "")
    outcome = {
        (True, True): _("Both facts were kept."),
        (True, False): _("The earlier fact was kept."),
        (False, True): _("The later fact was kept."),
        (False, False): _("One or both of its facts are gone."),
    }[older == Fact.Status.ACTIVE, newer == Fact.Status.ACTIVE]
    return _("This conflict was already settled, so your choice changed nothing. %s") % outcome


@require_POST
def settle(request: HttpRequest, pk: int) -> HttpResponse:
    conflict = Conflict.objects.visible_to(OWNER).open().filter(pk=pk).first()
    keep: Any = request.POST.get("keep")
    try:
        if conflict is None:
            raise FamiliarError(_settled_elsewhere(pk))
        if keep not in ("older", "newer", "both"):
            raise FamiliarError(str(_("Choose which fact to keep.")))
        settle_conflict(OWNER, conflict_id=conflict.uid, keep=keep)
        messages.success(request, _("Settled."))
    except FamiliarError as error:
        messages.error(request, error.message)
    return redirect("admin:knowledge_conflict_changelist")


FACTS_PER_PAGE = 50


class ConsolidationAdmin(ListAdmin):
    introduction = _(
        "Each consolidation sorts the facts that were waiting, and reads the conversations that are over. "
        "If the model cannot answer, the reason is shown here, and it is asked again later."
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
        usage = {"calls": ModelCall.count_today(), "limit": current().intelligence.max_calls_per_day}
        return {"usage": usage, "waiting": Capture.objects.visible_to(OWNER).pending().count()}

    @admin.display(description=_("started by"))
    def started_by(self, run: Consolidation) -> str:
        return label(run.trigger, "trigger")

    @admin.display(description=_("sorted by"))
    def sorted_by(self, run: Consolidation) -> str:
        if not run.fallback_reason:
            return label(run.provider, "provider")
        rules = label("heuristic", "provider")
        warning = '{} <span class="badge warning">{}</span><div class="muted">{}</div>'
        return format_html(warning, rules, _("stood in"), shorten(run.fallback_reason, 200))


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
