"""Turns analysed captures into facts. Call these while `writing`."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, time

from django.db.models import F, Q
from django.utils import timezone
from django.utils.functional import cached_property

from knowledge.checks.keeping import add_to_check
from knowledge.consolidation.candidates import Candidates, Claims, outdate_keys
from knowledge.consolidation.entities import link_entities
from knowledge.consolidation.history import (
    apply_verdicts,
    find_original,
    inherit_conflicts,
    judge,
    last_told,
    reorder_disputes,
    supersede,
)
from knowledge.language.meaning import HEURISTIC, Analysis, Relation
from knowledge.language.reader import EDITION, analyse, compare, has_model
from knowledge.memory.work import index_files
from knowledge.models import (
    Capture,
    Conflict,
    Consolidation,
    Entity,
    Fact,
    FactKind,
    Mention,
    OpenThread,
    Origin,
    Relationship,
)

INHERITED = (
    "uid",
    "content",
    "content_hash",
    "project_id",
    "confidence",
    "origin",
    "client",
    "session_id",
    "kind",
    "files",
    "quote",
    "capture_context",
    "occurred_at",
    "created_at",
)
MOST_RETRACTED = 200

Analysed = Sequence[tuple[Capture, Analysis]]


def file_captures(analysed: Analysed, *, run: Consolidation | None) -> Counter[str]:
    """File those that still wait."""
    waiting = Capture.objects.filter(pk__in=[capture.pk for capture, _ in analysed], consolidated_at=None)
    claimed = set(waiting.values_list("pk", flat=True))
    batch = _Batch([pair for pair in analysed if pair[0].pk in claimed], run)
    for capture, analysis in batch.analysed:
        batch.file(capture, analysis)
    return batch.save()


def file_at_once(captures: Sequence[Capture]) -> None:
    """By the rules alone. A model, if there is one, revisits the new facts later."""
    file_captures(by_the_rules(captures), run=None)


def file_correction(capture: Capture, *, replaces: Sequence[Fact], reason: str) -> Fact:
    """File a capture in place of some facts. It replaces no other: whoever corrects names what is wrong."""
    batch = _Batch(by_the_rules([capture]), None)
    twins = [
        twin for twin in batch.twins(capture) if twin.status == Fact.Status.ACTIVE and twin not in replaces
    ]
    fact = batch.join(capture, twins[0]) if twins else batch.found(*batch.analysed[0])
    for old in replaces:
        supersede(old, by=fact, reason=reason)
    for old in replaces:
        inherit_conflicts(fact, corrected=old)
    batch.save()
    return fact


def by_the_rules(captures: Sequence[Capture]) -> Analysed:
    claims = Claims(captures)
    return [(capture, analyse(claims.of(capture))) for capture in captures]


def set_date(fact: Fact, analysis: Analysis) -> None:
    if dated := analysis.dated:
        fact.recurs_on = dated.recurs_on
        if dated.start:
            fact.valid_from, fact.date_precision = datetime.combine(dated.start, time(), UTC), dated.precision


class _Batch:
    def __init__(self, analysed: Analysed, run: Consolidation | None) -> None:
        self.analysed, self.run = analysed, run
        self.claims = Claims(capture for capture, _ in analysed)
        self.counts = Counter(facts_in=len(analysed))
        self.new: list[tuple[Fact, Analysis]] = []
        self.corroborated: set[int] = set()
        self.candidates = Candidates(self.claims.of(capture) for capture, _ in analysed)
        shown = Fact.objects.filter(uid__in={uid for _, analysis in analysed for uid in analysis.verdicts})
        self.by_uid = {fact.uid: self.candidates.share(fact) for fact in shown}
        self.by_hash: dict[str, list[Fact]] = {capture.content_hash: [] for capture, _ in analysed}
        for fact in Fact.objects.filter(content_hash__in=self.by_hash).order_by("pk"):
            self.by_hash[fact.content_hash].append(self.candidates.share(fact))

    @cached_property
    def _retracted(self) -> list[Fact]:
        """They have no keys, so the latest are read whole."""
        retracted = Fact.objects.filter(status=Fact.Status.RETRACTED)
        return list(map(self.candidates.share, retracted.order_by("-retired_at")[:MOST_RETRACTED]))

    def twins(self, capture: Capture) -> list[Fact]:
        """The facts with its very words and, for an import, the retracted facts that it rewords."""
        claim = self.claims.of(capture)
        reworded = [
            fact
            for fact in (self._retracted if capture.origin == Origin.IMPORTED else [])
            if fact.project_id == capture.project_id
            and compare(self.claims.of(fact), claim).relation == Relation.DUPLICATE
        ]
        return [fact for fact in self.by_hash[capture.content_hash] + reworded if _may_touch(capture, fact)]

    def file(self, capture: Capture, analysis: Analysis) -> None:
        named = [self.by_uid[uid] for uid in analysis.verdicts if uid in self.by_uid]
        others = dict.fromkeys(named + self.candidates.likeliest(self.claims.of(capture)))
        others_in_reach = [
            fact for fact in others if fact.status == Fact.Status.ACTIVE and _may_touch(capture, fact)
        ]
        verdicts = judge(capture, analysis, others_in_reach, self.claims)
        if original := find_original(capture, analysis, self.twins(capture), verdicts):
            fact = self.join(capture, original)
        else:
            fact = self.found(capture, analysis)
            self.counts["supersessions"] += apply_verdicts(fact, verdicts, undated=capture.undated)
        self.by_uid[capture.uid] = fact

    def found(self, capture: Capture, analysis: Analysis) -> Fact:
        fact = Fact(
            **{name: getattr(capture, name) for name in INHERITED},
            domain=analysis.domain,
            subdomain=analysis.subdomain,
            importance=analysis.importance,
            valid_from=capture.occurred_at,
            decided_by=analysis.decided_by,
            awaits_model=capture.use_model and analysis.decided_by == HEURISTIC and has_model(capture.client),
            keys_edition=EDITION,
        )
        set_date(fact, analysis)
        fact.save(force_insert=True)
        add_to_check(fact, capture.forbidden)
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
        if not capture.undated:
            fact.confirmed_at = max(last_told(fact), capture.occurred_at)
        if capture.origin == Origin.EXPLICIT:
            fact.importance = max(fact.importance, capture.importance or 0)
            fact.kind = fact.kind if capture.kind == FactKind.OTHER or fact.forbidden else capture.kind
            self.corroborated.add(fact.pk)
        fact.files = list(dict.fromkeys(fact.files + capture.files))
        fact.save(update_fields=["source_count", "confirmed_at", "importance", "kind", "files"])
        add_to_check(fact, capture.forbidden)
        if not capture.undated:
            reorder_disputes(fact)
        self.counts["facts_rejected"] += 1
        return fact

    def save(self) -> Counter[str]:
        self.candidates.save()
        outdate_keys(fact for fact, _ in self.new)
        index_files(list({capture.fact for capture, _ in self.analysed if capture.fact}))
        created, linked = link_entities([(fact, analysis.graph) for fact, analysis in self.new])
        Relationship.objects.filter(fact__in=self.corroborated).update(weight=F("weight") + 1)
        OpenThread.objects.bulk_create(
            OpenThread(text=analysis.thread, fact=fact, consolidation=self.run, opened_at=fact.occurred_at)
            for fact, analysis in self.new
            if analysis.thread
        )
        for capture, _ in self.analysed:
            assert capture.fact
            capture.domain, capture.consolidation = capture.fact.domain, self.run
            capture.consolidated_at = timezone.now()
            capture.save(update_fields=["fact", "domain", "consolidation", "consolidated_at"])
        return self.counts + Counter(entities_created=created, entities_linked=linked)


def _may_touch(capture: Capture, fact: Fact) -> bool:
    in_reach = not capture.domain_limits or fact.domain in capture.domain_limits
    return in_reach and fact.project_id == capture.project_id and not fact.is_shared


def refile(analysed: Sequence[tuple[Fact, Analysis]]) -> Counter[str]:
    """File again, as a model sees them, facts that the rules filed while it was away."""
    counts: Counter[str] = Counter()
    for stale, analysis in analysed:
        # Read again: the owner, or the fact before this one, may have changed it since.
        fact = Fact.objects.filter(pk=stale.pk, awaits_model=True).first()
        if fact and analysis.decided_by != HEURISTIC:
            counts += _refile(fact, analysis)
    # One that the model passed over twice is not put to it a third time.
    Fact.objects.filter(pk__in=[fact.pk for fact, _ in analysed]).update(awaits_model=False)
    return counts


def _refile(fact: Fact, analysis: Analysis) -> Counter[str]:
    fact.domain, fact.subdomain, fact.importance = analysis.domain, analysis.subdomain, analysis.importance
    fact.decided_by, fact.awaits_model = analysis.decided_by, False
    if not fact.date_precision:
        set_date(fact, analysis)
    fact.save()
    fact.captures.update(domain=fact.domain)

    guessed = list(fact.mentions.values_list("entity", flat=True))
    for model in (Mention, Relationship, OpenThread):
        model._default_manager.filter(fact=fact).delete()
    created, linked = link_entities([(fact, analysis.graph)])
    Entity.objects.filter(pk__in=guessed, mentions=None, aliases=None, outgoing=None, incoming=None).delete()
    if analysis.thread:
        OpenThread.objects.create(text=analysis.thread, fact=fact, opened_at=fact.occurred_at)
    return Counter(entities_created=created, entities_linked=linked, supersessions=_relate(fact, analysis))


def _relate(fact: Fact, analysis: Analysis) -> int:
    others = Fact.objects.own().filter(
        uid__in=list(analysis.verdicts), status=Fact.Status.ACTIVE, project=fact.project_id
    )
    if limits := fact.captures.order_by("pk").values_list("domain_limits", flat=True).first():
        others = others.filter(domain__in=limits)
    # A pair of two awaiting facts is judged from the later one, under the limits of the token that wrote it.
    verdicts = {
        other: analysis.verdicts[other.uid] for other in others.exclude(awaits_model=True, pk__gt=fact.pk)
    }
    compatible = [other for other, verdict in verdicts.items() if verdict.relation == Relation.COEXISTS]
    doubted = Q(newer=fact, older__in=compatible) | Q(older=fact, newer__in=compatible)
    Conflict.objects.filter(doubted, settled_at=None).update(settled_at=timezone.now())
    for other, verdict in verdicts.items():
        if verdict.relation == Relation.DUPLICATE:
            # It is a fact by now, and facts are never deleted: it goes into the history of the first.
            fact.captures.update(fact=other, domain=other.domain)
            Fact.objects.filter(pk=other.pk).update(source_count=F("source_count") + fact.source_count)
            add_to_check(other, fact.forbidden)
            supersede(fact, by=other, reason="It says the same.")
            return 0
    return apply_verdicts(fact, verdicts) if fact.status == Fact.Status.ACTIVE else 0
