"""Walking the entity graph, within a grant and at a bounded cost."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q

from config.access.grants import Grant
from knowledge import visibility
from knowledge.models import Entity, Mention, Relationship
from knowledge.search.text.english import STOP_WORDS
from knowledge.search.text.terms import is_unspaced
from knowledge.text import name_key

MAX_KEYS = 500
MAX_NAME_WORDS, MAX_NAME_CHARACTERS = 4, 8
MAX_NAMED = 5
# Only an entity's newest links are weighed, so that one with 10,000 costs no more than one with this many.
MAX_EVIDENCE = 500

_WORD = re.compile(r"[\w+#&'.-]+")


@dataclass(frozen=True)
class Link:
    other_id: int
    kind: str
    outgoing: bool
    strength: float


def entities_called(grant: Grant, keys: list[str]) -> list[Entity]:
    """By name, then by alias."""
    aliased = visibility.aliases(grant).filter(key__in=keys).values("entity_id")
    found = visibility.entities(grant).filter(Q(key__in=keys) | Q(pk__in=aliased)).order_by("pk")
    return sorted(found[:MAX_KEYS], key=lambda entity: (entity.key not in keys, -len(entity.key)))


def entities_named_in(grant: Grant, text: str) -> list[Entity]:
    keys = possible_names(text)
    return entities_called(grant, keys)[:MAX_NAMED] if keys else []


def entities_in_role(grant: Grant, roles: list[str], fact_ids: Iterable[int] | None = None) -> list[int]:
    """Those that current facts call the user's "sister" or "manager", the latest first."""
    mentions = visibility.mentions(grant).filter(relationship__in=set(roles) - {Mention.MENTIONED})
    if fact_ids is not None:
        mentions = mentions.filter(fact_id__in=fact_ids)
    current = mentions.filter(fact__status="active").order_by("-fact_id")
    return list(dict.fromkeys(current.values_list("entity_id", flat=True)[:MAX_EVIDENCE]))[:MAX_NAMED]


def links_of(grant: Grant, entity_ids: list[int], limit: int) -> list[Link]:
    """Strongest first, and a stated relationship before a mere co-mention."""
    weights: Counter[tuple[int, str, bool]] = Counter()
    for near, far in (("source_id", "target_id"), ("target_id", "source_id")):
        evidence = visibility.relationships(grant).filter(**{f"{near}__in": entity_ids}).order_by("-pk")
        for other, kind, weight in evidence.values_list(far, "kind", "weight")[:MAX_EVIDENCE]:
            if other not in entity_ids:
                weights[other, kind, near == "source_id" or kind == Relationship.CO_MENTIONED] += weight
    links = [Link(*link, Relationship.strength(weight)) for link, weight in weights.items()]
    return sorted(links, key=lambda link: (link.kind == Relationship.CO_MENTIONED, -link.strength))[:limit]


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
