"""The entity graph as a source: facts about whom the question names, and about those linked to them."""

import re
from dataclasses import dataclass, field

import numpy as np

from config.accounts.grants import Grant
from knowledge import visibility
from knowledge.models import Mention
from knowledge.search import graph
from knowledge.search.arrays import Ids, Scores, contains, largest
from knowledge.search.corpus import Corpus
from knowledge.search.ranking.keywords import Postings

MAX_LINKS, MAX_EVIDENCE = 3, 100
FACTS_OF_NAMED, FACTS_OF_LINKED = 2000, 200
# How much a fact about a linked entity counts, at full strength, beside one about the entity itself.
LINKED_SHARE = 0.5

_POSSESSIVE = re.compile(r"\b(?:my|our|user)\b|我", re.IGNORECASE)


@dataclass(frozen=True)
class Neighbourhood:
    """For each entity: how directly the question is about it, and its latest facts' ids, sorted."""

    entities: list[tuple[float, Ids]] = field(default_factory=list)

    def closeness(self, ids: Ids) -> Scores:
        each = (closeness * contains(facts, ids) for closeness, facts in self.entities)
        return np.asarray(np.max([np.zeros(len(ids)), *each], axis=0))

    def best(self, postings: Postings, limit: int) -> list[int]:
        """The closest facts, and those with the question's words, first."""
        if not self.entities:
            return []
        ids = np.sort(np.concatenate([facts for _, facts in self.entities]))
        scores = self.closeness(ids) + postings.share(postings.held_by(ids))
        return list(dict.fromkeys(ids[largest(scores, limit)].tolist()))


def neighbourhood_of(grant: Grant, corpus: Corpus, text: str, keyword_hits: list[int]) -> Neighbourhood:
    named = [entity.pk for entity in graph.entities_named_in(grant, text)]
    named += _named_by_role(corpus, text, keyword_hits)
    closeness = dict.fromkeys(named[: graph.MAX_NAMED], 1.0)
    for link in graph.links_of(grant, named[0], MAX_EVIDENCE)[:MAX_LINKS] if named else []:
        closeness.setdefault(link.other_id, LINKED_SHARE * link.strength)
    latest = visibility.mentions(grant).order_by("-fact_id").values_list("fact_id")

    def facts_of(entity: int) -> Ids:
        limit = FACTS_OF_NAMED if entity in named else FACTS_OF_LINKED
        return np.sort(corpus.engine.column(latest.filter(entity_id=entity)[:limit], "fact_id"))

    return Neighbourhood([(share, facts_of(entity)) for entity, share in closeness.items()])


def _named_by_role(corpus: Corpus, text: str, keyword_hits: list[int]) -> list[int]:
    """Asking about "my sister" names whomever the matching facts call that, the latest first."""
    if not _POSSESSIVE.search(text):
        return []
    roles = set(graph.possible_names(text)) - {Mention.MENTIONED}
    mentions = Mention.objects.filter(fact_id__in=corpus.engine.among(keyword_hits))
    rows = sorted(mentions.values_list("fact_id", "entity_id", "relationship"), reverse=True)
    return [entity for _, entity, role in rows if role in roles]
