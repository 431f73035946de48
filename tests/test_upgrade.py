"""What each release stored and installed must work with this code. The release is run from git's history."""

import json
import shutil
import subprocess
import sys

import pytest
from django.utils.module_loading import import_string

from config.hooks import spool
from tests.projects.conftest import begin
from tests.support import postgres
from tests.support.commands import in_turn
from tests.support.prompts import prompt, stored_prompts
from tests.support.tools import ROOT, wait_for

FIRST_RELEASE, SECOND_RELEASE = "5b730a7", "ca9bf02"
FACTS = ["I live in Berlin", "I moved to Lisbon", "我对花生过敏"]
SHOP = frozenset(
    {"The checkout service listens on port 8443", "Parcels leave at noon", "Refunds take a week"}
)
BY_PROJECT = {SHOP, frozenset({"The port is for work"}), frozenset({"The port is for play"})}
FAILURE = {"tool_name": "Bash", "tool_input": {"command": "make deploy"}, "error": "Exit code 2\nNo rule"}
QUEUE_JOBS = """
from django.core.management import call_command
from django_q.models import Schedule
from django_q.tasks import async_task
call_command("capture", "I keep bees")
for function in Schedule.objects.values_list("func", flat=True):
    async_task(function, group="queued")
async_task("knowledge.consolidation.jobs.consolidate_at_threshold", group="queued")
async_task("knowledge.consolidation.jobs.consolidate_in_background", "manual", group="queued")
Schedule.objects.create(name="mine", func="config.backups.create.back_up_daily", schedule_type="W")
"""
KEPT_TABLES = [
    "knowledge_fact",
    "knowledge_capture",
    "knowledge_event",
    "knowledge_entity",
    "cmdmemory_run",
    "cmdmemory_lesson",
    "nudges_nudge",
    "nudges_backend",
    "config_token",
]


class Installation:
    """The release in a folder, which `upgrade` then fills with this code, as `git pull` would."""

    def __init__(self, familiar, release=FIRST_RELEASE):
        self.familiar, self.program = familiar, familiar.home / "program"
        self.program.mkdir()
        files = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=self.program, input=files, check=True)
        familiar.argv = [sys.executable, str(self.program / "manage.py")]
        if "FAMILIAR_DATABASE_URL" in familiar.env:
            familiar.env["FAMILIAR_DATABASE_URL"] = postgres.create_database(migrated=False)

    def upgrade(self):
        shutil.rmtree(self.program)
        self.program.symlink_to(ROOT)


def fill(familiar, repository):
    """Returns the secret of a token that is limited to the project `shop`."""
    create_token = ["token", "create", "shop", "--project", "shop"]
    limited = in_turn(familiar, ["install", "claude-code"], ["install", "cursor"], create_token)[-1].strip()
    familiar.start()
    for fact in FACTS:
        familiar.tool("capture_fact", content=fact)
        familiar.tool("consolidate")
    familiar.tool("capture_fact", content="The checkout service listens on port 8443", project="shop")
    familiar.tool("consolidate")
    for payload in [
        prompt("recorded by the release"),
        *({"hook_event_name": "PostToolUseFailure", "tool_use_id": call, **FAILURE} for call in "ab"),
    ]:
        payload |= {"session_id": "old", "cwd": str(repository)}
        familiar.api.post("/api/hooks/claude-code", json=payload).raise_for_status()
    backend = {"name": "gateway", "kind": "gateway", "url": "http://127.0.0.1:9"}
    backend_id = familiar.api.post("/api/nudges/backends", json=backend).raise_for_status().json()["id"]
    nudge = {"name": "evening", "backend": backend_id, "message": "Check in", "enabled": False}
    familiar.api.post("/api/nudges", json=nudge).raise_for_status()
    return limited


def fill_projects(familiar, repository):
    """Labels in other spellings, and two namesakes. Returns the secret of a token for the second of those."""
    folders = [begin(familiar.home / owner / "api") for owner in ("work", "play")]
    for folder in folders:
        start = {"hook_event_name": "SessionStart", "session_id": folder.parent.name, "cwd": str(folder)}
        familiar.api.post("/api/hooks/claude-code", json=start).raise_for_status()
        familiar.tool("capture_fact", content=f"The port is for {folder.parent.name}", project=str(folder))
    familiar.tool("capture_fact", content="Parcels leave at noon", project=str(repository))
    familiar.tool("capture_fact", content="Refunds take a week", project="Shop")
    familiar.tool("consolidate")
    revocation = {"command": "git log", "cwd": str(repository)}
    familiar.api.post("/api/commands/revoke", json=revocation).raise_for_status()
    return familiar.run("token", "create", "play", "--project", folders[1]).stdout.strip()


def facts_by_project(familiar):
    rows = "SELECT p.name, f.content FROM knowledge_fact f JOIN config_project p ON p.id = f.project_id"
    found = familiar.sql(rows)
    return {frozenset(fact for other, fact in found if other == name) for name, _ in found}


def seen_by(familiar, token):
    answer = familiar.api.get("/api/knowledge/facts", headers={"Authorization": f"Bearer {token}"})
    return {fact["content"] for fact in answer.json()["results"]}


