"""The search operations, shared by the API, the commands, the admin and the prompt hook."""

import heapq
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.accounts.grants import OWNER, Grant, Scope
from config.errors import FamiliarError
from config.models import Project
from config.privacy.redaction import storable
from config.zones import server_zone
from knowledge.language.terms import SAID, count_words
from knowledge.limits import QUERY_LENGTH
from knowledge.models import Capture, Event, Fact, Mention, Session
from knowledge.projects import in_project
from knowledge.search import entities
from knowledge.search.corpus import Corpus, Events, Facts
from knowledge.search.embedding.loading import store_languages
from knowledge.search.index import PROSE, get_ready
from knowledge.search.query import read_question
from knowledge.search.ranking import Hit, Verdict, suggest_refinement
from knowledge.search.retrieval import Outcome, rank_pending, read_pending, search
from knowledge.shapes import Shape, capture_shape, event_shape, fact_shape, source_shape
from knowledge.text import domain_key

DEFAULT_LIMIT, MAX_LIMIT = 20, 100
CONTEXT_RESULTS = 10
EVENT_LENGTH, ENTITIES_PER_FACT = 2000, 10
# The confidence at which a record is worth giving unasked.
CLEARLY_RELEVANT = 0.5
# A hook waits for its search, so only this much of a prompt is read.
PROMPT_LENGTH = 500
# Any fact that held the one word of "continue" or "yes" would match all of it.
PROMPT_WORDS = 2
JUST_TYPED = timedelta(minutes=15)

Row = TypeVar("Row", covariant=True)


@dataclass(frozen=True)
class Match(Generic[Row]):
    record: Row
    confidence: float  # means the same in every search


def search_knowledge(
    grant: Grant,
    *,
    query: str,
    domain: str | None = None,
    limit: int = DEFAULT_LIMIT,
    project: Project | None = None,
    as_of: datetime | None = None,
    explain: bool = False,
) -> Shape:
    query, within = _checked(query, "query", limit), in_project(project)
    # Captures first: one that is consolidated meanwhile then shows twice, rather than not at all.
    waiting = read_pending(Capture.objects.visible_to(grant).pending().filter(within, _between(None, as_of)))
    facts = Fact.objects.visible_to(grant).filter(within, _held_at(as_of))
    corpus = Facts(facts, facts if grant.is_limited or within or as_of else None)
    outcome = _search(grant, corpus, query, limit, now=as_of, domain=domain_key(domain or ""))
    pending = _matches(Capture.objects.select_related("project"), rank_pending(waiting, outcome, limit))
    return {
        "results": _fact_results(grant, outcome.verdict.hits, explain),
        "pending": [capture_shape(match.record) for match in pending],
        **_assessment(query, outcome, bool(pending)),
    }


def search_events(
    grant: Grant,
    *,
    query: str,
    limit: int = DEFAULT_LIMIT,
    session_id: str | None = None,
    project: Project | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    explain: bool = False,
) -> Shape:
    query = _checked(query, "query", limit)
    within = in_project(project, "session__", personal=False) & _between(since, until)
    within &= Q(session__uid=storable(session_id)) if session_id else Q()
    outcome = Outcome(Verdict(), notice="This token may not read events.")
    if grant.allows(Scope.EVENTS):
        events = Event.objects.visible_to(grant).filter(within)
        earlier = events if session_id else events.exclude(pk__in=_just_typed(query))
        outcome = _search(
            grant, Events(earlier, events if grant.is_limited or within else None), query, limit
        )
    return {"results": _event_results(outcome.verdict.hits, explain), **_assessment(query, outcome)}


def find_facts(
    grant: Grant,
    query: str,
    *,
    project: Project | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = 10,
    now: datetime | None = None,
    wait: bool = True,
) -> list[Match[Fact | Capture]]:
    """Current facts and pending captures, best first. Without `wait`, for a hook, nothing slow is done."""
    within, said = in_project(project), _between(since, until)
    waiting = read_pending(Capture.objects.visible_to(grant).pending().filter(within, said))
    facts = (
        Fact.objects.visible_to(grant).active().filter(within, said | _between(since, until, "valid_from"))
    )
    corpus = Facts(facts, facts if grant.is_limited or within or said else None)
    outcome = _search(grant, corpus, query, limit, now=now, wait=wait)
    pending: list[Match[Fact | Capture]] = _matches(
        Capture.objects.select_related("project"), rank_pending(waiting, outcome, limit)
    )
    filed = _matches(Fact.objects.select_related("project"), outcome.verdict.hits)
    return list(heapq.merge(pending, filed, key=lambda match: -match.confidence))[:limit]


def find_messages(
    grant: Grant,
    query: str,
    *,
    project: Project | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    without_session: str | None = None,
    limit: int = 10,
    now: datetime | None = None,
    wait: bool = True,
) -> list[Match[Event]]:
    """Likewise for what the person and the assistants said."""
    if not grant.allows(Scope.EVENTS):
        return []
    within = _between(since, until)
    if project or without_session:
        sessions = Session.objects.filter(in_project(project, personal=False)).exclude(
            uid=without_session or ""
        )
        within &= Q(session__in=sessions)
    events = Event.objects.visible_to(grant).filter(within)
    said = (
        events.filter(PROSE)
        .exclude(role=Event.Role.SYSTEM)
        .exclude(pk__in=_just_typed(query) if wait else [])
    )
    corpus = Events(said, events if grant.is_limited or within else None, marker=SAID)
    outcome = _search(grant, corpus, query, limit, now=now, wait=wait)
    return _matches(Event.objects.select_related("session__project"), outcome.verdict.hits)


