"""What follows when one fact outdates or disputes another. Call these while `writing`."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from knowledge.consolidation.candidates import Claims
from knowledge.language.meaning import Analysis, Relation, Verdict
from knowledge.language.reader import compare
from knowledge.models import Capture, Conflict, Fact, MatchKey, Origin

MOST_CONFLICTS = 2
# "I moved to Austin in 2009" is no news against "I live in Denver", said last week.
OLD_NEWS = timedelta(days=400)
CLOCK_SLACK = timedelta(minutes=1)
UNDATED = "An import of unknown date disagrees with it."

Verdicts = dict[Fact, Verdict]


def held_from(fact: Fact) -> datetime:
    """A plan holds from when it is told, though the date that it names is still to come."""
    return min(fact.valid_from, fact.occurred_at)


def last_told(fact: Fact) -> datetime:
    return max(fact.occurred_at, fact.confirmed_at or fact.occurred_at)


def _told_after(fact: Fact, moment: datetime) -> bool:
    """A time still to come was stamped by a clock that ran fast, and says nothing of the order."""
    return moment < last_told(fact) <= timezone.now() + CLOCK_SLACK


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


def judge(capture: Capture, analysis: Analysis, others: Iterable[Fact], claims: Claims) -> Verdicts:
    """Of each pair, the one that was said later is the one that can replace the other."""
    claim, verdicts = claims.of(capture), {}
    start = analysis.dated and analysis.dated.start
    for other in others:
        held, given = claims.of(other), analysis.verdicts.get(other.uid)
        if capture.undated and not _is_same_import(capture, other):
            verdict = given or max(compare(claim, held), compare(held, claim))
            if verdict.relation == Relation.SUPERSEDES:
                verdict = Verdict(Relation.CONFLICT, UNDATED)
        elif given:
            verdict = given
        elif _told_after(other, capture.occurred_at):
            verdict = compare(claim, held)
        else:
            verdict = compare(held, claim)
            if (
                verdict.relation == Relation.SUPERSEDES
                and start
                and start < (last_told(other) - OLD_NEWS).date()
            ):
                verdict = Verdict(
                    Relation.CONFLICT, "The change is dated long before the other fact was told."
                )
        verdicts[other] = verdict
    return verdicts


def _is_same_import(capture: Capture, fact: Fact) -> bool:
    """Within one list, a later line may still replace an earlier one."""
    return fact.origin == Origin.IMPORTED and last_told(fact) == capture.occurred_at


def find_original(capture: Capture, analysis: Analysis, twins: list[Fact], verdicts: Verdicts) -> Fact | None:
    """The fact that the capture tells again. `twins` have its very words, and any status."""
    # Words from before a fact was retired are one more source for it, and do not bring it back.
    retired = [
        fact
        for fact in twins
        if fact.valid_until and capture.occurred_at < fact.valid_until <= timezone.now() + CLOCK_SLACK
    ]
    active = [fact for fact in twins if fact.status == Fact.Status.ACTIVE]
    reworded = [fact for fact, verdict in verdicts.items() if verdict.relation == Relation.DUPLICATE]
    if capture.undated:
        return next(iter(active + twins + reworded), None)
    return next((fact for fact in retired + active + reworded if not _dated_apart(fact, analysis)), None)


def _dated_apart(fact: Fact, analysis: Analysis) -> bool:
    """Said on two days, "I swam yesterday" tells of two swims."""
    dated = analysis.dated
    if not dated or not dated.start or not dated.relative or not fact.date_precision:
        return False
    return dated.precision == fact.date_precision and dated.start != fact.valid_from.date()


def apply_verdicts(fact: Fact, verdicts: Verdicts, claims: Claims, *, undated: bool = False) -> int:
    """Returns how many facts were superseded. In a conflict, an `undated` fact counts as the older."""
    rivals = [other for other, verdict in verdicts.items() if verdict.relation == Relation.SUPERSEDES]
    later = [
        other
        for other in rivals
        if _told_after(other, fact.occurred_at)
        or (other.occurred_at == fact.occurred_at and other.pk > fact.pk)
    ]
    for other in rivals:
        if other not in later:
            supersede(other, by=fact, reason=verdicts[other].reason)
    if later:
        successor = min(later, key=lambda other: other.occurred_at)
        _insert_into_history(fact, successor, verdicts[successor].reason, claims)
        return len(rivals) - len(later) + 1
    doubts = [other for other, verdict in verdicts.items() if verdict.relation == Relation.CONFLICT]
    conflicts = []
    for other in doubts[:MOST_CONFLICTS]:
        older, newer = (fact, other) if undated else _in_order(fact, other)
        conflicts.append(Conflict(older=older, newer=newer, reason=verdicts[other].reason))
    Conflict.objects.bulk_create(conflicts, ignore_conflicts=True)
    return len(rivals)


def _in_order(*pair: Fact) -> list[Fact]:
    horizon = timezone.now() + CLOCK_SLACK
    return sorted(pair, key=lambda fact: (fact.occurred_at <= horizon, fact.occurred_at, fact.pk))


def inherit_conflicts(fact: Fact, *, corrected: Fact) -> None:
    """To correct one side of a dispute does not settle it."""
    disputes = Conflict.objects.filter(Q(older=corrected) | Q(newer=corrected), settled_at=None)
    for dispute in disputes.select_related("older", "newer"):
        other = dispute.older if dispute.newer == corrected else dispute.newer
        if other.status == Fact.Status.ACTIVE and other != fact:
            older, newer = _in_order(fact, other)
            Conflict.objects.get_or_create(older=older, newer=newer, defaults={"reason": dispute.reason})


def _insert_into_history(fact: Fact, successor: Fact, reason: str, claims: Claims) -> None:
    """A fact that arrives late goes between the versions that came before and after it."""
    claim, passed = claims.of(fact), {successor.pk}
    while True:
        earlier = list(Fact.objects.filter(superseded_by=successor).exclude(pk__in=passed))
        between = [
            other
            for other in earlier
            if other.occurred_at > fact.occurred_at
            and compare(claim, claims.of(other)).relation == Relation.SUPERSEDES
        ]
        if not between:
            break
        successor = between[0]
        passed.add(successor.pk)
    for other in earlier:
        if (
            last_told(other) <= fact.occurred_at
            and compare(claims.of(other), claim).relation == Relation.SUPERSEDES
        ):
            supersede(other, by=fact, reason=other.retired_reason)
    supersede(fact, by=successor, reason=reason)
