"""Walking the entity graph, within a grant and at a bounded cost."""

import re
from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Q

from config.accounts.grants import Grant
from knowledge import visibility
from knowledge.models import Entity, Fact, Mention, Relationship
from knowledge.search.text.english import STOP_WORDS
from knowledge.search.text.terms import is_unspaced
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
    aliased = visibility.aliases(grant).filter(key__in=keys).values("entity_id")
    found = visibility.entities(grant).filter(Q(key__in=keys) | Q(pk__in=aliased)).order_by("pk")
    return sorted(found[:MAX_KEYS], key=lambda entity: (entity.key not in keys, -len(entity.key)))


def entities_named_in(grant: Grant, text: str) -> list[Entity]:
    keys = possible_names(text)
    return entities_called(grant, keys)[:MAX_NAMED] if keys else []


def entity_in_role(grant: Grant, role: str) -> Entity | None:
    """Whom a current fact last called the user's "sister" or "manager"."""
    mentions = visibility.mentions(grant).filter(relationship=role, fact__status=Fact.Status.ACTIVE)
    latest = mentions.exclude(relationship=Mention.MENTIONED).order_by("fact_id").last()
    return latest.entity if latest else None


def links_of(grant: Grant, entity_id: int, evidence: int) -> list[Link]:
    """Strongest first, and a stated relationship before a mere co-mention.

    Only the newest `evidence` rows are weighed, so the cost does not grow with the entity.
    """
    weights: defaultdict[tuple[int, str, bool], float] = defaultdict(float)
    current = visibility.relationships(grant).order_by("-pk")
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
