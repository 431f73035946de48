"""Secrets that an earlier edition of the rules let through."""

import io
import json

import pytest
from django.conf import settings
from django.core.management import call_command

from config.health import findings
from config.models import FoundSecret, SecretCheck
from config.privacy import places, recheck
from knowledge.models import Event, Fact, Session
from nudges.models import Backend
from tests.support.secrets import invent

SECRET = invent("mixed", 1)


@pytest.fixture
def old_store(db):
    session = Session.objects.create(uid="old", last_sequence=3)
    said = [f"here is my API key: {SECRET}", f"I have put {SECRET} in the file", "password: postgres"]
    for number, content in enumerate(said, 1):
        Event.objects.create(session=session, sequence=number, content=content)
    Fact.objects.create(content=f"我的key是{SECRET}，用于地图服务", kind="instruction", importance=0.9)
    Fact.objects.create(content="The shop runs on postgres")
    Backend.objects.create(name="chat", token=invent("github", 1))


def test_what_is_found_is_withheld_and_nothing_is_destroyed(old_store, api, call, hook):
    def ways_out():
        return [
            call("search_knowledge", query="地图服务"),
            api.get("/api/knowledge/facts").json(),
            api.get("/api/knowledge/resources/briefing").json(),
            hook("SessionStart", source="startup"),
        ]

    for given in ways_out():  # before any check
        assert "我的key是[REDACTED]" in json.dumps(given, ensure_ascii=False)
    recheck.check_stored_text()
    assert "I have put [REDACTED] in the file" in str(call("get_events", session_id="old"))
    assert "runs on postgres" in str(call("search_knowledge", query="shop"))
    assert Event.objects.filter(content__contains=SECRET).count() == 2
    assert [finding.detail[:16] for finding in findings.collect() if finding.name == "Secrets"] == [
        "2 likely secrets"
    ]


@pytest.mark.parametrize("kept", [4, 7, len(SECRET) - 1])
def test_what_a_cut_left_of_a_secret_is_withheld(old_store, kept):
    recheck.check_stored_text()
    cut = [
        f"I put ({SECRET[:kept]}…",
        f"put {SECRET[:kept]}\n[cut]\n{SECRET[-kept:]}, see",
        "Not all… a1b2c3…",
    ]
    assert recheck.withhold(cut) == ["I put ([REDACTED]…", "put [REDACTED]\n[cut]\n[REDACTED], see", cut[2]]


def test_the_check_resumes_and_runs_once_for_each_edition(old_store, monkeypatch):
    monkeypatch.setattr(places, "BATCH", 1)
    recheck.check_stored_text(seconds=0)
    assert recheck.is_checking() and SecretCheck.objects.exclude(reached="").count() == 1
    recheck.check_stored_text()
    assert not recheck.is_checking() and FoundSecret.objects.count() == 3

    Fact.objects.create(content=f"DB_PASSWORD={invent('mixed', 2)}")
    recheck.check_stored_text()
    assert FoundSecret.objects.count() == 3
    monkeypatch.setattr(recheck, "EDITION", recheck.EDITION + 1)
    recheck.check_stored_text()
    assert FoundSecret.objects.count() == 4


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_one_step_redacts_all_and_names_the_backups(old_store, admin_client, held, tables_holding, tmp_path):
    call_command("backup", tmp_path / "old.backup", stdout=io.StringIO())
    recheck.check_stored_text()
    shown = admin_client.get("/admin/secrets/").content.decode()
    assert "here is my API key: [REDACTED]" in shown and SECRET not in shown

    assert "old.backup" in admin_client.post("/admin/secrets/").content.decode()
    assert tables_holding(SECRET) == [] and not FoundSecret.objects.exists()
    assert held() == ["我的key是[REDACTED]，用于地图服务", "The shop runs on postgres"]
    assert Backend.objects.get().token == invent("github", 1)
    assert not any(SECRET.encode() in path.read_bytes() for path in settings.DATA_DIR.glob("*.sqlite3*"))


def test_the_command_checks_and_redacts(old_store, erase, tables_holding):
    assert tables_holding(SECRET) == ["knowledge_event", "knowledge_fact"]
    printed = str(erase("--secrets", "--yes"))
    assert "here is my API key: [REDACTED]" in printed and SECRET not in printed
    assert tables_holding(SECRET) == []


def test_the_note_of_a_secret_goes_with_its_conversation(old_store, erase):
    recheck.check_stored_text()
    erase("--conversation", "old", "--yes")
    assert [note.table for note in FoundSecret.objects.all()] == ["knowledge.Fact"]


@pytest.mark.parametrize("ending", ["I will mint a short-lived token:", "I will ask what the password is"])
def test_the_frame_around_stored_text_is_never_redacted(ending, hook):
    hook("UserPromptSubmit", prompt="Set up the deploy job for the staging cluster")
    hook("Stop", last_assistant_message=f"The deploy job for staging is written now. Next {ending}")
    briefing = hook("SessionStart", session_id="next", source="startup")["hookSpecificOutput"]
    assert f'{ending}" (20' in briefing["additionalContext"] and "REDACTED" not in str(briefing)


def test_a_new_edition_drops_what_an_older_one_took_for_a_secret(db):
    fact = Fact.objects.create(content="The password is kept in PostgreSQL")
    FoundSecret.objects.create(table="knowledge.Fact", row=fact.pk, text="PostgreSQL")
    FoundSecret.objects.create(table="knowledge.Dropped", row=1, text="PostgreSQL")
    SecretCheck.objects.create(table="knowledge.Fact", edition=recheck.EDITION - 1, finished=True)
    recheck.check_stored_text()
    assert not FoundSecret.objects.exists()
