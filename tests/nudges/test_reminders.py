from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pytest

from nudges.chat import reminding
from nudges.claims import LEASE
from nudges.models import Nudge, Reminder
from nudges.services import snooze_nudge
from nudges.timing import next_time
from tests.nudges.conftest import outcomes, status
from tests.support.chat import calls

pytestmark = pytest.mark.long

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("first", "repeat", "every", "after", "expected"),
    [
        ("2026-03-02 17:00", "once", 1, "2026-03-02 17:00", None),
        ("2026-03-28 09:00", "daily", 1, "2026-03-28 09:00", "2026-03-29 09:00"),  # summer time begins
        ("2026-03-28 02:30", "daily", 1, "2026-03-28 09:00", "2026-03-29 03:30"),  # a time that is skipped
        ("2026-03-28 02:30", "daily", 1, "2026-03-29 09:00", "2026-03-30 02:30"),
        ("2026-10-24 02:30", "daily", 1, "2026-10-25 02:30", "2026-10-26 02:30"),  # a time that comes twice
        ("2026-03-02 09:00", "weekdays", 1, "2026-03-06 09:00", "2026-03-09 09:00"),
        ("2026-03-02 09:00", "weekly", 2, "2026-03-03 09:00", "2026-03-16 09:00"),
        ("2026-03-02 09:00", "hourly", 3, "2026-03-02 13:00", "2026-03-02 15:00"),
        ("2026-01-31 09:00", "monthly", 1, "2026-02-01 09:00", "2026-02-28 09:00"),
        ("2026-01-31 09:00", "monthly", 1, "2026-03-01 09:00", "2026-03-31 09:00"),
        ("2028-02-29 09:00", "yearly", 1, "2028-03-01 09:00", "2029-02-28 09:00"),
    ],
)
def test_the_next_time(first, repeat, every, after, expected):
    first, after = (datetime.fromisoformat(text).replace(tzinfo=BERLIN) for text in (first, after))
    found = next_time(first, repeat, every, after=after.astimezone(UTC))
    assert (found and f"{found.astimezone(BERLIN):%Y-%m-%d %H:%M}") == expected


@pytest.fixture
def remind(chat, model, nudge):
    """It is 20:00 in Shanghai, whose quiet hours begin at 22:00. The companion's own nudge is not due."""
    manners = {"time_zone": "Asia/Shanghai", "quiet_start": time(22), "quiet_end": time(9), "quiet_days": [1]}
    Nudge.objects.update(interval_min=10_000, interval_max=10_000, **manners)

    def ask(text="Call Sam", **arguments):
        model.script = [calls(("remind_me", {"text": text, **arguments}))]
        chat.say(f"Remind me: {text} {arguments.get('look_up', '')}")
        return model.results[0]

    return ask


def bodies(phone):
    return [pushed["body"] for pushed in phone.pushed]


@pytest.mark.parametrize(
    "when",
    [
        {"at": "2026-03-02T20:30"},
        {"at": "20:30"},
        {"at": "2026-03-02T12:30:00Z"},
        {"in_minutes": "30", "at": None},
    ],
)
def test_a_reminder_arrives_once_at_its_time_without_the_model(api, clock, chat, model, phone, remind, when):
    assert "2026-03-02 20:30 Monday (Asia/Shanghai)" in remind(**when)
    model.refusal = {"status": 503}
    clock.run(minutes=29)
    chat.start()
    assert phone.pushed == []
    clock.run(minutes=2)
    assert bodies(phone) == ["Reminder: Call Sam"]
    clock.run(minutes=5)
    [unread] = [one["id"] for one in api.get("/api/chat/conversations").json() if one["unread"]]
    assert (len(phone.requests), api.get("/api/chat/reminders").json()) == (1, [])
    assert unread != chat.id and phone.pushed[0]["url"].endswith(unread)


def test_a_reminder_ignores_the_cap_and_the_snooze_and_counts_for_neither(clock, chat, nudge, phone, remind):
    remind(in_minutes=10), remind("Tea", in_minutes=20)
    Nudge.objects.filter(pk=nudge.pk).update(max_per_day=1, max_unanswered=1, interval_min=30)
    snooze_nudge(nudge=nudge, minutes=15)
    clock.run(minutes=25)
    assert (len(phone.requests), status(nudge).unanswered) == (2, 0)
    clock.run(minutes=6)
    assert outcomes(nudge) == ["replied"]


