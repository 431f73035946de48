"""When nudges go out, through the real services and an injected clock."""

import itertools
import random
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from nudges import loop
from nudges.models import Timer
from nudges.services import adopt_environment, snooze_nudge
from tests.nudges.conftest import outcomes, status

pytestmark = pytest.mark.usefixtures("clock")


def test_the_rest_of_the_silence_is_waited_out_whatever_the_assistant_says(clock, gateway, make_nudge):
    gateway.say(ago=33 * 60)
    gateway.say(role="assistant")
    gateway.say([{"type": "tool_result", "content": "ok"}])
    nudge, due_at = make_nudge(), clock.now + timedelta(minutes=17)

    clock.run(minutes=16, seconds=59)
    assert (gateway.nudges, status(nudge).due_at) == ([], due_at)
    clock.run(seconds=2)
    assert gateway.nudges == [(pytest.approx(due_at.timestamp(), abs=0.1), "c1", "[nudge] Say hi")]


def test_an_empty_conversation_setting_means_the_most_recent(clock, gateway, make_nudge):
    for chat, hours in (("old", 9), ("新/..?#", 2), ("older", 20)):
        gateway.say(ago=hours * 3600, chat=chat)
    make_nudge()
    clock.run(seconds=1)
    assert [chat for _at, chat, _message in gateway.nudges] == ["新/..?#"]


@pytest.mark.parametrize(("role", "reason"), [(None, "no_conversation"), ("assistant", "no_user_message")])
def test_without_a_user_message_the_reason_is_shown(clock, gateway, make_nudge, role, reason):
    if role:
        gateway.say(ago=9000, role=role)
    nudge = make_nudge()
    clock.run(minutes=3)
    assert (gateway.nudges, status(nudge).reason, status(nudge).failing) == ([], reason, False)


def test_it_stands_down_if_the_person_speaks_while_the_message_is_composed(clock, gateway, make_nudge):
    gateway.say(ago=9000)
    gateway.routes["/weather"] = lambda request: (gateway.say("I'm back"), request.reply(b"sunny"))
    nudge = make_nudge(message="{{data}}", data_url=f"{gateway.url}/weather")
    clock.run(minutes=2)
    assert (gateway.nudges, nudge.attempts.get().reason) == ([], "spoken")


def test_a_snooze_during_a_check_stops_its_send(clock, gateway, make_nudge, monkeypatch):
    gateway.say(ago=9000)
    nudge, send = make_nudge(), loop.send_nudge
    monkeypatch.setattr(loop, "send_nudge", lambda *a: (snooze_nudge(nudge=nudge, minutes=5), send(*a)))
    clock.run(minutes=4)
    assert (gateway.nudges, status(nudge).reason) == ([], "snoozed")


def test_the_drawn_time_is_kept_and_a_long_sleep_yields_one_nudge(clock, gateway, make_nudge):
    gateway.say(ago=9000)
    nudge = make_nudge(interval_min=30, interval_max=60)
    clock.run(seconds=1)
    drawn = status(nudge).due_at
    Timer.objects.update(due_at=None)
    clock.run(minutes=5)
    assert status(nudge).due_at == drawn

    clock.skip(hours=8)
    clock.run(minutes=29)
    assert len(gateway.nudges) == 2


def test_the_cap_holds_with_a_gateway_that_does_not_store_nudges(clock, gateway, make_nudge):
    gateway.routes["/gateway/send"] = lambda r: (gateway.take(r, store=False), r.reply(b"data: {}\n\n"))
    gateway.say(ago=9000)
    nudge = make_nudge(interval_min=1, interval_max=1, max_unanswered=3)
    clock.run(minutes=15)
    assert (len(gateway.nudges), status(nudge).reason) == (3, "capped")
    gateway.say()
    clock.run(seconds=61)
    assert len(gateway.nudges) == 4


def test_two_nudges_never_arrive_together_in_one_conversation(clock, gateway, make_nudge):
    gateway.say(ago=9000)
    make_nudge(), make_nudge(name="other")
    clock.run(minutes=5)
    assert len(gateway.nudges) == 1


