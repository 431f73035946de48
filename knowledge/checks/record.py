"""How each instruction has fared, and how often the person has had to repeat themselves."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from config.accounts.grants import Grant
from config.models import Project
from knowledge.memory.conversations import open_session
from knowledge.models import Breach, Capture, CheckMode, Fact, FactKind, Handover, Origin, Session
from knowledge.projects import in_project

WEEKS = 8
OVERRIDES_THAT_ASK = 3  # conversations


@dataclass(frozen=True)
class Record:
    """Each figure counts conversations."""

    given: int
    reminded: int
    stopped: int
    overridden: int
    said_again: int


def note_breaches(
    facts: Sequence[int],
    outcome: str,
    *,
    grant: Grant,
    session_id: str,
    agent_id: str,
    client: str,
    at: datetime,
) -> None:
    if not facts:
        return
    with transaction.atomic():
        session = Session.objects.filter(uid=session_id).values_list("pk", flat=True).first()
        session = session or open_session(grant, session_id, at=at, client=client).pk
        remaining = Fact.objects.filter(pk__in=facts).values_list("pk", flat=True)  # one may have been erased
        Breach.objects.bulk_create(
            [
                Breach(fact_id=pk, session_id=session, agent_id=agent_id, outcome=outcome, at=at)
                for pk in remaining
            ],
            ignore_conflicts=True,
        )


def records_of(facts: Sequence[Fact]) -> list[Record]:
    given: dict[str, set[int]] = defaultdict(set)
    for session, records in Handover.objects.values_list("session", "records").iterator():
        for _kind, uid in records:
            given[uid].add(session)
    conversations = Count("session", distinct=True)
    by_outcome = Breach.objects.filter(fact__in=facts).values_list("fact", "outcome").annotate(conversations)
    breaches = Counter({(fact, outcome): count for fact, outcome, count in by_outcome})
    repeats = dict(_repeats().filter(fact__in=facts).values_list("fact").annotate(conversations))
    return [
        Record(
            given=len(given[fact.uid]),
            reminded=breaches[fact.pk, Breach.Outcome.REMINDED],
            stopped=breaches[fact.pk, Breach.Outcome.STOPPED],
            overridden=breaches[fact.pk, Breach.Outcome.OVERRIDDEN],
            said_again=repeats.get(fact.pk, 0),
        )
        for fact in facts
    ]


def instructions() -> QuerySet[Fact]:
    return Fact.objects.filter(status=Fact.Status.ACTIVE, kind=FactKind.INSTRUCTION)


def unconfirmed() -> QuerySet[Fact]:
    return instructions().filter(check_mode=CheckMode.UNCONFIRMED)


def offered_a_check() -> QuerySet[Fact]:
    """Those that the person had to say again, and that have none."""
    return instructions().filter(Exists(_repeats().filter(fact=OuterRef("pk"))), check_mode=CheckMode.NONE)


def always_overridden() -> QuerySet[Fact]:
    """Those that were overridden wherever they stopped something, since the person last chose."""
    since_choice = Q(check_chosen_at=None) | Q(breaches__at__gt=F("check_chosen_at"))

    def conversations(outcome: str) -> Count:
        return Count("breaches__session", distinct=True, filter=since_choice & Q(breaches__outcome=outcome))

    counted = instructions().filter(check_mode=CheckMode.ONCE)
    counted = counted.alias(
        stopped=conversations(Breach.Outcome.STOPPED), overridden=conversations(Breach.Outcome.OVERRIDDEN)
    )
    return counted.filter(overridden__gte=F("stopped")).filter(overridden__gte=OVERRIDES_THAT_ASK)


def repeats_by_week(project: Project | None = None) -> dict[date, int]:
    """How many instructions were said again, by each week's Monday, in one project or in all."""
    today = timezone.localdate()
    mondays = [_monday_of(today) - timedelta(weeks=ago) for ago in reversed(range(WEEKS))]
    repeats = _repeats().filter(occurred_at__gte=timezone.make_aware(datetime.combine(mondays[0], time())))
    if project:
        repeats = repeats.filter(in_project(project, "session__", personal=False))
    days = {
        (fact, session): at for fact, session, at in repeats.values_list("fact", "session", "occurred_at")
    }
    counts = Counter(_monday_of(timezone.localdate(at)) for at in days.values())
    return {monday: counts[monday] for monday in mondays}


def _repeats() -> QuerySet[Capture]:
    """The tellings of an instruction in any conversation but its first."""
    told = Capture.objects.filter(fact__kind=FactKind.INSTRUCTION, session__isnull=False)
    is_elsewhere = Q(fact__session=None) | ~Q(session=F("fact__session"))
    return told.filter(is_elsewhere).exclude(origin=Origin.IMPORTED)


def _monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())
