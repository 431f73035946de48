"""What follows when one fact outdates or disputes another. Call these while `writing`."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from knowledge.consolidation.analysis import Analysis
from knowledge.language.meaning import Relation, Verdict
from knowledge.language.rules.comparison import compare
from knowledge.language.rules.statements import read_statement
from knowledge.models import Capture, Conflict, Fact, MatchKey


def held_from(fact: Fact) -> datetime:
    """A plan holds from when it is told, though the date that it names is still to come."""
    return min(fact.valid_from, fact.occurred_at)


def last_told(fact: Fact) -> datetime:
    return max(fact.occurred_at, fact.confirmed_at or fact.occurred_at)


def supersede(fact: Fact, *, by: Fact, reason: str = "") -> None:
    # The change cannot have come before the old fact was last affirmed, whatever date the new one names.
    moments = (held_from(by), by.occurred_at, timezone.now())
    fact.superseded_by = by
    _retire(
        fact,
        Fact.Status.SUPERSEDED,
        next((at for at in moments if at >= last_told(fact)), last_told(fact)),
        reason,
    )


def retract(fact: Fact, *, reason: str = "") -> None:
    _retire(fact, Fact.Status.RETRACTED, timezone.now(), reason)


def _retire(fact: Fact, status: Fact.Status, until: datetime, reason: str) -> None:
    fact.status, fact.valid_until, fact.retired_reason = status, until, reason
    fact.valid_from = fact.valid_from if fact.valid_from <= until else held_from(fact)
    fact.retired_at, fact.awaits_model = fact.retired_at or timezone.now(), False
    fact.save(
        update_fields=[
            "status",
            "superseded_by",
            "valid_from",
            "valid_until",
            "retired_at",
            "retired_reason",
            "awaits_model",
        ]
    )
    MatchKey.objects.filter(fact=fact).delete()


MOST_CONFLICTS = 2
# "I moved to Austin in 2009" is no news against "I live in Denver", said last week.
OLD_NEWS = timedelta(days=400)

Verdicts = dict[Fact, Verdict]


def judge(telling: Capture | Fact, analysis: Analysis, others: Iterable[Fact]) -> Verdicts:
    """Of each pair, the one that was said later is the one that can replace the other."""
    verdicts = {}
    for other in others:
        if other.uid in analysis.verdicts:
            verdicts[other] = analysis.verdicts[other.uid]
        elif telling.occurred_at < last_told(other):
            verdicts[other] = compare(analysis.statement, read_statement(other.content))
        else:
            verdicts[other] = compare(read_statement(other.content), analysis.statement)
            start = analysis.dated and analysis.dated.start
            if (
                verdicts[other].relation == Relation.SUPERSEDES
                and start
                and start < (last_told(other) - OLD_NEWS).date()
            ):
                verdicts[other] = Verdict(
                    Relation.CONFLICT, "The change is dated long before the other fact was told."
                )
    return verdicts


def find_original(capture: Capture, analysis: Analysis, twins: list[Fact], verdicts: Verdicts) -> Fact | None:
    """The fact that the capture tells again. `twins` have its very words, and any status."""
    # Words from before a fact was retired are one more source for it, and do not bring it back.
    retired = [fact for fact in twins if fact.valid_until and capture.occurred_at < fact.valid_until]
    active = [fact for fact in twins if fact.status == Fact.Status.ACTIVE]
    reworded = [fact for fact, verdict in verdicts.items() if verdict.relation == Relation.DUPLICATE]
    return next((fact for fact in retired + active + reworded if not _dated_apart(fact, analysis)), None)


def _dated_apart(fact: Fact, analysis: Analysis) -> bool:
    """Said on two days, "I swam yesterday" tells of two swims."""
    dated = analysis.dated
    if not dated or not dated.start or not dated.relative or not fact.date_precision:
        return False
    return dated.precision == fact.date_precision and dated.start != fact.valid_from.date()


def apply_verdicts(fact: Fact, verdicts: Verdicts) -> int:
    """Returns how many facts were superseded."""
    rivals = [other for other, verdict in verdicts.items() if verdict.relation == Relation.SUPERSEDES]
    later = [
        other
        for other in rivals
        if last_told(other) > fact.occurred_at
        or (other.occurred_at == fact.occurred_at and other.pk > fact.pk)
    ]
    for other in rivals:
        if other not in later:
            supersede(other, by=fact, reason=verdicts[other].reason)
    if later:
        successor = min(later, key=lambda other: other.occurred_at)
        _insert_into_history(fact, successor, verdicts[successor].reason)
        return len(rivals) - len(later) + 1
    doubts = [other for other, verdict in verdicts.items() if verdict.relation == Relation.CONFLICT]
    conflicts = []
    for other in doubts[:MOST_CONFLICTS]:
        older, newer = sorted((other, fact), key=lambda one: (one.occurred_at, one.pk))
        conflicts.append(Conflict(older=older, newer=newer, reason=verdicts[other].reason))
    Conflict.objects.bulk_create(conflicts, ignore_conflicts=True)
    return len(rivals)


def _insert_into_history(fact: Fact, successor: Fact, reason: str) -> None:
    """A fact that arrives late goes between the versions that came before and after it."""
    statement, passed = read_statement(fact.content), {successor.pk}
    while True:
        earlier = list(Fact.objects.filter(superseded_by=successor).exclude(pk__in=passed))
        between = [
            other
            for other in earlier
            if other.occurred_at > fact.occurred_at
            and compare(statement, read_statement(other.content)).relation == Relation.SUPERSEDES
        ]
        if not between:
            break
        successor = between[0]
        passed.add(successor.pk)
    for other in earlier:
        if (
            last_told(other) <= fact.occurred_at
            and compare(read_statement(other.content), statement).relation == Relation.SUPERSEDES
        ):
            supersede(other, by=fact, reason=other.retired_reason)
    supersede(fact, by=successor, reason=reason)