def test_chat_api_waits_for_its_first_check_and_then_follows_the_settings(
    clock, gateway, set_variables, tmp_path
):
    (tmp_path / "token").write_text("from-a-file\n")
    set_variables(CHAT_API=f"{gateway.url}/", CHAT_API_TOKEN_FILE=tmp_path / "token")
    gateway.say(ago=9000)
    for _start in range(2):
        adopt_environment(starting=True)
    clock.run(seconds=179)
    assert gateway.requests == []
    clock.run(seconds=2)
    assert Timer.objects.get().reason == "disabled_by_backend"
    assert gateway.requests[0].headers["Authorization"] == "Bearer from-a-file"

    gateway.settings = {"enabled": True, "message": "Hi", "intervalMin": 90, "intervalMax": 60}
    clock.run(seconds=60)
    assert "intervalMin (90) is above intervalMax (60)" in str(Timer.objects.get())
    gateway.settings["intervalMax"] = "90"
    clock.run(seconds=60)
    assert outcomes(Timer.objects.get().nudge) == ["not_sent", "replied"]


@pytest.mark.long
def test_a_month_keeps_every_rule(clock, gateway, make_nudge, phone, monkeypatch):
    """March in Berlin, whose clocks change on the 29th, with snoozes and a laptop that sleeps."""
    monkeypatch.setattr(loop, "POLL", timedelta(minutes=90))  # or the month takes 45,000 checks
    zone, dice = ZoneInfo("Europe/Berlin"), random.Random(1)
    manners = {"quiet_start": time(23), "quiet_end": time(8), "quiet_days": [5], "max_unanswered": 3}
    nudge = make_nudge(conversation="c1", interval_min=90, interval_max=150, time_zone=zone.key, **manners)
    spoke, snoozes, sleeps = [], [], []
    while clock.now < datetime(2026, 4, 3, tzinfo=UTC):
        spoke.append(gateway.say())
        began = clock.now.timestamp()
        if (luck := dice.random()) < 0.15:
            snoozes.append((began, snooze_nudge(nudge=nudge, minutes=240).snoozed_until.timestamp()))
        elif luck < 0.3:
            clock.skip(hours=8)
            sleeps.append((began, clock.now.timestamp()))
        clock.run(hours=dice.choice([0.3, 1, 2, 5, 11, 40]))

    def is_open(moment):
        local = datetime.fromtimestamp(moment, zone)
        held = any(start <= moment < end for start, end in snoozes + sleeps)
        return 8 <= local.hour < 23 and local.weekday() != 5 and not held

    sent, counts = [at for at, _chat, _message in gateway.nudges], set()
    for began, ended in itertools.pairwise([*spoke, clock.now.timestamp()]):
        ours = [at for at in sent if began < at <= ended]
        counts.add(len(ours))
        rounds = zip(
            itertools.pairwise([began, *ours, ended]), [(90, 90), (90, 150), (180, 300)], strict=False
        )
        for (start, end), (shortest, longest) in rounds:
            assert end not in ours or (is_open(end) and end - start >= shortest * 60 - 0.01)
            # Never late either: between the longest wait and the nudge there was no opening.
            assert not any(map(is_open, range(int(start + longest * 60) + 2, int(end) - 2, 60)))
    assert counts == {0, 1, 2, 3}
    assert snoozes and sleeps
    assert len(phone.requests) == len(sent) > 50


@pytest.mark.long
def test_the_days_cap_holds_until_the_persons_midnight_and_quiet_hours(clock, gateway, make_nudge):
    gateway.say()  # at 20:00 in Shanghai
    nudge = make_nudge(max_per_day=2, time_zone="Asia/Shanghai", quiet_start=time(0), quiet_end=time(1))
    clock.run(hours=3)
    assert (len(gateway.nudges), status(nudge).reason) == (2, "max_per_day")
    assert status(nudge).due_at == datetime(2026, 3, 2, 17, tzinfo=UTC)
    assert "at most 2 a day" in str(status(nudge))
    clock.run(hours=2, minutes=1)
    assert len(gateway.nudges) == 3
