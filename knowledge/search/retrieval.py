"""One search: gather candidates from each source, fuse them into a shortlist, and reorder that."""

import re
from dataclasses import dataclass, field
from datetime import timedelta

import numpy as np
from django.db.models import QuerySet

from config.accounts.grants import Grant
from knowledge import visibility
from knowledge.models import Capture, Fact, Mention
from knowledge.options import current
from knowledge.search import entities as graph
from knowledge.search.arrays import Ids, Scores, Vectors, contains, largest
from knowledge.search.corpus import Corpus
from knowledge.search.embedding.embedder import EmbeddingError, Meaning
from knowledge.search.embedding.loading import report_failure
from knowledge.search.evidence import Evidence, Postings, freshness, fuse, length_discount
from knowledge.search.index import Readiness
from knowledge.search.query import Period, Question
from knowledge.search.ranking import EVENT_WEIGHTS, FACT_WEIGHTS, Verdict, decide
from knowledge.search.terms import EITHER, index_terms, without_terms

PER_SOURCE = 50
SHORTLIST = 70
WITH_NEIGHBOURS = 12


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    meaning: Meaning | None
    notice: str | None


def search(grant: Grant, corpus: Corpus, question: Question, ready: Readiness, limit: int) -> Outcome:
    postings = look_up_terms(corpus, question.terms)
    meaning, trouble = None, ready.trouble
    if ready.embedder:
        # A name that is in much of the store would draw all those records near, whatever they say.
        focus = without_terms(question.text, postings.ubiquitous)
        try:
            meaning = Meaning(ready.embedder, ready.embedder.embed([focus])[0])
        except EmbeddingError as error:
            report_failure(error)
            trouble = str(error)
    evidence = _gather(grant, corpus, question, postings, meaning, limit)
    verdict = decide(evidence, FACT_WEIGHTS if corpus.model is Fact else EVENT_WEIGHTS, limit)
    notices = [f"This search was keyword-only. {trouble}"] if not meaning else []
    if not ready.complete:
        notices.append("The index is still catching up, so some records may be missed.")
    return Outcome(verdict, meaning, " ".join(notices) or None)


