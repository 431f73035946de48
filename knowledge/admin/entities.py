"""People and things: their list, their own pages, and merging them."""

from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _

from config.admin.pages import refusals_on, submitted
from knowledge.admin import graph
from knowledge.admin.base import ListAdmin, page, selection
from knowledge.admin.filters import value_filter
from knowledge.admin.forms import AliasForm
from knowledge.admin.labels import label
from knowledge.memory.entities import add_alias, merge_entities
from knowledge.models import Alias, Entity, Fact, Mention
from knowledge.text import name_key

MOST_MERGED = 20
FACTS_PER_PAGE = 30


@admin.action(description=_("Merge the selected into one"))
def merge_selected(model_admin: Any, request: HttpRequest, chosen: QuerySet[Entity]) -> HttpResponse | None:
    entities = sorted(chosen[: MOST_MERGED + 1], key=lambda entity: -(getattr(entity, "fact_count", 0) or 0))
    if not 2 <= len(entities) <= MOST_MERGED:
        messages.warning(request, _("Select from 2 to %(most)d names to merge.") % {"most": MOST_MERGED})
        return None
    if keep := next((entity for entity in entities if str(entity.pk) == request.POST.get("keep")), None):
        merge_entities(keep=keep, others=entities)
        messages.success(request, _("Merged. The other names still find it."))
        return redirect("admin:knowledge_entity_change", keep.pk)
    return page(
        request,
        "merge",
        _("Merge into one"),
        Entity,
        entities=entities,
        selection=selection(request),
        button=_("Merge"),
    )


class EntityAdmin(ListAdmin):
    introduction = _("Who and what your facts name. If one is listed twice, tick both and merge them.")
    when_empty = _("Nobody yet. People, places and projects appear here when a fact names them.")
    list_display = ("name", "kind", "facts")
    list_filter = (value_filter("type", _("type")),)
    ordering = ("key",)
    search_fields = ("name",)
    actions = (merge_selected,)
    extra_pages = [(_("Graph"), "admin:knowledge_entity_graph")]

    def pages(self) -> dict[str, tuple[str, Any]]:
        return {"graph": ("graph/", graph.show_graph), "change": ("<int:pk>/change/", show_entity)}

    def get_queryset(self, request: HttpRequest) -> QuerySet[Entity]:
        # A subquery is run for the page's rows only; a join would count for the whole table.
        mentions = Mention.objects.filter(entity=OuterRef("pk"), fact__status=Fact.Status.ACTIVE)
        count = mentions.values("entity").annotate(count=Count("pk")).values("count")
        return super().get_queryset(request).annotate(fact_count=Subquery(count))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Entity], search_term: str
    ) -> tuple[QuerySet[Entity], bool]:
        if key := name_key(search_term):
            also_called = Alias.objects.filter(key__contains=key).values("entity")
            queryset = queryset.filter(Q(key__contains=key) | Q(pk__in=also_called))
        return queryset, False

    @admin.display(description=_("type"), ordering="type")
    def kind(self, entity: Entity) -> str:
        return label(entity.type, "type")

    @admin.display(description=_("current facts"))
    def facts(self, entity: Any) -> int:
        return entity.fact_count or 0


def show_entity(request: HttpRequest, pk: int) -> HttpResponse:
    entity, form = get_object_or_404(Entity, pk=pk), AliasForm(submitted(request))
    if form.is_valid():
        with refusals_on(form):
            add_alias(entity=entity, **form.cleaned_data)
            return redirect("admin:knowledge_entity_change", pk)
    # "active" sorts first.
    facts = Fact.objects.filter(mentions__entity=entity).order_by("status", "-pk")
    return page(
        request,
        "entity",
        entity.name,
        Entity,
        entity=entity,
        form=form,
        facts=Paginator(facts, FACTS_PER_PAGE).get_page(request.GET.get("page")),
        roles=graph.roles([pk]).get(pk, []),
        links=graph.strongest_links(Q(source=pk) | Q(target=pk), FACTS_PER_PAGE),
    )
