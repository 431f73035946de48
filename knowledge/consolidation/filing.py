"""Turns analysed captures into facts. Call these while `writing`."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta

from django.db import connection
from django.db.models import F
from django.utils import timezone

from knowledge.consolidation.analysis import Analysis, analyse
from knowledge.consolidation.candidates import Candidates, hashed
from knowledge.consolidation.entities import link_entities
from knowledge.consolidation.history import apply_verdicts, find_original, judge, last_told, supersede
from knowledge.language.rules.comparison import EDITION, lookup_keys
from knowledge.models import Capture, Consolidation, Fact, OpenThread, Origin, Relationship

INHERITED = (
    "uid",
    "content",
    "content_hash",
    "project",
    "confidence",
    "origin",
    "client",
    "session_id",
    "capture_context",
    "occurred_at",
    "created_at",
)
# Told this long before it was captured, a fact may already have been overtaken by one that we hold.
LATE = timedelta(seconds=1)


def file_captures(
    analysed: Sequence[tuple[Capture, Analysis]], *, run: Consolidation | None, revisit: bool
) -> Counter[str]:
    """File those that still wait. With `revisit`, a model is to look at the new facts later."""
    waiting = Capture.objects.filter(pk__in=[capture.pk for capture, _ in analysed], consolidated_at=None)
    claimed = set(waiting.values_list("pk", flat=True))
    batch = _Batch([pair for pair in analysed if pair[0].pk in claimed], run, revisit)
    for capture, analysis in batch.analysed:
        batch.file(capture, analysis)
    return batch.save()


def file_correction(capture: Capture, *, replaces: Fact, reason: str) -> Fact:
    """File a capture in place of a fact. It replaces no other: whoever corrects names what is wrong."""
    analysis = analyse(capture)
    batch = _Batch([(capture, analysis)], None, False)
    twins = (twin for twin in batch.twins(capture) if twin.status == Fact.Status.ACTIVE and twin != replaces)
    fact = batch.join(capture, twin) if (twin := next(twins, None)) else batch.found(capture, analysis)
    supersede(replaces, by=fact, reason=reason)
    batch.save()
    return fact


def set_date(fact: Fact, analysis: Analysis) -> None:
    if dated := analysis.dated:
        fact.recurs_on = dated.recurs_on
        if dated.start:
            fact.valid_from, fact.date_precision = datetime.combine(dated.start, time(), UTC), dated.precision


class _Batch:
    def __init__(
        self, analysed: Sequence[tuple[Capture, Analysis]], run: Consolidation | None, revisit: bool
    ) -> None:
        self.analysed, self.run, self.revisit = analysed, run, revisit
        self.counts = Counter(facts_in=len(analysed))
        self.new: list[tuple[Fact, Analysis]] = []
        self.corroborated: set[int] = set()
        self.keys = {
            capture.pk: hashed(
                capture.project,
                lookup_keys(analysis.statement, late=capture.created_at - capture.occurred_at > LATE),
            )
            for capture, analysis in analysed
        }
        self.candidates = Candidates(key for keys in self.keys.values() for key in keys)
        shown = Fact.objects.filter(uid__in={uid for _, analysis in analysed for uid in analysis.verdicts})
        self.by_uid = {fact.uid: self.candidates.share(fact) for fact in shown}
        self.by_hash: dict[str, list[Fact]] = {capture.content_hash: [] for capture, _ in analysed}
        for fact in Fact.objects.filter(content_hash__in=self.by_hash).order_by("pk"):
            self.by_hash[fact.content_hash].append(self.candidates.share(fact))

    def twins(self, capture: Capture) -> list[Fact]:
        return [fact for fact in self.by_hash[capture.content_hash] if _may_touch(capture, fact)]

    def file(self, capture: Capture, analysis: Analysis) -> None:
        named = [self.by_uid[uid] for uid in analysis.verdicts if uid in self.by_uid]
        others = dict.fromkeys(self.candidates.under(self.keys[capture.pk]) + named)
        others_in_reach = [
            fact for fact in others if fact.status == Fact.Status.ACTIVE and _may_touch(capture, fact)
        ]
        verdicts = judge(capture, analysis, others_in_reach)
        if original := find_original(capture, analysis, self.twins(capture), verdicts):
            fact = self.join(capture, original)
        else:
            fact = self.found(capture, analysis)
            self.counts["supersessions"] += apply_verdicts(fact, verdicts)
        self.by_uid[capture.uid] = fact

    def found(self, capture: Capture, analysis: Analysis) -> Fact:
        fact = Fact(
            **{name: getattr(capture, name) for name in INHERITED},
            domain=analysis.domain,
            subdomain=analysis.subdomain,
            importance=analysis.importance,
            valid_from=capture.occurred_at,
            decided_by=analysis.decided_by,
            awaits_model=self.revisit and capture.use_model,
            keys_edition=EDITION,
        )
        set_date(fact, analysis)
        fact.save(force_insert=True)
        capture.fact = fact
        self.candidates.add(fact)
        self.by_hash[fact.content_hash].append(fact)
        self.new.append((fact, analysis))
        self.counts["facts_graduated"] += 1
        return fact

    def join(self, capture: Capture, fact: Fact) -> Fact:
        """Confidence stays as it was: an assistant that repeats what it recalled proves nothing."""
        capture.fact = fact
        fact.source_count += 1
        fact.confirmed_at = max(last_told(fact), capture.occurred_at)
        if capture.origin == Origin.EXPLICIT:
            fact.importance = max(fact.importance, capture.importance or 0)
            self.corroborated.add(fact.pk)
        fact.save(update_fields=["source_count", "confirmed_at", "importance"])
        self.counts["facts_rejected"] += 1
        return fact

    def save(self) -> Counter[str]:
        self.candidates.save()
        created, linked = link_entities([(fact, analysis.graph) for fact, analysis in self.new])
        Relationship.objects.filter(fact__in=self.corroborated).update(weight=F("weight") + 1)
        OpenThread.objects.bulk_create(
            OpenThread(text=analysis.thread, fact=fact, consolidation=self.run, opened_at=fact.occurred_at)
            for fact, analysis in self.new
            if analysis.thread
        )
        now = connection.ops.adapt_datetimefield_value(timezone.now())
        with connection.cursor() as cursor:
            # bulk_update would build a CASE with a branch for each row, which costs more than filing them.
            cursor.executemany(
                "UPDATE knowledge_capture SET fact_id = %s, domain = %s, consolidation_id = %s, "
                "consolidated_at = %s WHERE id = %s",
                [
                    (fact.pk, fact.domain, self.run.pk if self.run else None, now, capture.pk)
                    for capture, _ in self.analysed
                    if (fact := capture.fact)
                ],
            )
        return self.counts + Counter(entities_created=created, entities_linked=linked)


def _may_touch(capture: Capture, fact: Fact) -> bool:
    return fact.project == capture.project and (
        not capture.domain_limits or fact.domain in capture.domain_limits
    )
