"""The three jobs, from real input to real output. test_packaging runs these on each installation."""

import json

import pytest

from config.hooks import spool
from tests.support.chat import Gateway, PushService
from tests.support.prompts import prompt, stored_prompts
from tests.support.tools import wait_for


@pytest.fixture
def installed(familiar, claude):
    """As the README has it: one command, and the first conversation starts the server."""
    familiar.run("install", "claude-code")
    claude.env["FAMILIAR_AUTOSTART"] = "1"
    claude.session([])
    wait_for((familiar.data / "server.json").exists)
    return claude


def test_repeated_failures_reach_the_model_as_a_lesson(familiar, installed):
    installed.session(["make deploy"] * 3)
    wait_for(lambda: familiar.sql("SELECT count(*) FROM cmdmemory_run") == [(3,)])
    [lesson] = familiar.connect().api.get("/api/commands/lessons").json()["results"]
    assert lesson["failure_count"] == 3
    assert json.dumps(lesson["advice"], ensure_ascii=False)[1:-1] in installed.session(["make deploy"])


def test_a_captured_fact_is_found_in_a_new_conversation(installed):
    installed.session(
        [{"tool": "mcp__familiar__capture_fact", "input": {"content": "I am allergic to peanuts"}}]
    )
    installed.session([{"tool": "mcp__familiar__search_knowledge", "input": {"query": "peanut allergy"}}])
    [result] = installed.tool_results()
    assert "I am allergic to peanuts" in str(result["content"])


def test_events_sent_while_the_server_is_down_arrive_once_each(familiar):
    familiar.run("install", "claude-code")
    texts = [f"第 {number} 句" for number in range(5)]
    for text in texts:
        assert familiar.hook(prompt(text)) == {}
    familiar.start().kill()
    familiar.start()
    wait_for(lambda: not spool.waiting(familiar.data))
    assert stored_prompts(familiar) == texts


def test_a_nudge_follows_the_silence_and_its_reply_is_pushed(familiar):
    with Gateway() as gateway, PushService() as phone:
        gateway.settings = {"enabled": True, "message": "Check in", "intervalMin": 0.1, "intervalMax": 600}
        familiar.env |= {"CHAT_API": gateway.url, "PUSH_ENDPOINT": phone.url, "FIRST_CHECK_MS": "0"}
        familiar.start()
        spoke_at = gateway.say("bye")
        wait_for(lambda: phone.requests)
        [(sent_at, _, message)] = gateway.nudges
    assert message == "[nudge] Check in"
    assert sent_at >= spoke_at + 6
    assert phone.pushed[0]["body"] == gateway.reply
