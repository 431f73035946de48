"""The entity graph as a source: facts about whom the question names, and about those linked to them."""

from collections.abc import Iterable

import numpy as np

from config.access.grants import Grant
from knowledge import visibility
from knowledge.models import Mention
from knowledge.search import graph
from knowledge.search.corpus import Corpus
from knowledge.search.ranking.keywords import Postings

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


def by_entities(grant: Grant, entities: dict[int, float], postings: Postings, limit: int) -> list[int]:
    """Of each entity's latest facts, those with the question's words first."""
    scores: dict[int, float] = {}
    for entity, closeness in entities.items():
        mentions = visibility.mentions(grant).filter(entity_id=entity).order_by("-fact_id")
        ids = list(mentions.values_list("fact_id", flat=True)[: int(graph.MAX_EVIDENCE * closeness**2) + 1])
        shares = postings.share(postings.held_by(np.array(ids, dtype=np.int64)))
        for fact, score in zip(ids, (closeness + shares).tolist(), strict=True):
            scores[fact] = max(scores.get(fact, 0), score)
    return sorted(scores, key=lambda fact: -scores[fact])[:limit]


def closeness_of(corpus: Corpus, entities: dict[int, float], fact_ids: Iterable[int]) -> dict[int, float]:
    """For each fact, the closeness of the closest of `entities` that it mentions."""
    if not entities:
        return {}
    mentions = Mention.objects.filter(entity_id__in=entities, fact_id__in=corpus.engine.among(fact_ids))
    pairs = sorted((entities[entity], fact) for fact, entity in mentions.values_list("fact_id", "entity_id"))
    return {fact: closeness for closeness, fact in pairs}
