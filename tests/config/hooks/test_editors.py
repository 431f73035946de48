import json
import subprocess

import pytest

from config.hooks import spool
from config.hooks.editors import SCRIPT, cursor_reply, from_cursor
from config.install.link import Link

CURSOR = {"conversation_id": "c1", "generation_id": "g1", "workspace_roots": ["/work/app", "/work/private"]}
PROMPT = CURSOR | {"hook_event_name": "beforeSubmitPrompt", "prompt": "I keep bees"}
SHELL = CURSOR | {"hook_event_name": "postToolUse", "tool_name": "Shell", "tool_input": {"command": "make"}}


def send(familiar, event):
    body = event if isinstance(event, str) else json.dumps(event)
    command = Link(familiar.data).hook_command(SCRIPT)
    done = subprocess.run(
        command, shell=True, input=body, env=familiar.env, cwd=familiar.home, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def spooled(familiar):
    return [entry.payload for _, entry in spool.entries(familiar.data)]


def test_a_prompt_heard_by_two_hooks_is_stored_once(familiar):
    familiar.start()
    assert [json.loads(send(familiar, PROMPT)) for _ in range(2)] == [{"continue": True}] * 2
    familiar.stop()
    familiar.start()  # drains whatever a slow moment spooled
    assert familiar.sql("SELECT count(*) FROM config_hookreceipt") == [(1,)]
    assert familiar.tool("get_events", session_id="c1")["events"][0]["content"] == "I keep bees"


def test_a_windsurf_reply_belongs_to_its_workspace(familiar):
    event = {
        "agent_action_name": "post_cascade_response",
        "trajectory_id": "t",
        "tool_info": {"response": "好"},
    }
    assert send(familiar, event) == ""
    (payload,) = spooled(familiar)
    assert (payload["hook_event_name"], payload["last_assistant_message"]) == ("Stop", "好")
    assert payload["cwd"] == str(familiar.home)


def test_any_ignored_folder_of_a_workspace_stops_recording(familiar):
    familiar.configure(recording={"ignored_folders": ["/work/private"]})
    send(familiar, PROMPT)
    assert spooled(familiar) == []


@pytest.mark.parametrize("body", ["", "[1]", "{", '{"hook_event_name": "unknown"}'])
def test_garbage_is_dropped(familiar, body):
    assert (send(familiar, body), spooled(familiar)) == ("", [])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"tool_output": "ok"}, {"hook_event_name": "PostToolUse", "tool_response": {"stdout": "ok"}}),
        ({"tool_output": '{"exitCode": 0, "stdout": "ok"}'}, {"tool_response": {"stdout": "ok"}}),
        (
            {"tool_output": '{"exitCode": 2, "stderr": "no"}'},
            {"hook_event_name": "PostToolUseFailure", "error": "Exit code 2\nno"},
        ),
        ({"error_message": "no", "failure_type": "permission_denied"}, {"is_interrupt": True}),
    ],
)
def test_cursors_shell_results_read_as_claude_codes(fields, expected):
    assert from_cursor(SHELL | fields).items() >= (expected | {"tool_name": "Bash"}).items()


def test_context_reaches_cursors_model():
    output = b'{"hookSpecificOutput": {"additionalContext": "a briefing"}}'
    assert cursor_reply("sessionStart", output) == {"additional_context": "a briefing"}