@pytest.mark.parametrize(
    ("at", "asleep", "waits", "body"),
    [
        ("23:00", 180, 0, "Reminder: Call Sam"),
        ("21:00", 80, 0, "Late reminder, set for 21:00: Call Sam"),
        ("23:00", 200, 0, "Late reminder, set for 23:00: Call Sam"),
        ("21:00", 150, 630, "Late reminder, set for 2026-03-02 21:00: Call Sam"),
        ("23:00", 420, 360, "Late reminder, set for 2026-03-02 23:00: Call Sam"),
    ],
)
def test_a_late_reminder_says_so_and_breaks_quiet_hours_only_if_set_for_then(
    clock, nudge, phone, remind, at, asleep, waits, body
):
    remind(at=at)
    Nudge.objects.filter(pk=nudge.pk).update(enabled=False)
    clock.skip(minutes=asleep)
    if waits:
        clock.run(minutes=waits - 1)
        assert phone.pushed == []
        clock.skip(minutes=1)
    clock.run(seconds=1)
    assert bodies(phone) == [body]


def test_a_repeating_reminder_comes_once_for_all_the_times_that_were_missed(clock, phone, remind):
    remind("吃药", at="20:10", repeat="daily")
    clock.run(minutes=11)
    clock.skip(days=3)
    clock.run(minutes=1)
    assert bodies(phone) == ["提醒：吃药", "迟到的提醒（原定 2026-03-03 20:10）：吃药"]
    assert Reminder.objects.get(repeat="daily").remind_at == datetime(2026, 3, 6, 12, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("found", "added"),
    [
        ("It is still down.", "\nIt is still down."),
        ("NO_REPLY", ""),
        ({"status": 503}, "\n(I could not look this up just now.)"),
    ],
)
def test_a_reminder_with_something_to_look_up_comes_whatever_the_model_does(
    clock, chat, model, phone, remind, found, added
):
    remind("The server", in_minutes=5, look_up="check whether the server is up")
    model.script = [calls(("recall", {"query": "server"})), found]
    clock.run(minutes=10)
    assert bodies(phone) == [f"Reminder: The server{added}"] and len(chat.said) == 4
    assert "whether the server is up" in model.prompts[-1][-3]["content"]


def test_a_crash_in_the_middle_loses_and_doubles_nothing(clock, chat, phone, remind, monkeypatch):
    def crash(attempt):
        raise SystemExit

    remind(in_minutes=1)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(reminding, "queue_deliveries", crash)
        clock.run(minutes=2)
    clock.skip(seconds=LEASE.seconds)
    clock.run(minutes=2)
    assert (bodies(phone), chat.said.count("Reminder: Call Sam")) == (["Reminder: Call Sam"], 1)


def test_a_reminder_outlives_its_conversation(api, clock, chat, phone, remind):
    remind(in_minutes=1)
    api.delete(chat.url)
    clock.run(minutes=2)
    assert bodies(phone) == ["Reminder: Call Sam"] and len(api.get("/api/chat/conversations").json()) == 1


@pytest.mark.parametrize("where", ["chat", "page", "admin", "api"])
def test_a_reminder_is_listed_and_cancelled(admin_client, api, clock, chat, model, phone, remind, where):
    remind(in_minutes=5), remind(in_minutes=5)
    [listed] = api.get("/api/chat/reminders").json()
    for page in ("/chat/reminders", "/admin/nudges/reminder/", "/admin/"):
        assert "Call Sam" in admin_client.get(page).text
    assert "Call Sam" not in admin_client.get("/admin/nudges/nudge/").text + api.get("/api/nudges").text
    if where == "chat":
        model.script = [calls(("list_reminders", {})), calls(("cancel_reminder", {"id": listed["id"]}))]
        chat.say("Cancel it")
        assert f'"id": {listed["id"]}' in model.results[0]
    elif where == "page":
        admin_client.post("/chat/reminders", {"cancel": listed["id"]})
    elif where == "admin":
        admin_client.post(f"/admin/nudges/reminder/{listed['id']}/cancel/")
    else:
        api.delete(f"/api/chat/reminders/{listed['id']}")
    clock.run(minutes=10)
    assert (phone.pushed, api.delete(f"/api/chat/reminders/{listed['id']}").status_code) == ([], 404)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"at": "2026-03-02T17:00"}, "has passed. It is now 2026-03-02 20:00"),
        ({"at": "five"}, "at: It must be"),
        ({"at": "2026-03-03"}, "at: It must be"),
        ({"at": "2026-02-30T10:00"}, "at: It must be"),
        ({"at": "9999-12-31T23:59-12:00"}, "within ten years"),
        ({"in_minutes": 5, "repeat": "often"}, "repeat: "),
        ({"in_minutes": 5, "text": " "}, "text: "),
        ({}, "Give `at`"),
    ],
)
def test_a_bad_time_is_named(remind, arguments, said):
    assert said in remind(**arguments) and not Nudge.objects.reminders().exists()


def test_a_reminder_cannot_cancel_a_nudge(chat, model, nudge):
    model.script = [calls(("cancel_reminder", {"id": nudge.pk}))]
    chat.say("Stop")
    assert chat.states == ["failed"] and Nudge.objects.exists()
