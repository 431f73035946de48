"""The entity graph as a source of candidates: facts about whom the question names, and about those near them."""

from collections.abc import Iterable

from config.access.grants import Grant
from knowledge import visibility
from knowledge.models import Mention
from knowledge.search import graph
from knowledge.search.corpus import Corpus

MAX_LINKS = 3
# How much a fact about a linked entity counts, at full strength, beside one about the entity itself.
LINKED_SHARE = 0.5


def entities_in_question(grant: Grant, text: str, keyword_hits: list[int]) -> dict[int, float]:
    """Entity ids, each with how directly the question is about it. "My sister" counts as naming her."""
    named = [entity.pk for entity in graph.entities_named_in(grant, text)]
    if keyword_hits:
        named += graph.entities_in_role(grant, graph.possible_names(text), keyword_hits)
    if not named:
        return {}
    linked = {link.other_id: LINKED_SHARE * link.strength for link in graph.links_of(grant, named, MAX_LINKS)}
    return dict.fromkeys(named, 1.0) | linked


def by_entities(grant: Grant, entities: dict[int, float], limit: int) -> list[int]:
    found: list[int] = []
    for entity, closeness in entities.items():
        mentions = visibility.mentions(grant).filter(entity_id=entity).order_by("-fact_id")
        found += mentions.values_list("fact_id", flat=True)[: max(int(limit * closeness), 1)]
    return list(dict.fromkeys(found))[:limit]


def closeness_of(corpus: Corpus, entities: dict[int, float], fact_ids: Iterable[int]) -> dict[int, float]:
    """For each fact, the closeness of the closest of `entities` that it mentions."""
    if not entities:
        return {}
    mentions = Mention.objects.filter(entity_id__in=entities, fact_id__in=corpus.engine.among(fact_ids))
    pairs = sorted((entities[entity], fact) for fact, entity in mentions.values_list("fact_id", "entity_id"))
    return {fact: closeness for closeness, fact in pairs}
