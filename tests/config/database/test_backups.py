import json
import os
import sqlite3
import stat
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from django.db import connection

from config.database import backups
from config.options import update_options
from tests.support import postgres
from tests.support.commands import in_turn, refusals
from tests.support.prompts import prompt
from tests.support.tools import ROOT, wait_for

FUTURE = "INSERT INTO django_migrations (app, name, applied) VALUES ('knowledge', '9999_later', '2030-01-01')"
# The server looks at its schedules every 30 seconds.
HURRIED = """
import time
sleep = time.sleep
time.sleep = lambda seconds: sleep(min(seconds, 0.2))
from config.cli import run
run(["familiar", "serve"])
"""


def remember(familiar, *facts, then=()):
    in_turn(familiar, *(["capture", fact] for fact in facts), ["consolidate"], *then)


def found(familiar, *queries):
    reports = map(json.loads, in_turn(familiar, *(["search", query, "--json"] for query in queries)))
    return [[result["fact"]["content"] for result in report["results"]] for report in reports]


def in_file(path, query):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(query).fetchall()


def test_restore_brings_back_the_backup_and_keeps_what_it_replaces(familiar):
    backup = familiar.home / "我的 backup?.db"
    familiar.configure(language="zh-hans")
    remember(familiar, "I keep bees", then=[["token", "create", "stolen"], ["backup", backup]])
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    familiar.configure(language="en")
    remember(familiar, "I play the oboe", then=[["token", "revoke", "stolen"]])

    replaced = familiar.json("restore", backup)["replaced"]
    assert found(familiar, "bees", "oboe") == [["I keep bees"], []]
    assert "zh-hans" in (familiar.data / "config.json").read_text()
    assert familiar.json("token", "list")[0]["revoked_at"]

    familiar.run("restore", replaced)
    assert found(familiar, "oboe") == [["I play the oboe"]]


def test_a_backup_made_under_writes_is_whole_and_restores_elsewhere(make_familiar):
    familiar, other = make_familiar().start(), make_familiar("other")
    done = threading.Event()

    def write():
        while not done.is_set():
            familiar.api.post("/api/hooks/claude-code", json=prompt("hello"))

    familiar.api.post("/api/hooks/claude-code", json=prompt("before the backup")).raise_for_status()
    writer = threading.Thread(target=write)
    writer.start()
    try:
        familiar.run("backup", other.home / "backup")
    finally:
        done.set()
        writer.join()
    assert other.json("restore", "backup")["replaced"] is None
    events = other.sql("SELECT count(*) FROM knowledge_event")
    assert events == other.sql("SELECT count(*) FROM config_hookreceipt") != [(0,)]
    assert "familiar stop" in familiar.run("restore", other.home / "backup", check=False).stderr


