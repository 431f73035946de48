"""Entities and their links, read within a grant and at a bounded cost."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q

from config.accounts.grants import Grant
from knowledge.language.languages import STOP_WORDS, is_unspaced
from knowledge.models import Alias, Entity, Fact, Mention, Relationship
from knowledge.search.engines import engine_for
from knowledge.shapes import Shape, entity_shape, fact_shape
from knowledge.text import name_key

MAX_KEYS = 500
MAX_NAME_WORDS, MAX_NAME_CHARACTERS = 4, 8
MAX_NAMED = 3

_WORD = re.compile(r"[\w+#&'.-]+")


@dataclass(frozen=True)
class Link:
    other_id: int
    kind: str
    outgoing: bool
    strength: float


def entities_called(grant: Grant, keys: list[str]) -> list[Entity]:
    """By name, then by alias."""
    called = Q(key__in=engine_for(Fact).among_texts(keys))
    aliased = Alias.objects.visible_to(grant).filter(called).values("entity_id")
    found = Entity.objects.visible_to(grant).filter(called | Q(pk__in=aliased)).order_by("pk")
    return sorted(found[:MAX_KEYS], key=lambda entity: (entity.key not in keys, -len(entity.key)))


def entities_named_in(grant: Grant, text: str) -> list[Entity]:
    keys = possible_names(text)
    return entities_called(grant, keys)[:MAX_NAMED] if keys else []


def entity_in_role(grant: Grant, role: str) -> Entity | None:
    """Whom a current fact last called the user's "sister" or "manager"."""
    mentions = Mention.objects.visible_to(grant).filter(relationship=role, fact__status=Fact.Status.ACTIVE)
    latest = mentions.exclude(relationship=Mention.MENTIONED).order_by("fact_id").last()
    return latest.entity if latest else None


def links_of(grant: Grant, entity_id: int, evidence: int) -> list[Link]:
    """Strongest first, and a stated relationship before a mere co-mention.

    Only the newest `evidence` rows are weighed, so the cost does not grow with the entity.
    """
    weights: defaultdict[tuple[int, str, bool], float] = defaultdict(float)
    current = Relationship.objects.visible_to(grant).current().order_by("-pk")
    for near, far in (("source_id", "target_id"), ("target_id", "source_id")):
        for other, kind, weight in current.filter(**{near: entity_id}).values_list(far, "kind", "weight")[
            :evidence
        ]:
            if other != entity_id:
                weights[other, kind, near == "source_id" or kind == Relationship.CO_MENTIONED] += weight
    links = [Link(*link, Relationship.strength(weight)) for link, weight in weights.items()]
    return sorted(links, key=lambda link: (link.kind == Relationship.CO_MENTIONED, -link.strength))


def possible_names(text: str) -> list[str]:
    """The key of every stretch of the text that could be a name."""
    folded = name_key(text).replace("’", "'")
    spaced = "".join(" " if is_unspaced(character) else character for character in folded)
    words = [word.strip(".'-").removesuffix("'s") for word in _WORD.findall(spaced)]
    keys = [
        " ".join(words[start:end])
        for start in range(len(words))
        for end in range(start + 1, min(start + MAX_NAME_WORDS, len(words)) + 1)
    ]
    keys += [
        folded[start : start + length]
        for start, character in enumerate(folded)
        if is_unspaced(character)
        for length in range(2, MAX_NAME_CHARACTERS + 1)
    ]
    return [key for key in dict.fromkeys([folded, *keys]) if key and key not in STOP_WORDS][:MAX_KEYS]


MAX_FACTS, MAX_RELATIONSHIPS, MAX_ALIASES = 30, 20, 20
MAX_CONNECTED, FACTS_PER_CONNECTED = 5, 3
MAX_EVIDENCE = 1000
OTHER_SPELLINGS = {"organization": Entity.Type.ORGANISATION, "org": Entity.Type.ORGANISATION}


def find_entity(grant: Grant, name: str, kind: str | None = None) -> Entity | None:
    """By name or alias, by what it is to the user ("my sister"), or by first words that no other has.

    Of namesakes, the most mentioned.
    """
    key = name_key(name)
    found = entities_called(grant, [key])
    if not found:
        role = key.removeprefix("my ").removeprefix("我的").removeprefix("我")
        found = list(filter(None, [entity_in_role(grant, role)]))
    if not found:
        longer = list(Entity.objects.visible_to(grant).filter(key__startswith=f"{key} ")[:2])
        found = longer if len(longer) == 1 else []
    if kind := (kind or "").strip().lower():
        found = [entity for entity in found if entity.type in (kind, OTHER_SPELLINGS.get(kind))]
    if len(found) > 1:
        mentions = Mention.objects.visible_to(grant).filter(entity__in=found)
        counts = dict(mentions.values_list("entity_id").annotate(Count("pk")))
        found.sort(key=lambda entity: (entity.key != key, -counts.get(entity.pk, 0)))
    return found[0] if found else None


def describe(grant: Grant, entity: Entity) -> Shape:
    aliases = Alias.objects.visible_to(grant).filter(entity=entity).order_by("pk")
    return entity_shape(entity) | {"aliases": list(aliases.values_list("name", flat=True)[:MAX_ALIASES])}


def count_facts(grant: Grant, entity: Entity) -> int:
    # With a join, SQLite would walk every active fact.
    return entity.mentions.filter(
        Exists(Fact.objects.visible_to(grant).active().filter(pk=OuterRef("fact")))
    ).count()


def leading_facts(grant: Grant, entity: Entity, *only: Q, limit: int = MAX_FACTS) -> list[Shape]:
    """The most important, and the newest among equals."""
    facts = (
        Fact.objects.visible_to(grant)
        .active()
        .filter(*only, mentions__entity=entity)
        .select_related("project")
    )
    return [fact_shape(fact, grant) for fact in facts.order_by("-importance", "-valid_from", "-pk")[:limit]]


def relationships_of(grant: Grant, entity: Entity) -> list[Shape]:
    return [_link_shape(link, other) for link, other in _linked(grant, entity)]


def connected_to(grant: Grant, entity: Entity, only: Q) -> list[Shape]:
    closest: dict[Entity, Link] = {}
    for link, other in _linked(grant, entity):
        closest.setdefault(other, link)
    return [
        _link_shape(link, other) | {"facts": leading_facts(grant, other, only, limit=FACTS_PER_CONNECTED)}
        for other, link in list(closest.items())[:MAX_CONNECTED]
    ]


def _linked(grant: Grant, entity: Entity) -> list[tuple[Link, Entity]]:
    links = links_of(grant, entity.pk, MAX_EVIDENCE)[:MAX_RELATIONSHIPS]
    others = Entity.objects.visible_to(grant).in_bulk([link.other_id for link in links])
    return [(link, others[link.other_id]) for link in links if link.other_id in others]


def _link_shape(link: Link, other: Entity) -> Shape:
    return {
        "entity_id": other.uid,
        "entity_name": other.name,
        "entity_type": other.type,
        "relationship": link.kind,
        "direction": "outgoing" if link.outgoing else "incoming",
        "strength": link.strength,
    }
