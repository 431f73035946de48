"""No command lets the text that it prints steer the terminal."""

CODES = "\x1b]0;title\x07\x9b2J\u202e"


def test_reports_and_errors_hold_no_control_codes(familiar):
    familiar.run("token", "create", f"笔记本{CODES}")
    assert familiar.run("token", "list").stdout.startswith("笔记本]0;title2J: read")
    error = familiar.run("nudge", "status", f"晚安{CODES}", check=False).stderr
    assert "named 晚安]0;title2J." in error
