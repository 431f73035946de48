"""Correcting, retracting, merging and erasing."""

from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from config.privacy.erasing import Target, erase
from knowledge.memory.facts import add_fact, correct_fact, merge_entities
from knowledge.models import Entity, Fact


def test_a_pending_capture_can_be_updated_and_keeps_its_history(call, held):
    old = call("capture_fact", content="My bike is green", project="p", domain_hint="transport")["fact_id"]
    new = call("update_fact", fact_id=old, content="My bike is red", reason="painted")["fact"]
    assert (new["project"], new["domain"], held()) == ("p", "transport", ["My bike is red"])
    first, second = call("get_history", fact_id=old)["versions"]
    assert (first["superseded_by"], first["reason"], first["valid_until"]) == (
        second["id"],
        "painted",
        second["valid_from"],
    )
    assert "already superseded" in call("update_fact", fact_id=old, content="x", status=400)["fact_id"][0]


def test_a_correction_replaces_only_the_fact_it_names(call, held):
    wrong = add_fact(content="Bob lives in Paris")
    add_fact(content="Ada lives in Rome")
    call("update_fact", fact_id=wrong.uid, content="Ada lives in Paris")
    assert held() == ["Ada lives in Rome", "Ada lives in Paris"]


def test_a_reworded_duplicate_s_id_names_the_fact_it_joined(call, held):
    add_fact(content="I love sushi")
    second = call("capture_fact", content="The user loves sushi")["fact_id"]
    call("consolidate")
    assert call("retract_fact", fact_id=second) == call("retract_fact", fact_id=second)
    assert (held(), held("retracted")) == ([], ["I love sushi"])
    assert call("search_knowledge", query="sushi")["results"] == []


@pytest.mark.parametrize(
    ("keep", "left"),
    [("older", ["I use Vim"]), ("newer", ["I use Emacs"]), ("both", ["I use Vim", "I use Emacs"])],
)
def test_settling_a_conflict(tell, call, held, keep, left):
    (conflict,) = tell("I use Vim", "I use Emacs")["conflicts"]
    call("settle_conflict", conflict_id=conflict["id"], keep=keep)
    assert (held(), call("consolidate")["conflicts"]) == (left, [])


def test_add_fact_names_a_bad_field(db):
    with pytest.raises(FamiliarError, match="importance"):
        add_fact(content="x", importance=2)


def test_merged_entities_stay_merged(tell, call):
    tell("Robert works at Globex", "Bob likes chess", "Bob met Robert")
    merge_entities(keep=Entity.objects.get(name="Robert"), others=Entity.objects.filter(name="Bob"))
    tell("Bob plays tennis")
    found = call("get_entity", name="Bob")
    assert (found["entity"]["name"], len(found["facts"])) == ("Robert", 4)


@pytest.mark.long
@pytest.mark.django_db(transaction=True)
def test_erasing_removes_the_text_everywhere(hook, call, tell, held):
    secret = "I need to see Zebulon about quetzalitis"
    hook("UserPromptSubmit", prompt="So, Zebulon says it is quetzalitis")
    erased = call("capture_fact", content=secret, session_id="session-1")["fact_id"]
    tell(secret.lower())
    tell("I keep bees", capture_context=f"after: {secret}")
    hook("Stop", last_assistant_message=f"Noted: {secret}. Anything else?")
    call("log_event", event_type="message", role="tool", content="x", metadata={"about": secret})
    call("capture_fact", content=secret)
    assert (
        call("search_knowledge", query="quetzalitis")["results"]
        and call("search_events", query="quetzalitis")["results"]
    )

    erase(target=Target(facts=(erased,)))

    everything = str(
        [list(model.objects.values()) for model in apps.get_app_config("knowledge").get_models()]
    ).lower()
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        everything += "".join(
            path.read_bytes().decode("latin-1").lower() for path in database.parent.glob(f"{database.name}*")
        )
    assert "quetzal" not in everything and "zebulon" not in everything
    assert held() == ["I keep bees"] and "anything else" not in everything  # the reply goes too


def test_erasing_a_version_keeps_the_history_joined(db):
    fact = add_fact(content="I live in Berlin")
    for content in ("I moved to Paris", "I moved to Rome"):
        fact = correct_fact(OWNER, fact_id=fact.uid, content=content)
    erase(target=Target(facts=(Fact.objects.get(content="I moved to Paris").uid,)))
    assert Fact.objects.get(content="I live in Berlin").superseded_by.content == "I moved to Rome"
