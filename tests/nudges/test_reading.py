"""Reading what backends and people write: times, settings, placeholders and replies."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from nudges.conversation import Choices, declines, read_choices, read_timestamp
from nudges.placeholders import CHINESE, ENGLISH, fill

NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)
SECONDS = int(NOON.timestamp())
SHANGHAI = ZoneInfo("Asia/Shanghai")


@pytest.mark.parametrize(
    "value",
    [
        *(SECONDS, float(SECONDS), SECONDS * 1000, SECONDS * 10**6, str(SECONDS), str(SECONDS * 1000)),
        *("2026-03-02T12:00:00.000Z", "2026-03-02T20:00:00+08:00", "2026-03-02 12:00:00", "2026-03-02T20:00"),
    ],
)
def test_timestamps(value):
    assert read_timestamp(value, zone=SHANGHAI, now=NOON + timedelta(minutes=1)) == NOON


@pytest.mark.parametrize("value", [None, True, 0, -5, "", "soon", "nan", "inf", 10**400, [], "0001-01-01"])
def test_what_is_no_timestamp(value):
    assert read_timestamp(value, zone=SHANGHAI, now=NOON) is None


@pytest.mark.parametrize(
    ("push", "choices"),
    [
        (None, Choices(False, "", "", 30, 60)),
        ({"enabled": True, "intervalMin": "30", "conversation_id": 7}, Choices(True, "7", "", 30, 60)),
        ({"enabled": "false", "intervalMin": 525_600}, Choices(False, "", "", 525_600, 525_600)),
        ({"message": " hi ", "intervalMax": 10}, Choices(False, "", "hi", 10, 10)),
    ],
)
def test_settings(push, choices):
    assert read_choices({"push": push}) == choices


@pytest.mark.parametrize(
    "push",
    [
        {"intervalMin": 90, "intervalMax": 60},
        *({"intervalMin": value} for value in (0, -1, "soon", "nan", "inf", True, [30])),
        {"enabled": "maybe"},
        {"message": {}},
    ],
)
def test_bad_settings_name_the_key(push):
    with pytest.raises(ValueError, match=next(iter(push))):
        read_choices({"push": push})


def test_other_braces_and_braces_in_values_stay_text():
    text = '{{data}} {{ now }} {{nope}} {now} {"a": {"b": 1}} {% x %}'
    filled = fill(text, {"data": r"{{now}} \1", "now": "noon"}.get)
    assert filled == r'[nudge] {{now}} \1 noon {{nope}} {now} {"a": {"b": 1}} {% x %}'


@pytest.mark.parametrize(
    ("wording", "minutes", "words"),
    [
        (ENGLISH, 0, "0 minutes"),
        (ENGLISH, 61, "1 hour 1 minute"),
        (ENGLISH, 2 * 1440 + 5, "2 days"),
        (CHINESE, 125, "2 小时 5 分钟"),
    ],
)
def test_durations(wording, minutes, words):
    assert wording.duration(timedelta(minutes=minutes)) == words


@pytest.mark.parametrize(
    ("reply", "silent"),
    [
        ("NO_REPLY", True),
        (" `NO_REPLY`.\n", True),
        ("", True),
        ("NO_REPLY is what I'd say", False),
        ("No", False),
    ],
)
def test_declining(reply, silent):
    assert declines(reply) is silent