def test_a_bad_backup_is_refused_and_nothing_changes(familiar):
    remember(familiar, "I keep bees", then=[["backup", "good"]])
    good = (familiar.home / "good").read_bytes()
    files = {"text": b"hello" * 99, "empty": b"", "cut": good[: len(good) // 2], "newer": good}
    for name, content in files.items():
        (familiar.home / name).write_bytes(content)
    in_file(familiar.home / "newer", FUTURE)
    in_file(familiar.home / "foreign", "CREATE TABLE notes (text)")
    causes = {"text": "not a Familiar", "empty": "not a Familiar", "foreign": "not a Familiar"}
    causes |= {"cut": "damaged", "newer": "newer release", "missing": "not a file"}
    given = refusals(familiar, *(["restore", name] for name in causes))
    assert all(cause in refusal for cause, refusal in zip(causes.values(), given, strict=True)), given
    assert found(familiar, "bees") == [["I keep bees"]]


def test_backup_overwrites_only_a_backup(on_sqlite):
    (on_sqlite.home / "thesis.txt").write_text("years of work")
    paths = ("thesis.txt", ".familiar/familiar.sqlite3", ".familiar", "no/such/folder")
    assert all("Name a" in cause for cause in refusals(on_sqlite, *(["backup", path] for path in paths)))
    assert (on_sqlite.home / "thesis.txt").read_text() == "years of work"
    in_turn(on_sqlite, ["backup", "again"], ["backup", "again"])


def test_a_damaged_database_is_replaced_and_kept(on_sqlite):
    remember(on_sqlite, "I keep bees", then=[["backup", "good"]])
    (on_sqlite.data / "familiar.sqlite3").write_bytes(b"ruin" * 4096)
    assert "restore" in on_sqlite.run("stats", check=False).stderr
    with open(on_sqlite.json("restore", "good")["replaced"], "rb") as kept:
        assert kept.read(4) == b"ruin"
    assert found(on_sqlite, "bees") == [["I keep bees"]]


def test_a_revoked_token_stays_revoked_however_a_backup_comes_back(on_sqlite):
    secret = on_sqlite.json("token", "create", "stolen")["token"]
    in_turn(on_sqlite, ["backup", "good"], ["token", "revoke", "stolen"])
    live = on_sqlite.data / "familiar.sqlite3"
    live.write_bytes(b"ruin" * 4096)
    on_sqlite.run("restore", "good")
    assert in_file(live, "SELECT COUNT(revoked_at) FROM config_token") == [(1,)]

    live.write_bytes((on_sqlite.home / "good").read_bytes())
    headers = {"Authorization": f"Bearer {secret}"}
    assert on_sqlite.start().api.get("/api/knowledge/facts", headers=headers).status_code == 401


def test_a_backup_that_was_copied_into_place_can_be_backed_up_and_replaced(on_sqlite):
    remember(on_sqlite, "I keep bees", then=[["backup", "daily"]])
    (on_sqlite.data / "familiar.sqlite3").write_bytes((on_sqlite.home / "daily").read_bytes())
    in_turn(on_sqlite, ["backup", "again"], ["restore", "again"])
    assert found(on_sqlite, "bees") == [["I keep bees"]]


def test_a_restore_forgets_no_limit_and_tells_of_an_erase_that_it_undoes(on_sqlite):
    remember(on_sqlite, "I keep bees", then=[["backup", "old"], ["erase", "bees", "--yes"]])
    on_sqlite.configure(recording={"ignored_folders": ["~/diary"]})
    in_turn(on_sqlite, ["pause"], ["resume"])
    pauses = (on_sqlite.data / "pauses").read_text()
    assert "erase it again" in on_sqlite.run("restore", "old").stdout
    assert json.loads((on_sqlite.data / "config.json").read_text())["recording"]["ignored_folders"] == [
        "~/diary"
    ]
    assert (on_sqlite.data / "pauses").read_text() == pauses != ""


def test_a_newer_database_is_refused_untouched(on_sqlite):
    on_sqlite.run("stats")
    on_sqlite.sql(FUTURE)
    before = (on_sqlite.data / "familiar.sqlite3").read_bytes()
    for command in (["serve"], ["capture", "I like tea"], ["stats"]):
        assert "newer release" in on_sqlite.run(*command, check=False).stderr
    assert (on_sqlite.data / "familiar.sqlite3").read_bytes() == before


def test_a_backup_comes_before_any_migration(familiar):
    familiar.run("token", "create", "kept")
    assert not list(familiar.data.glob("backups/*"))
    familiar.run("migrate", "nudges", "zero")
    familiar.run("createsuperuser", "--noinput", "--username", "me", "--email", "me@example.org")
    [backup] = familiar.data.glob("backups/before-upgrade-*")
    assert in_file(backup, "SELECT name FROM config_token") == [("kept",)]
    assert in_file(backup, "SELECT name FROM django_migrations WHERE app = 'nudges'") == []
    familiar.run("restore", backup)
    assert familiar.sql("SELECT name FROM django_migrations WHERE app = 'nudges'")


def test_a_running_server_makes_the_daily_backup(familiar):
    familiar.run("stats")
    argv = [sys.executable, "-c", HURRIED]
    with subprocess.Popen(argv, env=familiar.env, cwd=ROOT, stdout=subprocess.DEVNULL) as server:
        try:
            assert len(wait_for(lambda: list(familiar.data.glob("backups/daily-*")), 120)) == 1
        finally:
            server.terminate()


@pytest.mark.django_db
@pytest.mark.skipif(connection.vendor != "sqlite", reason="rotation is the same on every engine")
def test_daily_backups_are_made_once_a_day_and_rotate_after_a_fast_clock_too(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    update_options({"backups": {"keep": 2}})
    backups.back_up_daily()
    [first] = backups.kept("daily")
    backups.back_up_daily()
    assert backups.kept("daily") == [first]
    for year in (2998, 2999):
        (early := first.with_name(f"daily-{year}0101-000000-000000.sqlite3")).touch()
        os.utime(early, (2**33, 2**33))
    made = [first]
    for _ in range(2):
        os.utime(made[-1], (0, 0))
        backups.back_up_daily()
        made.append(backups.kept("daily")[-1])
        assert backups.kept("daily") == made[-2:]
    assert not first.exists()


def test_backups_that_hold_a_text_are_named(familiar):
    text = "我的秘密 " + "long " * 1500 + "end"
    steps = ["backup", "before"], ["capture", text], ["backup", "after"], ["erase", text, "--dry-run"]
    shown = in_turn(familiar, *steps)[-1]
    assert [name for name in ("before", "after") if str(familiar.home / name) in shown] == ["after"]


CONNECT = """
from django.conf import settings
from django.contrib.auth.models import User
from django.test import Client
from tests.support.connector import Connector

settings.ALLOWED_HOSTS.append("testserver")
owner, connector = Client(HTTP_HOST="localhost"), Connector()
owner.force_login(User.objects.create(username="owner", is_staff=True, is_superuser=True))
print(connector.refresh(connector.connect(owner, {"resource": None}))["access_token"])
"""


@pytest.mark.postgres
def test_a_store_moves_to_postgres_whole(on_sqlite):
    def contents(name):
        summary = in_turn(familiar, ["export_knowledge", "--output", name], ["summary", "--json"])[1]
        return (familiar.home / name).read_text(), summary

    familiar, url = on_sqlite, postgres.create_database(migrated=False)
    remember(
        familiar, "I live in Berlin", "I moved to Lisbon", "我喜欢吃火锅", "My sister Anna works at Acme"
    )
    access = familiar.run("shell", "-v0", "-c", CONNECT).stdout.strip()
    failure = {"tool_name": "Bash", "tool_input": {"command": "make x"}, "error": "Exit code 2\nNo rule"}
    familiar.start().api.post(
        "/api/hooks/claude-code",
        json=prompt("", hook_event_name="PostToolUseFailure", tool_use_id="1", **failure),
    )
    familiar.stop()
    before = contents("before")

    assert familiar.json("move-to-postgres", url)["rows"] > 10
    after = contents("after")
    # PostgreSQL keeps no order among a JSON object's keys.
    assert list(map(json.loads, after[0].splitlines()[1:])) == list(
        map(json.loads, before[0].splitlines()[1:])
    )
    assert after[1] == before[1]
    assert not (familiar.data / "familiar.sqlite3").exists()
    remember(familiar, "I keep bees", then=[["backup", "connected"]])
    assert found(familiar, "火锅", "bees") == [["我喜欢吃火锅"], ["I keep bees"]]

    def knock():
        headers = {"Authorization": f"Bearer {access}", "Host": "localhost"}
        status = familiar.start().api.get("/mcp", headers=headers).status_code
        familiar.stop()
        return {405: "let in", 401: "refused"}[status]

    assert knock() == "let in"
    in_turn(familiar, ["token", "revoke", "Claude"], ["restore", "connected"])
    familiar.env["FAMILIAR_DATABASE_URL"] = url
    assert (knock(), len(familiar.sql("SELECT id FROM oauth2_provider_refreshtoken"))) == ("refused", 2)


@pytest.mark.postgres
def test_a_move_does_not_overwrite_another_store_unasked(make_familiar, on_sqlite):
    url = postgres.create_database()
    team = make_familiar("team", url)
    remember(team, "We ship on Fridays")
    remember(on_sqlite, "I keep bees")
    assert "--replace" in on_sqlite.run("move-to-postgres", url, check=False).stderr
    assert found(team, "Fridays") == [["We ship on Fridays"]]
    on_sqlite.run("move-to-postgres", url, "--replace")
    assert found(team, "Fridays", "bees") == [[], ["I keep bees"]]


def test_data_can_be_taken_out_of_a_folder_that_takes_no_writes(on_sqlite, make_familiar):
    familiar, elsewhere = on_sqlite, make_familiar("elsewhere")
    familiar.start().tool("capture_fact", content="I keep bees")
    familiar.kill()  # which leaves the fact in the write-ahead log
    (familiar.data / "pauses").write_text("1.0 2.0\n")
    for path in [*familiar.data.rglob("*"), familiar.data]:
        path.chmod(0o500)
    if os.geteuid() == 0:  # who may otherwise write anywhere
        familiar.argv = ["setpriv", "--bounding-set=-dac_override", *familiar.argv]
    assert "not writable" in familiar.run("stats", check=False).stderr

    assert "I keep bees" in familiar.run("export-knowledge").stdout
    familiar.run("backup", elsewhere.home / "saved")

    assert [path.name for path in elsewhere.home.iterdir()] == ["saved"]
    elsewhere.run("restore", "saved")
    assert elsewhere.sql("SELECT content FROM knowledge_capture") == [("I keep bees",)]
    assert (elsewhere.data / "pauses").read_text() == "1.0 2.0\n"
