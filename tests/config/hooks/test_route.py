import json
import time
from datetime import UTC, datetime

import pytest
from django.conf import settings
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from config.extending import additions
from config.hooks.events import Reply
from config.models import HookReceipt
from config.privacy.pause import set_paused
from config.projects import identity
from tests.support.tools import HOOK_PAYLOADS

ROUTE = "/api/hooks/claude-code"
CAPTURED = {path.stem: json.loads(path.read_text()) for path in sorted(HOOK_PAYLOADS.glob("*.json"))}
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=6,
)


@pytest.fixture
def seen(monkeypatch):
    events = []
    monkeypatch.setattr(additions(), "handlers", [events.append])
    return events


@pytest.mark.parametrize("name", CAPTURED)
def test_every_captured_payload_is_taken(api, name):
    assert api.post(ROUTE, CAPTURED[name]).status_code == 200
    leaves_no_record = name.startswith(("Permission", "PreToolUse"))
    assert HookReceipt.objects.count() == (not leaves_no_record)


@pytest.mark.long
@examples(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_odd_field_makes_a_hook_fail(api, data):
    payload = json.loads(json.dumps(CAPTURED[data.draw(st.sampled_from(sorted(CAPTURED)))]))
    holders = [payload, *(value for value in payload.values() if isinstance(value, dict))]
    holder, key = data.draw(st.sampled_from([(holder, key) for holder in holders for key in holder]))
    if key != "hook_event_name":
        holder[key] = data.draw(ANY_JSON | st.sampled_from(["x" * 5000, "\x00", "\ud800", "/"]))
    assert api.post(ROUTE, json.dumps(payload), content_type="application/json").status_code == 200


def test_an_event_sent_twice_is_handled_once_at_its_own_time(api, seen):
    headers = {"Familiar-Event": "abc", "Familiar-Time": str(1_700_000_000 * 10**9)}
    for _ in range(2):
        assert api.post(ROUTE, {"hook_event_name": "Stop"}, headers=headers).json() == {}
    assert [event.occurred_at for event in seen] == [datetime.fromtimestamp(1_700_000_000, UTC)]


def test_handlers_get_no_secret(hook, seen):
    hook("UserPromptSubmit", prompt="use PGPASSWORD=hunter2 <private>my diary</private>")
    assert seen[0].text == "use PGPASSWORD=[REDACTED] [private]"


def test_replies_are_joined_in_the_clients_format(hook, monkeypatch):
    replies = [Reply(context="one", message="look"), None, Reply(context="two", deny="no")]
    monkeypatch.setattr(additions(), "advisers", [lambda event, reply=reply: reply for reply in replies])
    assert hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}) == {
        "systemMessage": "look",
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "additionalContext": "one\n\ntwo",
            "permissionDecision": "deny",
            "permissionDecisionReason": "no",
        },
    }


def test_nothing_is_recorded_while_paused(hook, seen):
    set_paused(settings.DATA_DIR, True)
    hook("Stop", session_id="paused")
    set_paused(settings.DATA_DIR, False)
    hook("Stop", session_id="resumed")
    assert [event.session_id for event in seen] == ["resumed"]


def test_a_forwarded_event_is_judged_by_the_pause_of_its_own_time(api, seen):
    def forward(name, sent_at):
        headers = {"Familiar-Spooled": "1", "Familiar-Time": str(sent_at)}
        api.post(ROUTE, {"hook_event_name": "Stop", "session_id": name}, headers=headers)

    before = time.time_ns() - 10**12
    set_paused(settings.DATA_DIR, True)
    forward("before", before)
    during = time.time_ns()
    forward("during, at once", during)
    set_paused(settings.DATA_DIR, False)
    forward("during", during)
    assert [event.session_id for event in seen] == ["before"]


def test_a_reported_worktree_of_an_ignored_repository_is_not_recorded(token_client, seen, set_options):
    set_options(recording={"ignored_folders": ["/srv/diary"]})
    client = token_client(["hooks"])
    for main in ("/srv/diary", "/srv/shop"):
        headers = {identity.HEADER: identity.as_header(identity.Repository(main, "/srv/tree", True))}
        client.post(ROUTE, {"hook_event_name": "Stop", "cwd": "/srv/tree"}, headers=headers)
    assert [event.repository.path for event in seen] == ["/srv/shop"]


def test_nothing_is_recorded_in_an_ignored_folder(hook, seen, set_options):
    set_options(recording={"ignored_folders": ["/srv/diary"]})
    for cwd in ["/srv/diary", "/srv/diary/2026", "/srv/diary-app"]:
        hook("Stop", cwd=cwd)
    hook("Stop", cwd="/tmp", project_dir="/srv/diary")
    assert [event.cwd for event in seen] == ["/srv/diary-app"]


def test_only_the_owners_events_are_local(api, token_client, seen):
    for client in (api, token_client(["hooks"])):
        client.post(ROUTE, {"hook_event_name": "Stop"})
    assert [event.local for event in seen] == [True, False]


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ("not json", 400, "not valid JSON"),
        ("[]", 400, "hook_event_name"),
        ('{"hook_event_name": 3}', 400, "hook_event_name"),
        ('{"hook_event_name": "Stop", "a": NaN}', 400, "NaN"),
        ('{"a":' + "[" * 101 + "]" * 101 + "}", 400, "100 levels"),
        ("[" * 100_000, 400, "100 levels"),
        (" " * (32 * 2**20 + 1), 413, "32 MB"),
    ],
    ids=["text", "list", "name", "nan", "deep", "very deep", "large"],
)
def test_a_bad_body_is_refused_with_its_cause(api, body, status, named):
    response = api.post(ROUTE, body, content_type="application/json")
    assert response.status_code == status
    assert named in response.content.decode()
