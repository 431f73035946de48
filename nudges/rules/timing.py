"""When the next nudge is due."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from nudges.rules.quiet import Quiet

LONGEST_MINUTES = 10 * 366 * 24 * 60


@dataclass(frozen=True)
class Pace:
    """How long to wait, and when to hold back."""

    minimum: timedelta
    maximum: timedelta
    vary_first_wait: bool = False
    max_unanswered: int | None = None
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
    reason: Literal["waiting", "snoozed", "quiet", "capped"]


def plan_nudge(pace: Pace, silence: Silence, *, now: datetime, seed: str) -> Plan:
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
