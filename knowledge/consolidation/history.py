"""What follows when one fact outdates or disputes another. Call these while `writing`."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from knowledge.checks.keeping import hand_on_mode
from knowledge.consolidation.candidates import Claims
from knowledge.language.meaning import COEXISTS, Analysis, Relation, Verdict
from knowledge.language.reader import compare, is_near_copy
from knowledge.models import Capture, Conflict, Fact, MatchKey, OpenThread

MOST_CONFLICTS = 2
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
    hand_on_mode(fact, by)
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
    """A model's verdict on each of the others. Failing that, the rules ask if the later is a change."""
    claim, verdicts = claims.of(capture), {}
    for other in others:
        held = claims.of(other)
        given = analysis.verdicts.get(other.uid)
        if given == COEXISTS and is_near_copy(held, claim):
            verdicts[other] = Verdict(Relation.DUPLICATE)
        elif given:
            is_unsure = capture.undated and given.relation == Relation.SUPERSEDES
            verdicts[other] = Verdict(Relation.CONFLICT, UNDATED) if is_unsure else given
        elif capture.undated:
            verdicts[other] = max(compare(claim, held), compare(held, claim))
        elif _told_after(other, capture.occurred_at):
            verdicts[other] = compare(claim, held)
        else:
            verdicts[other] = compare(held, claim)
    return verdicts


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


def apply_verdicts(fact: Fact, verdicts: Verdicts, *, undated: bool = False) -> int:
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
        supersede(fact, by=successor, reason=verdicts[successor].reason)
        return len(rivals) - len(later) + 1
    doubts = [other for other, verdict in verdicts.items() if verdict.relation == Relation.CONFLICT]
    conflicts = []
    for other in doubts[:MOST_CONFLICTS]:
        is_same_import = other.occurred_at == fact.occurred_at
        older, newer = (fact, other) if undated and not is_same_import else _in_order(fact, other)
        conflicts.append(Conflict(older=older, newer=newer, reason=verdicts[other].reason))
    Conflict.objects.bulk_create(conflicts, ignore_conflicts=True)
    # The newer side comes first, so a task that seems to be done or changed is not brought up again.
    if conflicts and not undated:
        OpenThread.objects.filter(fact__in=[conflict.older for conflict in conflicts]).delete()
    return len(rivals)


def _in_order(*pair: Fact) -> list[Fact]:
    horizon = timezone.now() + CLOCK_SLACK
    return sorted(pair, key=lambda fact: (last_told(fact) <= horizon, last_told(fact), fact.pk))


def reorder_disputes(fact: Fact) -> None:
    """A fact that is said again becomes the newer side, as when someone moves back."""
    for dispute in Conflict.objects.filter(older=fact, settled_at=None).select_related("newer"):
        other = dispute.newer
        if (
            last_told(fact) > last_told(other)
            and not Conflict.objects.filter(older=other, newer=fact).exists()
        ):
            Conflict.objects.filter(pk=dispute.pk).update(older=other, newer=fact)


def inherit_conflicts(fact: Fact, *, corrected: Fact) -> None:
    """To correct one side of a dispute does not settle it."""
    disputes = Conflict.objects.filter(Q(older=corrected) | Q(newer=corrected), settled_at=None)
    for dispute in disputes.select_related("older", "newer"):
        other = dispute.older if dispute.newer == corrected else dispute.newer
        if other.status == Fact.Status.ACTIVE and other != fact:
            older, newer = _in_order(fact, other)
            Conflict.objects.get_or_create(older=older, newer=newer, defaults={"reason": dispute.reason})
