"""The hook command of Windsurf, and the one that earlier releases gave Cursor."""

import json
import subprocess

from config.hooks import spool
from config.install.link import Link
from tests.support.tools import wait_for

CURSOR = {"conversation_id": "c1", "generation_id": "g1", "workspace_roots": ["/work/app", "/work/private"]}
PROMPT = CURSOR | {"hook_event_name": "beforeSubmitPrompt", "prompt": "I keep bees"}
REPLY = {"agent_action_name": "post_cascade_response", "trajectory_id": "t", "tool_info": {"response": "好"}}


def send(familiar, event):
    body = event if isinstance(event, str) else json.dumps(event)
    command = Link(familiar.data).hook_command(script="editors")
    done = subprocess.run(
        command, shell=True, input=body, env=familiar.env, cwd=familiar.home, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_each_event_is_stored_once_with_or_without_a_server(familiar):
    assert json.loads(send(familiar, PROMPT)) == {"continue": True}
    assert send(familiar, REPLY) == ""
    assert [entry.project_dir for _, entry in spool.entries(familiar.data)] == [
        "/work/app",
        str(familiar.home),
    ]
    familiar.start()
    assert json.loads(send(familiar, PROMPT)) == {"continue": True}
    wait_for(lambda: not spool.waiting(familiar.data))
    said = [familiar.tool("get_events", session_id=name)["events"] for name in ("c1", "t")]
    assert [[event["content"] for event in events] for events in said] == [["I keep bees"], ["好"]]


def test_garbage_and_a_workspace_with_an_ignored_folder_are_dropped(familiar):
    familiar.configure(recording={"ignored_folders": ["/work/private"]})
    assert {send(familiar, body) for body in ["", "[1]", "{", "{}"]} == {""}
    send(familiar, PROMPT)
    assert spool.waiting(familiar.data) == []
