"""Placeholders, filled from the real memory."""

import pytest

from nudges.status import preview_message


@pytest.fixture
def preview(clock, gateway, make_nudge):
    gateway.say(ago=7500)
    nudge = make_nudge()

    def show(message, **fields):
        vars(nudge).update(message=message, **fields)
        return preview_message(nudge=nudge)

    return show


def test_time_is_told_in_the_persons_zone_and_language(clock, preview):
    clock.skip(hours=5)
    assert (
        preview("{{now}}, {{silence}}, {{unanswered}}", time_zone="Asia/Shanghai").message
        == "[nudge] 2026-03-03 01:00 Tuesday (Asia/Shanghai), 7 hours 5 minutes, 0"
    )
    assert preview("现在是{{now}}").message == "[nudge] 现在是2026-03-03 01:00 星期二 (Asia/Shanghai)"


@pytest.mark.parametrize("name", ["briefing", "upcoming"])
def test_memory_obeys_the_allowed_domains(api, preview, name):
    for content, domain in (
        ("My interview at Acme is tomorrow", "work"),
        ("I see the dentist today", "health"),
    ):
        api.post("/api/knowledge/capture_fact", {"content": content, "domain_hint": domain})
    api.post("/api/knowledge/consolidate", {})

    everything, limited = (preview("{{" + name + "}}", domains=allowed).message for allowed in ([], ["work"]))

    assert "Acme" in everything and "dentist" in everything and "remembered" in everything.lower()
    assert "Acme" in limited and "dentist" not in limited


def test_lessons_need_the_commands_domain(hook, preview):
    for number in range(3):
        call = {"tool_name": "Bash", "tool_input": {"command": "npm test"}, "tool_use_id": f"t{number}"}
        hook("PostToolUseFailure", error="Exit code 127\nsh: 1: jest: not found", **call)
    shown = [preview("{{lessons}}", domains=allowed).message for allowed in ([], ["commands"], ["work"])]
    assert ["npm test" in message for message in shown] == [True, True, False]
    assert preview("{{open_threads}}").message == "[nudge] (nothing)"


def test_data_is_bounded_redacted_and_fetched_without_the_token(gateway, preview):
    body = ("晴 password=hunter2hunter2 " + "x " * 50_000).encode("gbk")
    gateway.routes["/weather"] = lambda request: request.reply(body, content_type="text/plain; charset=gbk")
    message = preview("{{data}}", data_url=f"{gateway.url}/weather").message
    assert message.startswith("[nudge] 晴 ") and "hunter2" not in message and len(message) < 4010
    assert "Authorization" not in gateway.requests[-1].headers


def test_data_that_cannot_be_had_does_not_stop_the_message(gateway, preview):
    draft = preview("Weather: {{data}}", data_url=f"{gateway.url}/missing?key=5ecret")
    assert (draft.message, draft.notes) == ("[nudge] Weather: (unavailable)", ["{{data}}: HTTP 404"])
