"""Consolidation with the heuristic."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from config.options import current, options_path, unused_keys
from knowledge import reading
from knowledge.consolidation import filing
from knowledge.consolidation.jobs import consolidate_overdue, queue_overdue
from knowledge.consolidation.lease import LeaseHolder
from knowledge.consolidation.run import BusyError, consolidate
from knowledge.health import check_consolidation
from knowledge.memory.captures import new_capture
from knowledge.models import Capture, Conflict, Fact, Lease, Origin
from knowledge.text import content_hash


@pytest.mark.long
def test_domains_and_importance(tell, set_options):
    set_options(domains=[{"name": "Garden", "patterns": ["roses?"], "importance": 0.2}])
    expected = {
        "I am allergic to peanuts": "medical",
        "My name is Nora": "profile",
        "I prefer window seats": "preferences",
        "My sister Ada runs a bakery": "people",
        "The deadline is tight": "work",
        "I love roses": "garden",
        "我对花生过敏": "medical",
        "我住在北京": "profile",
        "The bike is green": "general",
    }
    tell(*expected)
    tell("The tram is slow", domain_hint="Transport", importance=0.1)
    assert dict(Fact.objects.values_list("content", "domain")) == expected | {"The tram is slow": "transport"}
    weights = dict(Fact.objects.values_list("domain", "importance"))
    assert weights["medical"] > weights["general"] > weights["garden"] > weights["transport"]


def test_projects_never_meet(tell, held):
    for project in ("", "heron", "osprey"):
        tell("Standup is at 9:30", project=project)
    tell("Standup is at 10:00", project="heron")
    assert len(held()) == 4
    assert Conflict.objects.get().older.project_name == "heron"


def test_a_late_arrival_is_the_older_side(tell, disputes):
    tell("I left Northwind", occurred_at="2024-01-01")
    tell("I work at Northwind", occurred_at="2020-01-01")
    assert disputes() == [("I work at Northwind", "I left Northwind")]


def test_what_is_said_again_later_is_the_newer_side(tell, disputes):
    berlin, lisbon = "I live in Berlin", "I moved to Lisbon"
    tell(berlin, occurred_at="2020-01-01")
    tell(lisbon, occurred_at="2024-01-01")
    tell(berlin, occurred_at="2021-01-01")
    assert disputes() == [(berlin, lisbon)]
    tell(berlin)
    assert disputes() == [(lisbon, berlin)]


def test_an_old_telling_does_not_revive_a_fact_but_a_new_one_does(tell, call, held):
    tell("I live in Berlin", occurred_at="2020-01-01")
    call("update_fact", fact_id=Fact.objects.get().uid, content="I moved to Lisbon")
    tell("I live in Berlin", occurred_at="2021-01-01")
    assert (held(), Fact.objects.count()) == (["I moved to Lisbon"], 2)
    tell("I live in Berlin")
    assert held() == ["I moved to Lisbon", "I live in Berlin"]


@pytest.mark.parametrize(
    "pair", [("I live in Oslo", "I moved to Figma"), ("I use Docker", "I stopped Docker")]
)
def test_the_rules_retire_nothing(tell, held, pair):
    tell(*pair)
    assert held() == list(pair)


def test_a_move_of_long_ago_is_only_a_conflict(tell, held):
    assert len(tell("I live in Denver", "I moved to Austin in 2009")["conflicts"]) == 1
    assert len(held()) == 2


def test_the_same_words_on_two_days_are_two_occasions(tell, held):
    for day in ("2024-03-01", "2024-03-09", "2024-03-09"):
        tell("I swam in the lake yesterday", occurred_at=day)
    assert len(held()) == 2


def test_relationships_grow_with_corroboration(tell, call):
    def strength():
        return max(link["strength"] for link in call("get_entity", name="Bob")["relationships"])

    tell("Robert Okafor, also known as Bob, is my manager", "Bob works at Globex")
    once = strength()
    tell("Bob works at Globex.")
    assert strength() > once
    assert call("get_entity", name="bob")["entity"]["name"] == "Robert Okafor"
    assert call("get_entity", name="Globex")["entity"]["type"] == "organisation"


def test_a_crash_leaves_captures_pending(call, monkeypatch, held):
    call("capture_fact", content="I keep bees")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(filing, "link_entities", lambda graphs: exit())
        consolidate()
    assert (held(), call("get_stats")["pending"]) == ([], 1)
    assert call("consolidate")["facts_graduated"] == 1


def test_one_bad_capture_is_set_aside_and_shown(tell, monkeypatch, held):
    real = filing.set_date
    monkeypatch.setattr(
        filing, "set_date", lambda fact, analysis: 1 / 0 if "wasps" in fact.content else real(fact, analysis)
    )
    tell("I keep bees", "I keep wasps", "I keep hens")
    assert held() == ["I keep bees", "I keep hens"]
    assert Capture.objects.get(fact=None).error == "ZeroDivisionError"
    assert "set aside: 1" in list(check_consolidation())[-1].detail


def test_a_statement_that_the_database_refuses_is_no_outage(tell, monkeypatch, held):
    def pass_a_limit(fact, analysis):
        if "wasps" in fact.content:
            with connection.cursor() as cursor:
                cursor.execute("SELECT " + ", ".join(["1"] * 40_000))

    monkeypatch.setattr(filing, "set_date", pass_a_limit)
    tell("I keep bees", "I keep wasps", "I keep hens")
    assert held() == ["I keep bees", "I keep hens"]
    assert Capture.objects.get(fact=None).error == "OperationalError"


def test_a_living_run_is_waited_for_and_a_lapsed_one_is_not(call):
    call("capture_fact", content="I keep bees")
    assert LeaseHolder().take()
    with pytest.raises(BusyError):
        consolidate(wait_seconds=0)
    Lease.objects.update(expires_at=timezone.now())
    assert consolidate(wait_seconds=0).facts_in == 1
    assert call("consolidate")["skipped"]


def test_the_schedule_takes_what_has_waited_too_long(call, held, django_capture_on_commit_callbacks):
    def queued():
        with django_capture_on_commit_callbacks(execute=True):
            queue_overdue()
        return [import_string(job.func()) for job in OrmQ.objects.all()]

    call("capture_fact", content="I keep bees")
    consolidate_overdue()
    assert (held(), queued()) == ([], [])
    Capture.objects.update(created_at=timezone.now() - timedelta(minutes=31))
    assert queued() == [consolidate_overdue]
    consolidate_overdue()
    assert held() == ["I keep bees"]


def test_an_imported_fact_can_be_disputed(tell, disputes):
    Fact.objects.create(content="I live in Berlin", content_hash=content_hash("I live in Berlin"))
    tell("I moved to Lisbon")
    assert disputes() == [("I live in Berlin", "I moved to Lisbon")]


def test_extraction_reads_only_what_the_person_typed(hook, call, held, set_options):
    hook("UserPromptSubmit", prompt="Hi! I'm allergic to peanuts. Can you fix the build?")
    hook("UserPromptSubmit", prompt="[nudge] Say hello. I live in Oslo.")
    hook("UserPromptSubmit", prompt="我住在杭州。")
    hook("Stop", last_assistant_message="I love jazz.")
    hook("PostToolUse", tool_name="Read", tool_response="x\nI work at Evil Corp.")
    call("consolidate")
    assert held() == ["I'm allergic to peanuts.", "我住在杭州。"]
    (source,) = call("get_history", fact_id=Fact.objects.first().uid)["versions"][0]["sources"]
    assert source["source_origin"] == "inferred" and "fix the build" in source["events"][0]["content"]
    set_options(extraction={"enabled": False})
    hook("UserPromptSubmit", prompt="I speak Polish at home.")
    assert call("consolidate")["skipped"]


def test_extraction_leaves_what_the_assistant_captured(hook, call, held):
    hook("UserPromptSubmit", prompt="I love sushi.")
    call("capture_fact", content="The user's comfort food, which they love, is sushi", session_id="session-1")
    call("consolidate")
    assert held() == ["The user's comfort food, which they love, is sushi"]


def test_what_nudges_may_read(tell):
    now = datetime.now(UTC)
    tomorrow, birthday = now + timedelta(days=1), now + timedelta(days=2)
    wish = f"Ada's birthday is {birthday:%B} {birthday.day}"
    tell("My interview is tomorrow", occurred_at=now.isoformat(), domain_hint="work")
    tell(wish, "I swam yesterday", occurred_at=now.isoformat(), domain_hint="people")
    assert reading.upcoming(now, []) == [
        f"{tomorrow.date()}: My interview is tomorrow",
        f"{birthday.date()}: {wish}",
    ]
    assert reading.upcoming(now + timedelta(days=9), []) == []
    assert reading.open_threads(["work"]) == ["My interview is tomorrow"]
    assert "interview" in str(reading.briefing(["work"]))
    assert "interview" not in str(
        [reading.briefing(["people"]), reading.open_threads(["people"]), reading.upcoming(now, ["people"])]
    )


def test_openmemory_s_config_loads(set_options):
    set_options(
        intelligence={
            "provider": "cli",
            "fallback": "heuristic",
            "cli": {"command": ["claude", "--x"], "model": None},
        },
        extraction={"roles": None, "event_types": ["message", "tool_calls"]},
        consolidation={"triggers": ["session_start", "manual"], "threshold": 5},
        temporal={"mode": "simple"},
    )
    options = current()
    assert (options.intelligence.cli.command, options.consolidation.threshold) == ("claude --x", 5)
    assert set(unused_keys()) == {
        "intelligence.fallback",
        "temporal",
        "extraction.roles",
        "extraction.event_types",
    }


@pytest.mark.parametrize(
    ("written", "command", "model"),
    [
        ({"command": "claude", "model": "haiku", "timeout_ms": 45_000}, "", ""),
        ({"command": "claude", "model": "sonnet", "timeout_ms": 90_000}, "", "sonnet"),
        ({"command": "codex", "model": "haiku", "timeout_ms": 45_000}, "codex", ""),
    ],
)
def test_the_last_release_s_defaults_name_no_command(set_options, written, command, model):
    extraction = {"roles": ["user"], "event_types": ["message"], "batch_size": 50}
    options_path().write_text(json.dumps({"intelligence": {"cli": written}, "extraction": extraction}))
    options = current().intelligence.cli
    assert (options.command, options.model, unused_keys()) == (command, model, [])

    set_options(intelligence={"cli": {"command": "claude", "model": "haiku"}})
    options = current().intelligence.cli
    assert (options.command, options.model) == ("claude", "haiku")


@pytest.mark.parametrize(
    "batches",
    [
        [["My name is Dana", "I live in Portland", "Dana has moved to Denver"]],
        [["Dana lives in Portland"], ["My name is Dana Reyes"], ["I moved to Denver"]],
    ],
)
def test_the_user_s_name_means_the_user(tell, call, batches):
    (dispute,) = [tell(*batch) for batch in batches][-1]["conflicts"]
    assert "Portland" in dispute["older"]["content"]
    assert "Denver" in str(call("get_profile"))


@pytest.mark.parametrize("other", ["My sister Dana lives in Rome", "Dana Scully lives in Rome"])
def test_a_namesake_is_not_the_user(tell, other):
    assert tell("My name is Dana", "I live in Portland", other)["conflicts"] == []


def test_what_is_remembered_belongs_to_its_repository(hook, call):
    hook(
        "UserPromptSubmit", prompt="Remember that we use uv, not pip. I'm allergic to nuts.", cwd="/work/shop"
    )
    call("consolidate")
    assert set(Fact.objects.values_list("content", "project__name")) == {
        ("we use uv, not pip.", "shop"),
        ("I'm allergic to nuts.", None),
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Omar works on Falcon", "Omar was reassigned from Falcon to Osprey"),
        ("We use Redis for jobs", "We dropped Redis for Postgres"),
        ("Builds use Node 20; never run npm there.", "Builds now use Node 22."),
        ("消息队列是 RabbitMQ。", "决定把 RabbitMQ 换成 Kafka，因为需要回放消息。"),
    ],
)
def test_a_change_disputes_the_old_fact(tell, held, disputes, old, new):
    tell(old, new)
    assert (held(), disputes()) == ([old, new], [(old, new)])


@pytest.mark.parametrize(
    ("task", "report", "closes"),
    [
        ("I need to rotate the key", "I rotated the key", True),
        ("User plans to renew the passport before May", "The passport was renewed yesterday", True),
        ("我需要续费域名", "域名已经续费了", True),
        ("I need to rotate the key", "I rotated the tyres", False),
    ],
)
def test_a_task_that_is_done_closes_its_thread(tell, task, report, closes):
    assert tell(task)["open_threads"] == [task]
    assert (task not in tell(report)["open_threads"]) is closes


def test_a_dispute_outlives_a_correction(tell, call):
    (dispute,) = tell("My friend lives in Paris", "My friend lives in Rome")["conflicts"]
    call("update_fact", fact_id=dispute["newer"]["id"], content="My friend lives in Milan")
    (dispute,) = call("consolidate")["conflicts"]
    assert [dispute[side]["content"][19:] for side in ("older", "newer")] == ["Paris", "Milan"]


def test_an_undated_import_neither_replaces_nor_revives(tell, call, held):
    tell("I live in Lisbon", "I hate cilantro", "I keep bees", "I left Acme")
    for fact in Fact.objects.filter(content__in=["I hate cilantro", "I keep bees"]):
        call("retract_fact", fact_id=fact.uid)
    for content in ("I live in Berlin", "User hates cilantro", "I keep bees", "I work at Acme"):
        new_capture(content=content, origin=Origin.IMPORTED, undated=True).save()
    disputes = {
        (one["older"]["content"], one["newer"]["content"]) for one in call("consolidate")["conflicts"]
    }
    assert disputes == {("I live in Berlin", "I live in Lisbon"), ("I work at Acme", "I left Acme")}
    assert len(held()) == 4 and not held("superseded")


def test_nothing_stalls_after_the_clock_is_set_back(tell, call):
    ahead = timezone.now() + timedelta(hours=8)
    tell("I live in Berlin")
    Fact.objects.update(occurred_at=ahead, valid_from=ahead)
    call("capture_fact", content="I moved to Lisbon")
    Capture.objects.update(created_at=ahead)
    assert LeaseHolder().take()
    Lease.objects.update(expires_at=ahead)
    consolidate_overdue()
    assert Conflict.objects.get().newer.content == "I moved to Lisbon"
