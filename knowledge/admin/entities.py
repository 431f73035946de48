"""People and things: the picture of their graph, their list, their own pages, and merging them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from config.admin.pages import refusals_on, submitted
from config.privacy.redaction import storable
from knowledge import limits
from knowledge.admin.base import ListAdmin, page, selection, value_filter
from knowledge.admin.labels import label
from knowledge.memory.facts import add_alias, merge_entities, remove_alias
from knowledge.models import Alias, Entity, Fact, Mention, Relationship
from knowledge.text import name_key, shorten

MOST_NODES = 80
MOST_LINKS = 300
FACTS_PER_NODE = 3
YOU = 0  # no entity has this key
COLOURS = {kind: number for number, kind in enumerate(Entity.Type.values, 1)}


def show_graph(request: HttpRequest) -> HttpResponse:
    centre = _centre(request)
    around = Q(source=centre) | Q(target=centre)
    if centre:
        ends = (link[end] for link in strongest_links(around, MOST_NODES - 1) for end in ("source", "target"))
        keys = list({centre.pk, *ends})
    else:
        counts = Mention.objects.values_list("entity").annotate(count=Count("*")).order_by("-count", "entity")
        keys = [key for key, _count in counts[:MOST_NODES]]
        keys += Entity.objects.exclude(pk__in=keys).values_list("pk", flat=True)[: MOST_NODES - len(keys)]
    picture = _picture(keys) | {"centre": centre and centre.pk}
    legend = [(colour, label(kind, "type")) for kind, colour in COLOURS.items()]
    counted: dict[str, Any] = {"shown": len(keys), "total": Entity.objects.count()}
    return page(request, "graph", _("Graph"), picture=picture, centre=centre, legend=legend, **counted)


def _centre(request: HttpRequest) -> Entity | None:
    if (pk := request.GET.get("entity", "")).isdecimal():
        return Entity.objects.filter(pk=int(pk[:18])).first()
    if not (key := name_key(request.GET.get("q", ""))):
        return None
    called = Q(key=key) | Q(pk__in=Alias.objects.filter(key=key).values("entity"))
    return Entity.objects.filter(called).first() or Entity.objects.filter(key__contains=key).first()


def strongest_links(among: Q, limit: int) -> list[dict[str, Any]]:
    links = Relationship.objects.visible_to(OWNER).current().filter(among)
    told = links.values("source", "target", "kind", "source__name", "target__name").annotate(
        told=Sum("weight")
    )
    return [dict(link) for link in told.order_by("-told", "source", "target")[:limit]]


def roles(keys: Iterable[int]) -> dict[int, list[str]]:
    """What each entity is to the person, such as "sister"."""
    found = defaultdict(list)
    mentions = Mention.objects.filter(entity__in=keys, fact__status=Fact.Status.ACTIVE)
    for key, role in (
        mentions.exclude(relationship=Mention.MENTIONED).values_list("entity", "relationship").distinct()
    ):
        found[key].append(label(role, "relationship"))
    return found


def _picture(keys: list[int]) -> dict[str, Any]:
    links = [
        {
            "source": link["source"],
            "target": link["target"],
            "label": label(link["kind"], "relationship"),
            "strength": Relationship.strength(link["told"]),
        }
        for link in strongest_links(Q(source__in=keys, target__in=keys), MOST_LINKS)
    ]
    counts, latest = _facts(keys)
    nodes = [
        {
            "id": entity.pk,
            "name": entity.name,
            "type": label(entity.type, "type"),
            "colour": COLOURS.get(entity.type, COLOURS[Entity.Type.OTHER]),
            "count": counts.get(entity.pk, 0),
            "facts": latest[entity.pk],
            "url": reverse("admin:knowledge_entity_change", args=[entity.pk]),
        }
        for entity in Entity.objects.filter(pk__in=keys).order_by("pk")
    ]
    if related := roles(keys):
        nodes.append(
            {"id": YOU, "name": _("You"), "type": "", "colour": 0, "count": len(related), "facts": []}
        )
        links += [
            {"source": YOU, "target": key, "label": ", ".join(names), "strength": 0.5}
            for key, names in related.items()
        ]
    return {"nodes": nodes, "links": links}


def _facts(keys: list[int]) -> tuple[dict[int, int], dict[int, list[str]]]:
    """How many current facts name each entity, and the latest few."""
    about = defaultdict(list)
    mentions = Mention.objects.filter(entity__in=keys, fact__status=Fact.Status.ACTIVE)
    for key, fact in mentions.values_list("entity", "fact"):
        about[key].append(fact)
    latest = {key: sorted(about[key], reverse=True)[:FACTS_PER_NODE] for key in keys}
    texts = dict(
        Fact.objects.filter(pk__in=[pk for pks in latest.values() for pk in pks]).values_list("pk", "content")
    )
    quoted = {key: [shorten(texts[pk], 200) for pk in pks if pk in texts] for key, pks in latest.items()}
    return {key: len(facts) for key, facts in about.items()}, quoted


MOST_MERGED = 20
FACTS_PER_PAGE = 30


class AliasForm(forms.Form):
    name = forms.CharField(label=_("Another name"), max_length=limits.NAME_LENGTH)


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
        return {"graph": ("graph/", show_graph), "change": ("<int:pk>/change/", show_entity)}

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
    if "remove" in request.POST:
        remove_alias(entity=entity, key=storable(request.POST["remove"]))
        return redirect("admin:knowledge_entity_change", pk)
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
        roles=roles([pk]).get(pk, []),
        links=strongest_links(Q(source=pk) | Q(target=pk), FACTS_PER_PAGE),
    )
