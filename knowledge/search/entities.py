"""What is known about one entity and those around it, cut to a size that fits a context window."""

from django.db.models import Count, Exists, OuterRef, Q

from config.accounts.grants import Grant
from knowledge import visibility
from knowledge.models import Entity
from knowledge.search import graph
from knowledge.shapes import Shape, entity_shape, fact_shape
from knowledge.text import name_key

MAX_FACTS, MAX_RELATIONSHIPS, MAX_ALIASES = 30, 20, 20
MAX_CONNECTED, FACTS_PER_CONNECTED = 5, 3
MAX_EVIDENCE = 1000
OTHER_SPELLINGS = {"organization": Entity.Type.ORGANISATION, "org": Entity.Type.ORGANISATION}


def find_entity(grant: Grant, name: str, kind: str | None = None) -> Entity | None:
    """By name or alias, by what it is to the user ("my sister"), or by first words that no other has.

    Of namesakes, the most mentioned.
    """
    key = name_key(name)
    found = graph.entities_called(grant, [key])
    if not found:
        role = key.removeprefix("my ").removeprefix("我的").removeprefix("我")
        found = list(filter(None, [graph.entity_in_role(grant, role)]))
    if not found:
        longer = list(visibility.entities(grant).filter(key__startswith=f"{key} ")[:2])
        found = longer if len(longer) == 1 else []
    if kind := (kind or "").strip().lower():
        found = [entity for entity in found if entity.type in (kind, OTHER_SPELLINGS.get(kind))]
    if len(found) > 1:
        mentions = visibility.mentions(grant).filter(entity__in=found)
        counts = dict(mentions.values_list("entity_id").annotate(Count("pk")))
        found.sort(key=lambda entity: (entity.key != key, -counts.get(entity.pk, 0)))
    return found[0] if found else None


def describe(grant: Grant, entity: Entity) -> Shape:
    aliases = visibility.aliases(grant).filter(entity=entity).order_by("pk")
    return entity_shape(entity) | {"aliases": list(aliases.values_list("name", flat=True)[:MAX_ALIASES])}


def count_facts(grant: Grant, entity: Entity) -> int:
    # With a join, SQLite would walk every active fact.
    return entity.mentions.filter(Exists(visibility.active_facts(grant).filter(pk=OuterRef("fact")))).count()


def leading_facts(grant: Grant, entity: Entity, *only: Q, limit: int = MAX_FACTS) -> list[Shape]:
    """The most important, and the newest among equals."""
    facts = visibility.active_facts(grant).filter(*only, mentions__entity=entity)
    return [fact_shape(fact, grant) for fact in facts.order_by("-importance", "-valid_from", "-pk")[:limit]]


def relationships_of(grant: Grant, entity: Entity) -> list[Shape]:
    return [_link_shape(link, other) for link, other in _linked(grant, entity)]


def connected_to(grant: Grant, entity: Entity, only: Q) -> list[Shape]:
    closest: dict[Entity, graph.Link] = {}
    for link, other in _linked(grant, entity):
        closest.setdefault(other, link)
    return [
        _link_shape(link, other) | {"facts": leading_facts(grant, other, only, limit=FACTS_PER_CONNECTED)}
        for other, link in list(closest.items())[:MAX_CONNECTED]
    ]


def _linked(grant: Grant, entity: Entity) -> list[tuple[graph.Link, Entity]]:
    links = graph.links_of(grant, entity.pk, MAX_EVIDENCE)[:MAX_RELATIONSHIPS]
    others = visibility.entities(grant).in_bulk([link.other_id for link in links])
    return [(link, others[link.other_id]) for link in links if link.other_id in others]


def _link_shape(link: graph.Link, other: Entity) -> Shape:
    return {
        "entity_id": other.uid,
        "entity_name": other.name,
        "entity_type": other.type,
        "relationship": link.kind,
        "direction": "outgoing" if link.outgoing else "incoming",
        "strength": link.strength,
    }
