import json

import pytest

from knowledge.memory.facts import add_fact
from knowledge.models import Alias, Capture, Conflict, Entity, Fact, Relationship
from tests.knowledge.transfer.samples import TEXTS, lines, observed

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("content", "facts", "skipped"),
    [
        ("one\n\ntwo\n", ["one", "two"], 0),
        (
            "* one\n3. three\n4) four\n• five\n- [x] six\n7、七\n- [ ] eight",
            ["one", "three", "four", "five", "six", "七", "To do: eight"],
            0,
        ),
        ("- a long\n  bullet\n- next\nloose", ["a long bullet", "next", "loose"], 0),
        (
            "-5 degrees is too cold\n3.5 is my grade\n#1 fan",
            ["-5 degrees is too cold", "3.5 is my grade", "#1 fan"],
            0,
        ),
        ("---\ntitle: Me\n---\n# Head\nThings:\n- one\n***\n<!-- a\nnote -->\n-\n", ["Things: one"], 1),
        ("---\n- one\n- two", ["one", "two"], 0),
        ("```\n[2024-03-01] - one\n[2024-13-01] - two\n```", ["one"], 1),
        ("- ~~old~~\n- new\n- New.", ["new"], 0),
        ("- one\n<private>\n- my diary\n</private>\n- two", ["one", "two"], 0),
        ("- one <private>\n- my diary\n- never closed", ["one [private, never closed]"], 1),
        (f"one\n{KEY}\ntwo", ["one", "two"], 0),
        ("x" * 10_001 + "\ntwo", ["two"], 1),
        (
            "# Rules\n## Never\n- use floats for money\n## 禁止\n- 周五发版\n## Always\n- round half even",
            ["Never: use floats for money", "禁止: 周五发版", "Always: round half even"],
            0,
        ),
        ("# Never\n## Money\n- use floats", ["Never / Money: use floats"], 0),
        (
            "**Don't:**\n* push to main\n\nAvoid:\n\n- globals",
            ["Don't: push to main", "Don't / Avoid: globals"],
            0,
        ),
        (
            "## Health\n- I am allergic to peanuts\n## No longer true\n- I live in Berlin",
            ["I am allergic to peanuts", "No longer true: I live in Berlin"],
            0,
        ),
        (
            "- Staging\n  - port 8443\n- We deploy from the main branch\n  - except on Fridays",
            [
                "Staging: port 8443",
                "We deploy from the main branch",
                "We deploy from the main branch: except on Fridays",
            ],
            0,
        ),
        (
            "## Build\n```sh\n# all\nmake\n```\nTo test:\n```\npytest\n```\n"
            "## Lint\n- run this\n  ```\n  ruff\n  ```",
            [
                "Build: ```sh\n# all\nmake\n```",
                "Build / To test: ```\npytest\n```",
                "Lint: run this\n```\nruff\n```",
            ],
            0,
        ),
        ("| Service | Port |\n|---|---|\n| api | 8443 |", ["Service: api; Port: 8443"], 0),
        (
            f"{'The deploy script ' * 4}lives\nin ops.\nI like tea",
            [f"{'The deploy script ' * 4}lives in ops.", "I like tea"],
            0,
        ),
        ("-\xa0from\xa0a page\n\x1b[32m- from a terminal\x1b[0m", ["from a page", "from a terminal"], 0),
        ("<IMPORTANT>\n- one\n</IMPORTANT>", ["one"], 0),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_a_list_holds(content, facts, skipped, load):
    assert load("notes.md", content).skipped == skipped
    assert list(Capture.objects.order_by("pk").values_list("content", flat=True)) == facts


def test_the_memories_of_several_mem0_users_are_named_and_stay_apart(load):
    memories = [{"memory": "Lives in Berlin", "user_id": "ada"}, {"memory": "Lives in Oslo", "userId": "bo"}]
    report = load("m.json", json.dumps(memories))
    assert report.changes == [{"fact": "ada: Lives in Berlin"}, {"fact": "bo: Lives in Oslo"}]


@pytest.mark.parametrize("bare", [False, True])
def test_mem0_keeps_times_and_details(bare, load):
    load("m.json", json.dumps(json.loads(TEXTS["mem0.json"])["results"]) if bare else TEXTS["mem0.json"])
    found = [
        (c.content, c.occurred_at.isoformat(), c.capture_context) for c in Capture.objects.order_by("pk")
    ]
    assert found == [
        ("Keeps bees in 北京", "2024-03-02T10:00:00+00:00", ""),
        ("Owns a café", "2024-03-01T10:00:00+00:00", '{"a": 1}'),
    ]


def test_the_memory_servers_graph(load):
    load("memory.json", TEXTS["memory.json"])
    types = dict(Entity.objects.values_list("name", "type"))
    assert types == {"John_Smith": "person", "Acme": "organisation", "Porto": "other"}
    about = Fact.objects.filter(mentions__entity=Alias.objects.get(name="John Smith").entity)
    assert {fact.content for fact in about} == {"John_Smith: Speaks Spanish", "John Smith keeps bees in 北京"}
    links = set(Relationship.objects.values_list("source__name", "kind", "target__name"))
    assert links == {("John_Smith", "works_at", "Acme"), ("Acme", "based_in", "Porto")}


def test_an_entity_that_we_know_is_not_doubled(load):
    known = Entity.objects.create(name="José", key="jose", type="person")
    load("memory.json", lines(observed("JOSE", "person", "Sails")))
    assert Fact.objects.get().mentions.get().entity == known == Entity.objects.get()


def test_a_list_is_sorted_at_once_among_what_is_known(load):
    add_fact(content="I am allergic to peanuts")
    report = load(
        "notes.txt", "[2020-01-01] I live in Berlin\n[2023-01-01] I moved to Lisbon\nI am allergic to peanuts"
    )
    assert (report.added["facts"], report.already_known["facts"]) == (2, 1)
    assert list(Fact.objects.order_by("pk").values_list("domain", "status", "source_count")) == [
        ("medical", "active", 2),
        ("profile", "active", 1),
        ("profile", "active", 1),
    ]


def test_what_is_said_again_later_holds_again(load):
    load(
        "notes.txt",
        "[2020-01-01] I live in Berlin\n[2021-01-01] I moved to Lisbon\n[2022-01-01] I live in Berlin",
    )
    assert Conflict.objects.get().newer.content == "I live in Berlin"


def test_an_observed_birthday_recurs(load):
    load("memory.json", lines(observed("Ada", "person", "Birthday is 3 May")))
    assert Fact.objects.get().recurs_on == "05-03"
