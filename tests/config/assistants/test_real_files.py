"""Files and subagents in the real clients: what the installed hooks report, and what a reply does."""

import json
import re
from pathlib import Path

import pytest

from config.accounts.tokens import owner_token
from config.extending import additions
from config.hooks import events
from config.hooks.events import Reply
from tests.support.assistants import CLIENTS, SUBTASK
from tests.support.tools import ROOT

pytestmark = [pytest.mark.client, pytest.mark.django_db(transaction=True)]

# In place of the hook client, which gives up on a busy machine.
PATIENT_CLIENT = """\
import json, sys, urllib.request
assistant, *name = sys.argv[2:] or ["claude-code"]
payload = dict(zip(["hook_event_name"], name)) | json.load(sys.stdin)
request = urllib.request.Request(URL + assistant, json.dumps(payload).encode(), HEADERS)
print(urllib.request.urlopen(request).read().decode())
"""
NOTE, REASON, RULE = "Prices are in cents", "Seeds are frozen", "Write short commits"


def patch(name):
    return f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {name}\n+new\n*** End Patch\nEOF"


def wait_for_codexs_subagent(request):
    return "wait_agent", {"targets": re.findall(r"agent_id\W+([\w-]{36})", json.dumps(request))[-1:]}


def steps_of(name, project):
    """Read cart.py, write seed.sql and free.sql, and start a subagent."""
    cart, written = (
        str(project / "cart.py"),
        [str(project / "db" / file) for file in ("seed.sql", "free.sql")],
    )
    task = {"description": "Look", "prompt": SUBTASK}
    return {
        "codex": [
            *(f"cd db && {patch(file)}" for file in ("seed.sql", "free.sql")),
            ("spawn_agent", {"message": SUBTASK}),
            wait_for_codexs_subagent,
        ],
        "gemini": [
            ("read_file", {"file_path": "cart.py"}),
            *(("write_file", {"file_path": path, "content": "new"}) for path in written),
            ("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK}),
        ],
        "qwen": [
            ("read_file", {"file_path": cart}),
            *(("write_file", {"file_path": path, "content": "new"}) for path in written),
            ("agent", task | {"subagent_type": "general-purpose", "run_in_background": False}),
        ],
        "copilot": [
            ("view", {"path": cart}),
            *(("create", {"path": path, "file_text": "new"}) for path in written),
            ("task", task | {"agent_type": "general-purpose", "name": "look", "mode": "sync"}),
        ],
        "opencode": [
            ("read", {"filePath": cart}),
            *(("write", {"filePath": path, "content": "new"}) for path in written),
            ("task", task | {"subagent_type": "general"}),
        ],
    }[name]


def advise(event):
    if isinstance(event, events.FilesOpening) and event.to_edit and event.paths[0].endswith("db/seed.sql"):
        return Reply(deny=REASON)
    if isinstance(event, events.ToolFinished) and event.read_files:
        return Reply(context=NOTE)
    return Reply(context=RULE) if isinstance(event, events.SubagentStarted) else None


@pytest.fixture
def install(familiar, live_server, monkeypatch):
    """Installs an assistant's hooks, and returns the list in which their events gather."""

    def hooks_of(name, project):
        heard, root = [], familiar.home / "patient"
        monkeypatch.setattr(additions(), "handlers", [])
        monkeypatch.setattr(additions(), "advisers", [heard.append, advise])
        headers = {"Authorization": f"Bearer {owner_token()}", "Content-Type": "application/json"}
        constants = f"URL, HEADERS = {live_server.url + '/api/hooks/'!r}, {headers!r}\n"
        (root / "config/hooks").mkdir(parents=True)
        (root / "config/hooks/client.py").write_text(constants + PATIENT_CLIENT)
        for change in familiar.json("install", name)["changes"]:
            path = Path(change["path"])
            path.write_text(re.sub(f"{re.escape(str(ROOT))}(?=/config|/manage)", str(root), path.read_text()))
        (project / "db").mkdir()
        (project / "cart.py").write_text("price = 1\n")
        return heard

    return hooks_of


def check(name, project, heard, sent, sent_to_subagent):
    def of(kind):
        return [event for event in heard if isinstance(event, kind)]

    assert REASON in sent and [path.name for path in (project / "db").iterdir()] == ["free.sql"]
    changed = [path for event in of(events.ToolFinished) for path in event.changed_files]
    assert changed == [str(project / "db/free.sql")]
    if name != "codex":  # it reads through the shell
        opened = of(events.FilesOpening)[0]
        assert NOTE in sent and (opened.paths, opened.to_edit) == ((str(project / "cart.py"),), False)
    (started,) = of(events.SubagentStarted)
    assert RULE in sent_to_subagent and started.agent_id
    assert of(events.CommandFinished)[-1].agent_id == ("" if name == "gemini" else started.agent_id)
    assert [event.text for event in of(events.PromptSubmitted)] == ["go"]
    assert len({event.session_id for event in heard}) == 1


@pytest.mark.parametrize("name", CLIENTS)
def test_files_and_subagents(familiar, install, name):
    with CLIENTS[name](familiar) as client:
        heard = install(name, client.project)
        client.subagent_steps = ["echo inside"]
        sent = client.session(steps_of(name, client.project))
    check(name, client.project, heard, sent, json.dumps(client.subagent_requests))


def test_files_and_subagents_in_claude_code(claude, install):
    heard, project = install("claude-code", claude.project), claude.project
    writes = [
        {"file_path": str(project / "db" / file), "content": "new"} for file in ("seed.sql", "free.sql")
    ]
    task = {"description": "Look", "prompt": SUBTASK, "run_in_background": False}
    steps = [
        {"tool": "Read", "input": {"file_path": str(project / "cart.py")}},
        *({"tool": "Write", "input": write} for write in writes),
        {"tool": "Agent", "input": task},
        "echo inside",
    ]
    sent = claude.session(steps)
    inside = [request for request in claude.model.requests if SUBTASK in json.dumps(request["messages"][0])]
    check("claude-code", project, heard, sent, json.dumps(inside[0]))
    assert [event.scripted for event in heard if isinstance(event, events.ReplyFinished)] == [True]
