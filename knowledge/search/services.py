"""The search operations, shared by the API, the commands, the admin and the prompt hook."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from config.accounts.grants import OWNER, Grant, Scope
from config.errors import FamiliarError
from config.privacy.redaction import storable
from knowledge import visibility
from knowledge.limits import QUERY_LENGTH
from knowledge.models import Event, Fact, Mention
from knowledge.projects import in_project
from knowledge.search import entities
from knowledge.search import entities as graph
from knowledge.search.corpus import Corpus, corpus_of
from knowledge.search.embedding.loading import loaded_model
from knowledge.search.index import Readiness, get_ready
from knowledge.search.query import read_question
from knowledge.search.ranking import Hit, Verdict, suggest_refinement
from knowledge.search.retrieval import Outcome, matching_captures, read_pending, search
from knowledge.search.terms import count_words
from knowledge.shapes import Shape, capture_shape, event_shape, fact_shape, source_shape
from knowledge.text import domain_key

DEFAULT_LIMIT, MAX_LIMIT = 20, 100
CONTEXT_RESULTS = 10
PROMPT_FACTS, PROMPT_LENGTH, CLEARLY_RELEVANT = 3, 500, 0.5
# Any fact that held the one word of "continue" or "yes" would match all of it.
PROMPT_WORDS = 2


def search_knowledge(
    grant: Grant,
    *,
    query: str,
    domain: str | None = None,
    limit: int = DEFAULT_LIMIT,
    project: str | None = None,
    as_of: datetime | None = None,
    explain: bool = False,
) -> Shape:
    query = _checked(query, "query", limit)
    question = read_question(query, as_of or timezone.now(), domain_key(domain or ""))
    # Captures first: one that is consolidated meanwhile then shows twice, rather than not at all.
    captures = visibility.pending_captures(grant).filter(in_project(project))
    waiting = read_pending(captures.filter(occurred_at__lte=as_of) if as_of else captures)
    outcome = search(grant, _facts(grant, project, as_of), question, get_ready(Fact, query), limit)
    pending = matching_captures(waiting, question, outcome.meaning, limit)
    return {
        "results": fact_results(grant, outcome.verdict.hits, explain),
        "pending": [capture_shape(capture) for capture in pending],
        **assessment(query, outcome, bool(pending)),
    }


def search_events(
    grant: Grant,
    *,
    query: str,
    limit: int = DEFAULT_LIMIT,
    session_id: str | None = None,
    explain: bool = False,
) -> Shape:
    query = _checked(query, "query", limit)
    events = visibility.events(grant).filter(Q(session__uid=storable(session_id)) if session_id else Q())
    corpus = corpus_of(events, narrow=visibility.is_limited(grant) or bool(session_id))
    outcome = Outcome(Verdict(), None, "This token may not read events.")
    if grant.allows(Scope.EVENTS):
        outcome = search(grant, corpus, read_question(query, timezone.now()), get_ready(Event, query), limit)
    return {"results": event_results(outcome.verdict.hits, explain), **assessment(query, outcome)}


def get_entity(grant: Grant, *, name: str, type: str | None = None) -> Shape:
    entity = entities.find_entity(grant, _checked(name, "name"), type)
    return {
        "found": entity is not None,
        "entity": entities.describe(grant, entity) if entity else None,
        "facts": entities.leading_facts(grant, entity) if entity else [],
        "total_facts": entities.count_facts(grant, entity) if entity else 0,
        "relationships": entities.relationships_of(grant, entity) if entity else [],
    }


def get_context(grant: Grant, *, topic: str, project: str | None = None) -> Shape:
    topic = _checked(topic, "topic")
    entity = entities.find_entity(grant, topic) or next(iter(graph.entities_named_in(grant, topic)), None)
    return {
        "search": search_knowledge(grant, query=topic, limit=CONTEXT_RESULTS, project=project),
        "entity": entities.describe(grant, entity) if entity else None,
        "connected": entities.connected_to(grant, entity, in_project(project)) if entity else [],
    }


def relevant_facts(grant: Grant, prompt: str, *, project: str | None = None) -> list[Fact]:
    """The few facts that clearly bear on a prompt. A hook waits for this, so it indexes and loads nothing."""
    text = storable(prompt).strip()[:PROMPT_LENGTH]
    if count_words(text) < PROMPT_WORDS and not text.endswith(("?", "？")):
        return []
    embedder = loaded_model()
    ready = Readiness(embedder if embedder and embedder.reads(text) else None, complete=True)
    outcome = search(
        grant, _facts(grant, project, None), read_question(text, timezone.now()), ready, DEFAULT_LIMIT
    )
    ids = [hit.id for hit in outcome.verdict.hits if hit.confidence >= CLEARLY_RELEVANT][:PROMPT_FACTS]
    facts = Fact.objects.in_bulk(ids)
    return [facts[pk] for pk in ids if pk in facts]


def ranked_ids(records: QuerySet[Any], query: str, limit: int = 200) -> list[int]:
    """For the admin: the best matches among some facts or events, whatever their status."""
    query = storable(query).strip()[:QUERY_LENGTH]
    if not records.exists():
        return []
    corpus = corpus_of(
        records.model.objects.filter(pk__in=records.values("pk")), narrow=bool(records.query.where)
    )
    outcome = search(
        OWNER, corpus, read_question(query, timezone.now()), get_ready(corpus.model, query), limit
    )
    return [hit.id for hit in outcome.verdict.hits]


def _facts(grant: Grant, project: str | None, as_of: datetime | None) -> Corpus:
    facts = visibility.facts(grant).filter(in_project(project), _held_at(as_of))
    return corpus_of(facts, narrow=visibility.is_limited(grant) or bool(project or as_of))


def _held_at(moment: datetime | None) -> Q:
    """A retracted fact was never true. A plan counts from when it was told, though its date is later."""
    if moment is None:
        return Q(status=Fact.Status.ACTIVE)
    begun = Q(valid_from__lte=moment) | Q(occurred_at__lte=moment)
    return begun & (Q(status=Fact.Status.ACTIVE) | Q(status=Fact.Status.SUPERSEDED, valid_until__gt=moment))


def _checked(text: str, field: str, limit: int = DEFAULT_LIMIT) -> str:
    if not text.strip():
        raise FamiliarError("This is empty. Say what to look for.", field)
    if len(text) > QUERY_LENGTH:
        raise FamiliarError(f"This has {len(text)} characters, and may have at most {QUERY_LENGTH}.", field)
    if not 1 <= limit <= MAX_LIMIT:
        raise FamiliarError(f"This must be from 1 to {MAX_LIMIT}.", "limit")
    return storable(text).strip()


EVENT_LENGTH = 2000
ENTITIES_PER_FACT = 10


def fact_results(grant: Grant, hits: list[Hit], explain: bool) -> list[Shape]:
    ids = [hit.id for hit in hits]
    facts = Fact.objects.select_related("session").in_bulk(ids)
    entities = defaultdict(list)
    mentions = Mention.objects.filter(fact_id__in=ids).order_by("pk")
    for fact, uid, name, kind in mentions.values_list(
        "fact_id", "entity__uid", "entity__name", "entity__type"
    ):
        entities[fact].append({"id": uid, "name": name, "type": kind})
    return [
        {
            "fact": fact_shape(facts[hit.id], grant),
            **_standing(hit, explain),
            "entities": entities[hit.id][:ENTITIES_PER_FACT],
            "source": source_shape(facts[hit.id]),
        }
        for hit in hits
        if hit.id in facts
    ]


def event_results(hits: list[Hit], explain: bool) -> list[Shape]:
    events = Event.objects.select_related("session").in_bulk([hit.id for hit in hits])
    return [
        {"event": event_shape(events[hit.id], EVENT_LENGTH), **_standing(hit, explain)}
        for hit in hits
        if hit.id in events
    ]


def assessment(query: str, outcome: Outcome, has_pending: bool = False) -> Shape:
    return {
        "coverage_estimate": outcome.verdict.coverage,
        "result_confidence": outcome.verdict.confidence,
        "suggested_refinement": suggest_refinement(query, outcome.verdict, has_pending),
        "mode": "hybrid" if outcome.meaning else "keyword-only",
        "notice": outcome.notice,
    }


def _standing(hit: Hit, explain: bool) -> Shape:
    standing: Shape = {"score": hit.score, "confidence": hit.confidence}
    if explain:
        standing["explanation"] = {"signals": hit.signals, "matched_terms": hit.matched_terms}
    return standing
