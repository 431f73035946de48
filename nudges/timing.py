"""When the next nudge is due. These are pure functions, which know nothing of Django."""

import itertools
import random
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Literal

MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Quiet:
    """When not to nudge. `start` after `end` spans midnight; `days` counts Monday as 0."""

    zone: tzinfo = UTC
    start: time | None = None
    end: time | None = None
    days: frozenset[int] = frozenset()

    def covers(self, moment: datetime) -> bool:
        local = moment.astimezone(self.zone)
        if local.weekday() in self.days:
            return True
        if self.start is None or self.end is None:
            return False
        if self.start < self.end:
            return self.start <= local.time() < self.end
        return local.time() >= self.start or local.time() < self.end

    def day_start(self, moment: datetime, ahead: int = 0) -> datetime:
        day = moment.astimezone(self.zone).date() + timedelta(days=ahead)
        return datetime.combine(day, time.min, self.zone).astimezone(UTC)

    def next_opening(self, moment: datetime) -> datetime:
        """The first moment from `moment` on that is not quiet."""
        if not self.covers(moment):
            return moment
        return min(edge for edge in self._edges(moment) if edge > moment and not self.covers(edge))

    def _edges(self, moment: datetime) -> Iterator[datetime]:
        """Every instant of the coming fortnight at which quiet might end."""
        today = moment.astimezone(self.zone).date()
        for day in (today + timedelta(days=ahead) for ahead in range(15)):
            for clock in {time.min, self.end or time.min, self.start or time.min}:
                wall = datetime.combine(day, clock, self.zone)
                edge, last = sorted(wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
                # The two readings differ only where the clocks skip or repeat this time. The
                # change itself lies between them, and may be what ends the quiet.
                while edge <= last:
                    yield edge
                    edge += MINUTE


LONGEST_MINUTES = 10 * 366 * 24 * 60


@dataclass(frozen=True)
class Pace:
    """How long to wait, and when to hold back."""

    minimum: timedelta
    maximum: timedelta
    vary_first_wait: bool = False
    max_unanswered: int | None = None
    max_per_day: int | None = None
    snoozed_until: datetime | None = None
    quiet: Quiet = field(default_factory=Quiet)


@dataclass(frozen=True)
class Silence:
    """A stretch in which the person has said nothing, and the nudges sent during it."""

    began_at: datetime
    unanswered: int = 0
    last_nudge_at: datetime | None = None

    @property
    def round_began_at(self) -> datetime:
        return max(self.began_at, self.last_nudge_at or self.began_at)


@dataclass(frozen=True)
class Plan:
    """When the nudge is due, if at all, and what it is waiting for."""

    due_at: datetime | None
    reason: Literal["waiting", "snoozed", "quiet", "capped", "max_per_day"]


def plan_nudge(pace: Pace, silence: Silence, *, now: datetime, seed: str, sent_today: int = 0) -> Plan:
    """Plan the next nudge. A `due_at` that is not after `now` means: send."""
    if pace.max_unanswered is not None and silence.unanswered >= pace.max_unanswered:
        return Plan(None, "capped")
    due_at = silence.round_began_at + wait_for(pace, silence, seed)
    plan = Plan(due_at, "waiting")
    # An overdue nudge is judged by the present: a laptop that wakes at night stays quiet.
    earliest = max(due_at, now)
    if pace.snoozed_until and pace.snoozed_until > earliest:
        earliest = pace.snoozed_until
        plan = Plan(earliest, "snoozed")
    tomorrow = pace.quiet.day_start(now, ahead=1)
    if pace.max_per_day is not None and sent_today >= pace.max_per_day and earliest < tomorrow:
        return Plan(pace.quiet.next_opening(tomorrow), "max_per_day")
    opening = pace.quiet.next_opening(earliest)
    return Plan(opening, "quiet") if opening > earliest else plan


def wait_for(pace: Pace, silence: Silence, seed: str) -> timedelta:
    """The length of the current round.

    The draw is a function of the round's start, so every re-reading, restart and server finds
    the same wait without storing it.
    """
    if silence.unanswered == 0 and not pace.vary_first_wait:
        return pace.minimum
    share = random.Random(f"{seed}:{silence.round_began_at.timestamp()}").random()
    minutes = (pace.minimum + share * (pace.maximum - pace.minimum)) / timedelta(minutes=1)
    if pace.max_unanswered is not None:
        minutes *= 2 ** max(silence.unanswered - 1, 0)
    return timedelta(minutes=min(minutes, LONGEST_MINUTES))


def back_off(failures: int, *, longest: timedelta) -> timedelta:
    """The pause after so many failures in a row: 2 s, 4 s, 8 s and so on."""
    return min(timedelta(seconds=2 ** min(failures, 20)), longest)


def next_time(first: datetime, repeat: str, every: int, *, after: datetime) -> datetime | None:
    """Return a reminder's first time later than `after`. `first` is in the person's zone."""
    for count in itertools.count(0, every):
        moment = _repetition(first, repeat, count)
        is_skipped = repeat == "weekdays" and moment.weekday() > 4
        if moment.astimezone(UTC) > after and not is_skipped:
            return moment.astimezone(UTC)
        if repeat == "once":
            break
    return None


def _repetition(first: datetime, repeat: str, count: int) -> datetime:
    """Keep the time on the clock when summer time changes. The 31st becomes a short month's last day."""
    if repeat == "hourly":
        return first.astimezone(UTC) + timedelta(hours=count)
    if repeat in ("monthly", "yearly"):
        years, month = divmod(first.month - 1 + count * (12 if repeat == "yearly" else 1), 12)
        year = first.year + years
        return first.replace(year=year, month=month + 1, day=min(first.day, monthrange(year, month + 1)[1]))
    return first + timedelta(days=count * (7 if repeat == "weekly" else 1))
