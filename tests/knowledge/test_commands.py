"""The commands, as real processes."""

import json
import subprocess
import sys

import pytest

from tests.support.tools import HOOK_PAYLOADS, ROOT

OPENMEMORY_HOOKS = {
    "UserPromptSubmit-prompt": "--role user --event-type message",
    "Stop-basic": "--role assistant --event-type message",
    "PostToolUse-success": "--role tool --event-type tool_result",
}


def payload(name, **changes):
    return json.dumps(json.loads((HOOK_PAYLOADS / f"{name}.json").read_text()) | changes)


def test_capture_consolidate_and_stats_need_no_server(familiar):
    told = ["--project", "farm", "--kind", "decision", "--file", "hives/*"]
    assert not familiar.json("capture", "I keep bees", *told)["duplicate"]
    assert "Learned 1 fact" in familiar.run("consolidate").stdout
    assert familiar.sql("SELECT kind FROM knowledge_fact WHERE CAST(files AS text) LIKE '%hives%'") == [
        ("decision",)
    ]
    assert "1 active" in familiar.run("stats").stdout
    refused = familiar.run("capture", "x", "--confidence", "2", check=False)
    assert refused.returncode == 1 and refused.stderr.startswith("familiar: confidence:")


@pytest.mark.parametrize("served", [False, True])
def test_openmemory_s_hook_commands_work_unchanged(familiar, served):
    script = familiar.home / "openmemory"
    script.symlink_to(ROOT / "manage.py")
    if served:
        familiar.start()
    for name, options in OPENMEMORY_HOOKS.items():
        argv = [sys.executable, script, "log-event", *options.split()]
        done = subprocess.run(argv, input=payload(name), env=familiar.env, capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    familiar.run("log-event", input='{"plain": "text"}')
    query = (
        "SELECT role, content, uid FROM knowledge_session s JOIN (SELECT role, content, session_id, sequence "
        "FROM knowledge_event) e ON e.session_id = s.id ORDER BY sequence"
    )
    roles, contents, sessions = zip(*familiar.sql(query), strict=True)
    assert roles == ("user", "assistant", "tool", "user")
    assert (contents[0], contents[1], contents[3]) == ("run the checks", "done", '{"plain": "text"}')
    assert json.loads(contents[2]) == json.loads(payload("PostToolUse-success"))
    assert set(sessions) == {json.loads(payload("Stop-basic"))["session_id"]}


def test_log_event_records_nothing_that_hooks_would_not(familiar):
    def logged(text):
        return familiar.json("log-event", input=text)["event_id"]

    familiar.configure(recording={"ignored_folders": ["/home/user/secret"]})
    assert not logged(payload("PostToolUse-mcp", tool_name="mcp__openmemory__search_knowledge"))
    assert not logged(payload("UserPromptSubmit-prompt", cwd="/home/user/secret/sub"))
    assert logged(payload("UserPromptSubmit-background-failed"))
    familiar.run("pause")
    assert not logged(payload("UserPromptSubmit-prompt"))
    assert familiar.sql("SELECT role FROM knowledge_event") == [("system",)]


@pytest.mark.parametrize("arguments", [["--role", "robot"], ["--what"], ["--content", " "]])
def test_log_event_never_exits_2_which_would_block_a_prompt(familiar, arguments):
    done = familiar.run("log-event", *arguments, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
