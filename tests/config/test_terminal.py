"""No command lets the text that it prints steer the terminal."""

import pytest

from config.management.terminal import printable

CODES = "\x1b]0;title\x07\x9b2J\u202e"


def test_reports_and_errors_hold_no_control_codes(familiar):
    familiar.run("token", "create", f"笔记本{CODES}")
    assert familiar.run("token", "list").stdout.startswith("笔记本]0;title2J: read")
    error = familiar.run("nudge", "status", f"晚安{CODES}", check=False).stderr
    assert "named 晚安]0;title2J." in error


@pytest.mark.parametrize(
    "unseen", ["\r", "\xad", "\u200b", "\u200f", "\u2028", "\ufeff", "\U000e0041", "\ud800"], ids=ascii
)
def test_invisible_characters_are_dropped(unseen):
    assert printable(f"pea{unseen}nuts") == "peanuts"


@pytest.mark.parametrize(
    "text", ["a\tb\nc", "你好\u3000世界", "10\xa0kg", "👩\u200d💻", "می\u200cروم", "e\u0301"]
)
def test_spaces_joiners_and_accents_stay(text):
    assert printable(text) == text


@pytest.mark.parametrize("arguments", [["help", "mcp"], ["hook-commands", "--help"], ["help", "stop"]])
def test_every_kind_of_command_has_help(familiar, arguments):
    assert familiar.run(*arguments).stdout.startswith("usage: familiar ")
