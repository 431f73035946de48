"""What the picture of the graph shows: the most mentioned entities, or one with its neighbours."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _

from config.accounts.grants import OWNER
from knowledge import visibility
from knowledge.admin.base import page
from knowledge.admin.labels import label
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
    links = visibility.relationships(OWNER).filter(among)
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
