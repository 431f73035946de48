"""Taking a fact out of use. Call these while `writing`."""

from datetime import datetime

from django.utils import timezone

from knowledge.models import Fact, MatchKey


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