def row_ids(familiar):
    return {table: {row[0] for row in familiar.sql(f"SELECT id FROM {table}")} for table in KEPT_TABLES}


def facts(familiar):
    return set(familiar.sql("SELECT uid, content, status FROM knowledge_fact"))


def installed_command(familiar, file, event, position=0):
    hook = json.loads((familiar.home / file).read_text())["hooks"][event][0]
    return hook["hooks"][position]["command"] if "hooks" in hook else hook["command"]


def run_line(familiar, command, payload):
    done = subprocess.run(
        command, shell=True, input=json.dumps(payload).encode(), env=familiar.env, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.both_engines
@pytest.mark.parametrize("release", [FIRST_RELEASE, SECOND_RELEASE])
def test_a_data_folder_a_backup_and_an_export_open_whole(make_familiar, release):
    familiar = make_familiar()
    repository = begin(familiar.home / "shop")
    installation = Installation(familiar, release)
    limited = fill(familiar, repository)
    namesakes_token = fill_projects(familiar, repository)
    in_turn(familiar, ["backup", "backup"], ["export_knowledge", "--output", "export.jsonl"])
    familiar.stop()
    stored_rows, stored_facts = row_ids(familiar), facts(familiar)
    assert all(stored_rows.values())
    familiar.run("shell", "-c", QUEUE_JOBS)
    familiar.hook(prompt("spooled by the release"))
    assert len(spool.waiting(familiar.data)) == 1

    installation.upgrade()
    familiar.start()

    wait_for(
        lambda: familiar.sql("SELECT count(*) FROM django_q_ormq WHERE key NOT LIKE '%-nudges'") == [(0,)],
        120,
    )
    wait_for(lambda: facts(familiar) - stored_facts)
    assert familiar.sql("SELECT func, result FROM django_q_task WHERE NOT success") == []
    assert all(import_string(function) for (function,) in familiar.sql("SELECT func FROM django_q_schedule"))
    mine = "SELECT func FROM django_q_schedule WHERE name = 'mine'"
    assert familiar.sql(mine) == [("config.database.backups.back_up_daily",)]
    assert all(rows <= row_ids(familiar)[table] for table, rows in stored_rows.items())
    assert [content for _, content, _ in facts(familiar) - stored_facts] == ["I keep bees"]
    wait_for(lambda: familiar.tool("search_knowledge", query="花生")["results"])
    assert facts_by_project(familiar) == BY_PROJECT
    assert (seen_by(familiar, limited), seen_by(familiar, namesakes_token)) == (
        SHOP,
        {"The port is for play"},
    )

    familiar.hook(prompt("by the release's line"))
    said = {
        "hook_event_name": "beforeSubmitPrompt",
        "conversation_id": "c",
        "prompt": "by its Cursor line",
    }
    run_line(familiar, installed_command(familiar, ".cursor/hooks.json", "beforeSubmitPrompt"), said)
    stop = {"hook_event_name": "Stop", "session_id": "old", "cwd": str(repository)}
    run_line(familiar, installed_command(familiar, ".claude/settings.json", "Stop", 1), stop)
    wait_for(lambda: not spool.waiting(familiar.data))
    assert stored_prompts(familiar) == [
        "recorded by the release",
        "spooled by the release",
        "by the release's line",
        "by its Cursor line",
    ]
    moved = repository.rename(familiar.home / "store")
    again = {"hook_event_name": "PreToolUse", "session_id": "new", "cwd": str(moved), **FAILURE}
    assert "make deploy" in familiar.api.post("/api/hooks/claude-code", json=again).text
    undo = {"command": "git log", "cwd": str(moved), "undo": True}
    assert familiar.api.post("/api/commands/revoke", json=undo).json() == {"undone": True}
    familiar.stop()

    restored, imported = make_familiar("restored"), make_familiar("imported")
    restored.run("restore", familiar.home / "backup")
    assert (row_ids(restored), facts(restored)) == (stored_rows, stored_facts)
    assert imported.json("import-knowledge", familiar.home / "export.jsonl")["skipped"] == 0
    assert facts(imported) == stored_facts
    assert facts_by_project(restored) == facts_by_project(imported) == BY_PROJECT
    assert stored_prompts(imported) == ["recorded by the release"]


def test_a_command_restarts_a_server_of_an_older_release_before_it_migrates(familiar):
    installation = Installation(familiar)
    familiar.start()
    url, older = familiar.url, familiar.pid
    entry = {"id": "a", "sent_at": 1, "project_dir": "", "payload": prompt("set aside by the older server")}
    (familiar.data / "spool" / "failed").mkdir(parents=True)
    (familiar.data / "spool" / "failed" / "1-a.json").write_text(json.dumps(entry))
    installation.upgrade()

    assert "restarting the server" in familiar.run("stats").stderr

    assert (familiar.url, familiar.pid != older) == (url, True)
    assert stored_prompts(familiar) == ["set aside by the older server"]
    assert spool.failed(familiar.data) == []
