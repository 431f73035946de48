"""Search results as clients see them."""

from collections import defaultdict

from config.accounts.grants import Grant
from knowledge.models import Event, Fact, Mention
from knowledge.search.ranking.refinement import suggest_refinement
from knowledge.search.ranking.verdict import Hit
from knowledge.search.retrieval import Outcome
from knowledge.shapes import Shape, event_shape, fact_shape, source_shape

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