def says_enough(prompt: str) -> bool:
    """Whether a prompt is worth looking up, as "continue" is not."""
    return count_words(prompt[:PROMPT_LENGTH]) >= PROMPT_WORDS or prompt.rstrip().endswith(("?", "？"))


def get_entity(grant: Grant, *, name: str, type: str | None = None) -> Shape:
    entity = entities.find_entity(grant, _checked(name, "name"), type)
    return {
        "found": entity is not None,
        "entity": entities.describe(grant, entity) if entity else None,
        "facts": entities.leading_facts(grant, entity) if entity else [],
        "total_facts": entities.count_facts(grant, entity) if entity else 0,
        "relationships": entities.relationships_of(grant, entity) if entity else [],
    }


def get_context(grant: Grant, *, topic: str, project: Project | None = None) -> Shape:
    topic = _checked(topic, "topic")
    entity = entities.find_entity(grant, topic) or next(iter(entities.entities_named_in(grant, topic)), None)
    return {
        "search": search_knowledge(grant, query=topic, limit=CONTEXT_RESULTS, project=project),
        "entity": entities.describe(grant, entity) if entity else None,
        "connected": entities.connected_to(grant, entity, in_project(project)) if entity else [],
    }


def ranked_ids(records: QuerySet[Any], query: str, limit: int = 200, least: float = 0.0) -> list[int]:
    """The best matches among some facts or events, whatever their status. `least` is a confidence."""
    if not records.exists():
        return []
    plain = records.model.objects.filter(pk__in=records.values("pk"))
    corpus = (Facts if records.model is Fact else Events)(plain, plain if records.query.where else None)
    return [hit.id for hit in _search(OWNER, corpus, query, limit).verdict.hits if hit.confidence >= least]


def _search(
    grant: Grant,
    corpus: Corpus,
    query: str,
    limit: int,
    *,
    now: datetime | None = None,
    domain: str = "",
    wait: bool = True,
) -> Outcome:
    query = storable(query).strip()[: QUERY_LENGTH if wait else PROMPT_LENGTH]
    ready = get_ready(corpus.model, wait=wait)
    now = now or timezone.now()
    # The first and last days of the calendar have no local time in some zones.
    now = now.astimezone(server_zone()) if 1 < now.year < 9999 else now
    question = read_question(query, now, domain=domain, languages=store_languages())
    outcome = search(grant, corpus, question, ready, limit)
    corpus.engine.rest()
    return outcome


def _just_typed(query: str) -> list[int]:
    """An assistant often searches with the very prompt that it is answering, which tells it nothing."""
    messages = Event.objects.filter(event_type=Event.Type.MESSAGE)
    later = messages.filter(session=OuterRef("session"), sequence__gt=OuterRef("sequence"))
    recent = messages.filter(role=Event.Role.USER, occurred_at__gte=timezone.now() - JUST_TYPED)
    unanswered = recent.filter(~Exists(later), content__icontains=storable(query).strip()).exclude(
        session__client=""
    )
    return [pk for pk, text in unanswered.values_list("pk", "content") if 2 * len(query) >= len(text or "")]


def _between(since: datetime | None, until: datetime | None, field: str = "occurred_at") -> Q:
    return Q(**{f"{field}__{edge}": moment for edge, moment in (("gte", since), ("lte", until)) if moment})


def _held_at(moment: datetime | None) -> Q:
    """A retracted fact was never true. A plan counts from when it was told, though its date is later."""
    if moment is None:
        return Q(status=Fact.Status.ACTIVE)
    begun = Q(valid_from__lte=moment) | Q(occurred_at__lte=moment)
    return begun & (Q(status=Fact.Status.ACTIVE) | Q(status=Fact.Status.SUPERSEDED, valid_until__gt=moment))


def _checked(text: str, field: str, limit: int = DEFAULT_LIMIT) -> str:
    if not text.strip():
        raise FamiliarError(_("This is empty. Say what to look for."), field)
    if len(text) > QUERY_LENGTH:
        message = _("This has %(length)d characters, and may have at most %(most)d.")
        raise FamiliarError(message % {"length": len(text), "most": QUERY_LENGTH}, field)
    if not 1 <= limit <= MAX_LIMIT:
        raise FamiliarError(_("This must be from 1 to %(most)d.") % {"most": MAX_LIMIT}, "limit")
    return storable(text).strip()


def _matches(records: QuerySet[Any], hits: list[Hit]) -> list[Match[Any]]:
    rows = records.in_bulk([hit.id for hit in hits])
    return [Match(rows[hit.id], hit.confidence) for hit in hits if hit.id in rows]


def _fact_results(grant: Grant, hits: list[Hit], explain: bool) -> list[Shape]:
    ids = [hit.id for hit in hits]
    facts = Fact.objects.select_related("session", "project").in_bulk(ids)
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


def _event_results(hits: list[Hit], explain: bool) -> list[Shape]:
    events = Event.objects.select_related("session__project").in_bulk([hit.id for hit in hits])
    return [
        {"event": event_shape(events[hit.id], EVENT_LENGTH), **_standing(hit, explain)}
        for hit in hits
        if hit.id in events
    ]


def _assessment(query: str, outcome: Outcome, has_pending: bool = False) -> Shape:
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