def _gather(
    grant: Grant, corpus: Corpus, question: Question, postings: Postings, meaning: Meaning | None, limit: int
) -> Evidence:
    depth = max(PER_SOURCE, limit)
    rankings = {
        "keywords": by_keywords(corpus, postings, depth),
        "date": by_date(corpus, question, postings, depth // 2),
        "meaning": by_meaning(corpus, meaning, depth) if meaning else [],
    }
    entities = Neighbourhood()
    if corpus.model is Fact:
        entities = neighbourhood_of(grant, corpus, question.text, rankings["keywords"])
        rankings["entities"] = entities.best(postings, depth // 2)

    read = {record.id: record for record in corpus.read({pk for ids in rankings.values() for pk in ids})}
    half_life = current().search.half_life_days
    fresh = {pk: freshness(record, question.now, half_life) for pk, record in read.items()}
    fused = fuse(rankings, fresh)
    if question.domain:
        fused = fuse(rankings | {"domain": [pk for pk in fused if read[pk].domain == question.domain]}, fresh)

    shortlist = list(fused)[: max(SHORTLIST, limit)]
    around = set(corpus.around([read[pk] for pk in shortlist[:WITH_NEIGHBOURS]]))
    read.update((record.id, record) for record in corpus.read(around - read.keys()))
    ids = sorted(read.keys() & {*shortlist, *around})
    similarity = np.full(len(ids), np.nan)
    if meaning:
        similarity = meaning.similarity(corpus.engine.vectors_of(meaning.model, ids, len(meaning.vector)))
    return Evidence(
        question=question,
        postings=postings,
        records=[read[pk] for pk in ids],
        similarity=similarity,
        entities=entities.closeness(np.array(ids, dtype=np.int64)),
        freshness=np.array([freshness(read[pk], question.now, half_life) for pk in ids]),
        fusion=np.array([fused.get(pk, 0.0) for pk in ids]),
    )


# A term in more records than this is only looked up in those that also hold a rarer term.
COMMON = 20_000
# How many keyword matches, important facts and records of a period are weighed to choose the best.
CONTENDERS, IMPORTANT, DATED = 400, 2000, 2000
# People tell of a day's events for some days afterwards.
TOLD_WITHIN = timedelta(days=7)


def look_up_terms(corpus: Corpus, terms: list[str]) -> Postings:
    holders = {term: corpus.engine.matching([term.split(EITHER)], corpus.scope, COMMON) for term in terms}
    counts = np.array([len(found) for found in holders.values()], dtype=float)
    common = [term for term, found in holders.items() if len(found) == COMMON]
    rare = [term for term, found in holders.items() if 0 < len(found) < COMMON]
    for term in common:
        if others := rare or [other for other in common if other != term]:
            groups = [term.split(EITHER), EITHER.join(others).split(EITHER)]
            holders[term] = corpus.engine.matching(groups, corpus.scope, COMMON)
    return Postings(terms, [np.sort(found) for found in holders.values()], counts, corpus.size())


def by_keywords(corpus: Corpus, postings: Postings, limit: int) -> list[int]:
    """Best by BM25, tilted by importance so that a crowd of like matches cannot hide one that matters."""
    weights = postings.best(CONTENDERS)
    if len(weights) == CONTENDERS:
        weights |= postings.best(limit, among=corpus.most_important(IMPORTANT))
    if not weights or not (rows := corpus.sizes(weights)):
        return []
    ids, lengths, importances = map(np.array, zip(*rows, strict=True))
    scores = np.array([weights[record] for record in ids.tolist()]) * length_discount(lengths)
    return list(ids[np.lexsort((-ids, -scores * (1 + importances / 2)))[:limit]].tolist())


def by_date(corpus: Corpus, question: Question, postings: Postings, limit: int) -> list[int]:
    """Records from the periods that the question names, those with its words first."""
    if not question.periods:
        return []
    periods = [Period(period.start, period.end + TOLD_WITHIN) for period in question.periods]
    ids = np.array(corpus.during(periods, DATED), dtype=np.int64)
    weights = postings.held_by(ids) @ postings.weights
    return list(ids[np.lexsort((ids, -weights))[:limit]].tolist())


def by_meaning(corpus: Corpus, meaning: Meaning, limit: int) -> list[int]:
    if corpus.scope is None:
        # Few records are retired, so asking for some spare is cheaper than filtering the whole index.
        nearest = corpus.engine.nearest(meaning.model, meaning.vector, None, 2 * limit)
        allowed = corpus.allowed(nearest)
        if len(allowed) >= limit or len(nearest) < 2 * limit:
            return [record for record in nearest if record in allowed][:limit]
    return corpus.engine.nearest(meaning.model, meaning.vector, corpus.records, limit)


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


Row = tuple[int, str, str]  # id, content and its hash

MAX_READ, MAX_EMBEDDED = 1000, 20
CLOSE = 0.3

# By model and content hash, for the captures that the last search read.
_vectors: dict[tuple[str, str], Vectors] = {}


def read_pending(captures: QuerySet[Capture]) -> list[Row]:
    return list(captures.order_by("-pk").values_list("pk", "content", "content_hash")[:MAX_READ])


def matching_captures(
    rows: list[Row], question: Question, meaning: Meaning | None, limit: int
) -> list[Capture]:
    """Best first, and the newest among equals."""
    wanted = [set(term.split(EITHER)) for term in question.terms]
    held = {pk: set(index_terms(text)) for pk, text, _ in rows}
    scores = {
        pk: sum(bool(group & terms) for group in wanted) / max(len(wanted), 1) for pk, terms in held.items()
    }
    if meaning:
        for pk, similarity in _similarities(rows[:MAX_EMBEDDED], meaning).items():
            if scores[pk] or similarity >= CLOSE:
                scores[pk] += max(similarity, 0)
    best = sorted(filter(scores.__getitem__, scores), key=lambda pk: -scores[pk])[:limit]
    found = Capture.objects.in_bulk(best)
    return [found[pk] for pk in best if pk in found]


def _similarities(rows: list[Row], meaning: Meaning) -> dict[int, float]:
    global _vectors
    keys = {pk: (meaning.model, digest) for pk, text, digest in rows if meaning.embedder.reads(text)}
    known = {key: vector for key, vector in _vectors.items() if key in keys.values()}
    if new := {keys[pk]: text for pk, text, _ in rows if pk in keys and keys[pk] not in known}:
        try:
            known.update(zip(new, meaning.embedder.embed(list(new.values())), strict=True))
        except EmbeddingError:
            return {}
    _vectors = known
    if not keys:
        return {}
    return dict(zip(keys, meaning.similarity(np.stack([known[key] for key in keys.values()])), strict=True))
