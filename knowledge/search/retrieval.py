"""One search: gather candidates from each source, fuse them into a shortlist, and have that ranked."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta

import numpy as np
from django.db.models import QuerySet

from config.accounts.grants import Grant
from knowledge.language.terms import EITHER, index_terms, without_terms
from knowledge.models import Capture, Conflict, Fact, Mention
from knowledge.options import current
from knowledge.search import entities
from knowledge.search.arrays import Ids, Scores, contains, largest
from knowledge.search.corpus import Corpus
from knowledge.search.embedding.embedder import EmbeddingError, Meaning
from knowledge.search.embedding.loading import report_failure
from knowledge.search.evidence import Evidence, Postings, Record, freshness, fuse, length_discount
from knowledge.search.index import Readiness
from knowledge.search.query import Question
from knowledge.search.ranking import EVENT_WEIGHTS, FACT_WEIGHTS, Hit, Verdict, decide

PER_SOURCE = 50
SHORTLIST = 70
WITH_NEIGHBOURS = 12

# A term in more records than this is only looked up in those that also hold one of the rarest terms.
COMMON, RAREST = 20_000, 16
# How many keyword matches, important facts and records of a period are weighed to choose the best.
CONTENDERS, IMPORTANT, DATED = 400, 2000, 2000
# People tell of a day's events for some days afterwards. A calendar day starts early east of Greenwich.
TOLD_WITHIN, ANY_ZONE = timedelta(days=7), timedelta(hours=14)

MAX_LINKS, LINK_EVIDENCE = 3, 100
FACTS_OF_NAMED, FACTS_OF_LINKED = 2000, 200
# How much a fact about a linked entity counts, at full strength, beside one about the entity itself.
LINKED_SHARE = 0.5
_POSSESSIVE = re.compile(r"\b(?:my|our|user)\b|我", re.IGNORECASE)

PENDING_READ, PENDING_EMBEDDED = 1000, 20


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    evidence: Evidence | None = None
    meaning: Meaning | None = None
    notice: str | None = None


def search(grant: Grant, corpus: Corpus, question: Question, ready: Readiness, limit: int) -> Outcome:
    postings = _look_up_terms(corpus, question.terms)
    meaning, trouble = None, ready.trouble
    if ready.embedder:
        # A name that is in much of the store would draw all those records near, whatever they say.
        focus = without_terms(question.topic, postings.ubiquitous)
        try:
            if ready.embedder.reads(focus):
                meaning = Meaning(ready.embedder, ready.embedder.embed_question(focus))
            else:
                trouble = f"The embedding model cannot read this query. {trouble}".strip()
        except EmbeddingError as error:
            report_failure(error)
            trouble = str(error)
    evidence = _gather(grant, corpus, question, postings, meaning, limit)
    verdict = decide(evidence, FACT_WEIGHTS if corpus.model is Fact else EVENT_WEIGHTS, limit)
    notices = ["" if meaning else "This search was keyword-only.", trouble]
    if not ready.complete:
        notices.append("The index is still catching up, so some records may be missed.")
    return Outcome(verdict, evidence, meaning, " ".join(filter(None, notices)) or None)


def _gather(
    grant: Grant, corpus: Corpus, question: Question, postings: Postings, meaning: Meaning | None, limit: int
) -> Evidence:
    depth = max(PER_SOURCE, limit)
    rankings = {
        "keywords": _by_keywords(corpus, postings, depth),
        "date": _by_date(corpus, question, postings, depth // 2),
        "meaning": _by_meaning(corpus, meaning, depth) if meaning else [],
    }
    named = Neighbourhood()
    if corpus.model is Fact:
        named = _neighbourhood(grant, corpus, question.text, rankings["keywords"])
        rankings["entities"] = named.best(postings, depth // 2)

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
        entities=named.closeness(np.array(ids, dtype=np.int64)),
        freshness=np.array([freshness(read[pk], question.now, half_life) for pk in ids]),
        fusion=np.array([fused.get(pk, 0.0) for pk in ids]),
        disputes=_disputes(corpus, ids),
    )


def _look_up_terms(corpus: Corpus, terms: list[str]) -> Postings:
    holders = {term: corpus.holding(term.split(EITHER), limit=COMMON) for term in terms}
    counts = np.array([len(found) for found in holders.values()], dtype=float)
    common = [term for term, found in holders.items() if len(found) == COMMON]
    rare = sorted(
        (term for term in terms if 0 < len(holders[term]) < COMMON), key=lambda term: len(holders[term])
    )
    for term in common:
        if others := rare or [other for other in common if other != term]:
            either = EITHER.join(others[:RAREST]).split(EITHER)
            holders[term] = corpus.holding(term.split(EITHER), either, limit=COMMON)
    return Postings(terms, [np.sort(found) for found in holders.values()], counts, corpus.size())


def _by_keywords(corpus: Corpus, postings: Postings, limit: int) -> list[int]:
    """Best by BM25, tilted by importance so that a crowd of like matches cannot hide one that matters."""
    weights = postings.best(CONTENDERS)
    if len(weights) == CONTENDERS:
        weights |= postings.best(limit, among=corpus.most_important(IMPORTANT))
    if not weights or not (rows := corpus.sizes(weights)):
        return []
    ids, lengths, importances = map(np.array, zip(*rows, strict=True))
    scores = np.array([weights[record] for record in ids.tolist()]) * length_discount(lengths)
    return list(ids[np.lexsort((-ids, -scores * (1 + importances / 2)))[:limit]].tolist())


def _by_date(corpus: Corpus, question: Question, postings: Postings, limit: int) -> list[int]:
    """Records from the periods that the question names, then from around them; those with its words first."""
    if not question.periods:
        return []
    within = corpus.during(((period.start, period.end) for period in question.periods), DATED)
    near = corpus.during(((one.start - ANY_ZONE, one.end + TOLD_WITHIN) for one in question.periods), DATED)
    ids = np.array(list(dict.fromkeys(within + near)), dtype=np.int64)
    topical = postings.weights * [term not in question.date_terms for term in postings.terms]
    return list(ids[np.argsort(-(postings.held_by(ids) @ topical), kind="stable")[:limit]].tolist())


def _by_meaning(corpus: Corpus, meaning: Meaning, limit: int) -> list[int]:
    subject = meaning.embedder.subject_of(meaning.vector)
    # Few records in scope are retired, so asking for some spare is cheaper than reading which are.
    nearest = corpus.engine.nearest(meaning.model, subject, corpus.scope, 2 * limit)
    allowed = corpus.allowed(nearest)
    if len(allowed) >= limit or len(nearest) < 2 * limit:
        return [record for record in nearest if record in allowed][:limit]
    return corpus.engine.nearest(meaning.model, subject, corpus.records, limit)


def _disputes(corpus: Corpus, ids: list[int]) -> list[tuple[int, int]]:
    """The places among `ids` of the older and the newer fact of each unsettled conflict."""
    if corpus.model is not Fact:
        return []
    unsettled = Conflict.objects.filter(older_id__in=corpus.engine.among(ids), settled_at=None)
    pairs = unsettled.order_by("newer_id").values_list("older_id", "newer_id")
    return [(ids.index(older), ids.index(newer)) for older, newer in pairs if newer in ids]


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


def _neighbourhood(grant: Grant, corpus: Corpus, text: str, keyword_hits: list[int]) -> Neighbourhood:
    """Facts about whom the question names, and about those linked to them."""
    named = [entity.pk for entity in entities.entities_named_in(grant, text)]
    named += _named_by_role(corpus, text, keyword_hits)
    closeness = dict.fromkeys(named[: entities.MAX_NAMED], 1.0)
    for link in entities.links_of(grant, named[0], LINK_EVIDENCE)[:MAX_LINKS] if named else []:
        closeness.setdefault(link.other_id, LINKED_SHARE * link.strength)
    latest = Mention.objects.visible_to(grant).order_by("-fact_id").values_list("fact_id")

    def facts_of(entity: int) -> Ids:
        limit = FACTS_OF_NAMED if entity in named else FACTS_OF_LINKED
        return np.sort(corpus.engine.column(latest.filter(entity_id=entity)[:limit], "fact_id"))

    return Neighbourhood([(share, facts_of(entity)) for entity, share in closeness.items()])


def _named_by_role(corpus: Corpus, text: str, keyword_hits: list[int]) -> list[int]:
    """Asking about "my sister" names whomever the matching facts call that, the latest first."""
    if not _POSSESSIVE.search(text):
        return []
    roles = set(entities.possible_names(text)) - {Mention.MENTIONED}
    mentions = Mention.objects.filter(fact_id__in=corpus.engine.among(keyword_hits))
    rows = sorted(mentions.values_list("fact_id", "entity_id", "relationship"), reverse=True)
    return [entity for _, entity, role in rows if role in roles]


def read_pending(captures: QuerySet[Capture]) -> list[Record]:
    """Captures that await consolidation are few and short-lived, so they are read rather than indexed."""
    rows = captures.order_by("-pk").values_list("pk", "content", "occurred_at")[:PENDING_READ]
    return [Record(pk, text, len(text), said, pk, 0, said, said) for pk, text, said in reversed(list(rows))]


def rank_pending(records: list[Record], facts: Outcome, limit: int) -> list[Hit]:
    """As if they had joined the facts that were searched, so that their confidence means the same."""
    if not records or facts.evidence is None:
        return []
    question, known = facts.evidence.question, facts.evidence.postings
    held = {record.id: set(index_terms(record.opening)) for record in records}
    groups = (term.split(EITHER) for term in question.terms)
    holders = [np.array([pk for pk in held if held[pk].intersection(one)], np.int64) for one in groups]
    counts = known.counts + [len(found) for found in holders]
    postings = replace(known, holders=holders, counts=counts, total=known.total + len(records))
    similarity, nothing = np.full(len(records), np.nan), np.zeros(len(records))
    if meaning := facts.meaning:
        with suppress(EmbeddingError):
            vectors = [meaning.embedder.embed_question(one.opening) for one in records[-PENDING_EMBEDDED:]]
            similarity[-PENDING_EMBEDDED:] = meaning.similarity(np.stack(vectors))
    evidence = Evidence(question, postings, records, similarity, nothing, nothing, nothing)
    return decide(evidence, FACT_WEIGHTS, limit).hits
