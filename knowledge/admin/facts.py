"""The list of facts, and a fact's own page."""

from typing import Any

from django.contrib import admin
from django.db.models import Case, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from knowledge import visibility
from knowledge.admin import fact_changes, reading
from knowledge.admin.base import ListAdmin, page
from knowledge.admin.filters import StateFilter, value_filter
from knowledge.admin.labels import day
from knowledge.context.history import versions
from knowledge.models import Capture, Event, Fact
from knowledge.text import shorten

MOST_SOURCES = 10
MOST_QUOTED = 3


class StatusFilter(StateFilter):
    states = {status.value: (status.label, Q(status=status)) for status in Fact.Status} | {
        "all": (_("All"), Q())
    }


class FactAdmin(ListAdmin):
    introduction = _(
        "What your assistants have been told. Open a fact to see where it came from, or to correct it."
    )
    when_empty = _("No facts yet. Tell an assistant something about yourself, add a fact, or import some.")
    change_list_template = "knowledge/fact_list.html"
    list_display = ("text", "filed_under", "learned")
    list_filter = (
        StatusFilter,
        value_filter("domain", _("domain")),
        value_filter("project", _("project")),
        "origin",
    )
    search_fields = ("content",)
    actions = (fact_changes.retract_selected,)
    extra_pages = [
        (_("Search"), "admin:knowledge_fact_search"),
        (_("Briefing"), "admin:knowledge_fact_briefing"),
    ]

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {
            "search": ("search/", reading.search),
            "briefing": ("briefing/", reading.show_briefing),
            "add": ("add/", fact_changes.add),
            "change": ("<int:pk>/change/", show_fact),
            "correct": ("<int:pk>/correct/", fact_changes.correct),
            "retract": ("<int:pk>/retract/", fact_changes.retract),
            "erase": ("<int:pk>/erase/", fact_changes.erase),
        }

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"waiting": visibility.pending_captures(OWNER).count()}

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Fact], search_term: str
    ) -> tuple[QuerySet[Fact], bool]:
        if not search_term.strip():
            return queryset, False
        from knowledge.search.services import ranked_ids  # numpy is too slow to load for every command

        ids = ranked_ids(queryset.order_by(), search_term)
        found = queryset.filter(pk__in=ids)
        if ids and "o" not in request.GET:
            found = found.order_by(Case(*(When(pk=pk, then=rank) for rank, pk in enumerate(ids))))
        return found, False

    @admin.display(description=_("fact"))
    def text(self, fact: Fact) -> str:
        return shorten(fact.content, 240)

    @admin.display(description=_("filed under"))
    def filed_under(self, fact: Fact) -> str:
        return render_to_string("knowledge/badges.html", {"fact": fact})

    @admin.display(description=_("learned"), ordering="created_at")
    def learned(self, fact: Fact) -> str:
        return day(fact.created_at)


def show_fact(request: HttpRequest, pk: int) -> HttpResponse:
    fact = get_object_or_404(Fact.objects.select_related("superseded_by"), pk=pk)
    captures = fact.captures.select_related("session").order_by("pk")[:MOST_SOURCES]
    return page(
        request,
        "fact",
        _("Fact"),
        Fact,
        fact=fact,
        versions=versions(OWNER, fact)[::-1],
        sources=[(capture, _quoted(capture)) for capture in captures],
        unlisted=max(fact.source_count - MOST_SOURCES, 0),
        mentions=fact.mentions.select_related("entity"),
        in_conflict=visibility.open_conflicts(OWNER).filter(Q(older=fact) | Q(newer=fact)).exists(),
    )


def _quoted(capture: Capture) -> list[Event]:
    cited = capture.citations.select_related("event").order_by("-relevance", "pk")[:MOST_QUOTED]
    return sorted((citation.event for citation in cited), key=lambda event: event.pk)
