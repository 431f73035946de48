from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nudges.timing import Pace, Plan, Quiet, Silence, back_off, plan_nudge, wait_for

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
NIGHT = Quiet(UTC, time(23), time(8))


def at(minutes):
    return None if minutes is None else NOON + minutes * MINUTE


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("manners", "spoke", "nudged", "due", "reason"),
    [
        ({}, -33, [], 17, "waiting"),
        ({}, -480, [], -430, "waiting"),
        ({}, -100, [-10], 40, "waiting"),
        ({}, -900, [-300, -200, -10], 40, "waiting"),
        ({"max_unanswered": 3}, -900, [-10], 40, "waiting"),
        ({"max_unanswered": 3}, -900, [-200, -10], 90, "waiting"),
        ({"max_unanswered": 3}, -900, [-300, -200, -10], None, "capped"),
        ({"snoozed_until": at(120)}, -33, [], 120, "snoozed"),
        ({"snoozed_until": at(5)}, -33, [], 17, "waiting"),
        ({"snoozed_until": at(12 * 60), "quiet": NIGHT}, -33, [], 20 * 60, "quiet"),
        ({"quiet": Quiet(UTC, time(12, 10), time(13))}, -33, [], 60, "quiet"),
        ({"quiet": Quiet(UTC, time(11), time(13))}, -480, [], 60, "quiet"),
        ({"quiet": NIGHT}, -600, [], -550, "waiting"),
        ({"quiet": Quiet(days=frozenset({0, 1}))}, -33, [], 36 * 60, "quiet"),
    ],
)
def test_when_a_nudge_is_due(manners, spoke, nudged, due, reason):
    silence = Silence(at(spoke), len(nudged), at(max(nudged, default=None)))
    plan = plan_nudge(Pace(50 * MINUTE, 50 * MINUTE, **manners), silence, now=NOON, seed="1")
    assert plan == Plan(at(due), reason)


@pytest.mark.parametrize(
    ("vary", "unanswered", "varies"), [(False, 0, False), (True, 0, True), (False, 1, True)]
)
def test_waits_are_drawn_once_between_the_limits(vary, unanswered, varies):
    pace = Pace(30 * MINUTE, 60 * MINUTE, vary_first_wait=vary)
    silences = [Silence(at(minute), unanswered) for minute in range(300)]
    waits = [wait_for(pace, silence, "1") / MINUTE for silence in silences]
    assert waits == [wait_for(pace, silence, "1") / MINUTE for silence in silences]
    assert 30 <= min(waits) < 32
    assert 58 < max(waits) <= 60 if varies else max(waits) == 30


def test_the_longest_waits_do_not_overflow():
    pace = Pace(timedelta(days=3650), timedelta(days=3650), max_unanswered=100, quiet=NIGHT)
    assert plan_nudge(pace, Silence(NOON, 99, NOON), now=NOON, seed="1").due_at.year == 2036


@pytest.mark.parametrize(
    ("zone", "start", "end", "moment", "opening"),
    [
        ("Asia/Shanghai", "23:00", "08:00", "2026-03-02 15:00", "2026-03-03 00:00"),
        ("Asia/Shanghai", "23:00", "08:00", "2026-03-02 14:59", "2026-03-02 14:59"),
        ("Asia/Shanghai", "23:00", "08:00", "2026-03-03 02:00", "2026-03-03 02:00"),
        # The nights of eight and ten hours.
        ("America/New_York", "23:00", "08:00", "2026-03-08 04:00", "2026-03-08 12:00"),
        ("America/New_York", "23:00", "08:00", "2026-11-01 03:00", "2026-11-01 13:00"),
        # The quiet ends at a time that is skipped, or that comes twice.
        ("America/New_York", "23:00", "02:30", "2026-03-08 05:00", "2026-03-08 07:00"),
        ("America/New_York", "23:00", "01:30", "2026-11-01 04:00", "2026-11-01 05:30"),
        ("America/New_York", "23:00", "01:30", "2026-11-01 06:10", "2026-11-01 06:30"),
        ("Australia/Lord_Howe", "22:00", "07:00", "2026-10-03 13:00", "2026-10-03 20:00"),
        ("America/Santiago", "22:00", "00:00", "2026-09-06 03:00", "2026-09-06 04:00"),
    ],
)
def test_quiet_hours_follow_the_wall_clock(zone, start, end, moment, opening):
    quiet = Quiet(ZoneInfo(zone), time.fromisoformat(start), time.fromisoformat(end))
    assert quiet.next_opening(utc(moment)) == utc(opening)


QUARTERS = st.builds(time, st.integers(0, 23), st.sampled_from([0, 15, 30, 45]))


@given(
    zone=st.sampled_from(["Europe/Berlin", "America/Havana", "Asia/Kathmandu", "Australia/Lord_Howe"]),
    hours=st.lists(QUARTERS, min_size=2, max_size=2, unique=True),
    days=st.frozensets(st.integers(0, 6), max_size=6),
    change=st.sampled_from(["2026-03-07", "2026-03-28", "2026-04-04", "2026-10-24", "2026-10-31"]),
    quarter=st.integers(0, 200),
)
def test_the_opening_is_the_first_moment_that_is_not_quiet(zone, hours, days, change, quarter):
    quiet, moment = Quiet(ZoneInfo(zone), *hours, days), utc(change) + quarter * 15 * MINUTE
    stepped = moment
    while quiet.covers(stepped):
        stepped += 15 * MINUTE
    assert quiet.next_opening(moment) == stepped


def test_back_off_doubles_up_to_its_limit():
    assert [back_off(n, longest=MINUTE).seconds for n in (1, 2, 3, 6, 10**6)] == [2, 4, 8, 60, 60]
