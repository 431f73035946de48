"""How two facts stand to each other. The tables of pairs are model-labelled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.updates import TABLE, TARGETS
from knowledge.language.meaning import Relation
from knowledge.language.rules.comparison import compare, keys_of

TABLES = [TABLE, TABLE.with_name("more-updates.jsonl")]
WORDS = sorted({word for table in TABLES for word in table.read_text().replace('"', " ").split()})
OUTCOMES = {
    Relation.COEXISTS: "kept",
    Relation.CONFLICT: "conflict",
    Relation.DUPLICATE: "merged",
}


def outcome(old, new):
    """As in consolidation, two facts are compared only if their keys bring them together."""
    meet = set(keys_of(old)) & set(keys_of(new))
    return OUTCOMES[compare(old, new).relation] if meet else "kept"


def pairs(table, label):
    rows = map(json.loads, table.read_bytes().splitlines())
    labelled = [(row["old"], row["new"]) for row in rows if row["relation"] == label]
    assert labelled, f"{table.name} has no pair labelled {label}"
    return labelled


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.stem)
@pytest.mark.parametrize(("label", "good", "share"), TARGETS)
def test_the_tables_meet_their_targets(table, label, good, share):
    labelled = pairs(table, label)
    misses = [pair for pair in labelled if outcome(*pair) not in good]
    assert len(misses) <= (1 - share) * len(labelled), misses


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.stem)
def test_a_change_is_never_taken_for_a_repeat(table):
    assert [pair for pair in pairs(table, "supersedes") if outcome(*pair) == "merged"] == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("I am allergic to bees.", "The user is allergic to bees", "merged"),
        ("My dentist is Dr. Meyer", "My dentist is Dr. Okafor", "conflict"),
        (
            "Imran works on the Falcon project",
            "Imran has been seconded from the Falcon project to the Osprey project",
            "conflict",
        ),
        ("The timeout is 30 seconds", "The timeout is 60 seconds", "conflict"),
        ("User is vegan", "I'm not vegan any more", "conflict"),
        ("The logs are kept for 30 days", "Logs are now kept for 90 days", "conflict"),
        ("我的房租是每月四千元", "房租涨到每月四千五了", "conflict"),
        ("I live in Lisbon", "I moved to Portugal", "conflict"),
        ("I live in Oslo", "I moved to Figma", "kept"),
        ("I live in Dublin", "We moved the server to Frankfurt", "kept"),
        ("I am 34 years old", "Ivy, my daughter, is 4 years old", "kept"),
        ("I like tea", "I like chess", "kept"),
    ],
)
def test_outcome(old, new, expected):
    assert outcome(old, new) == expected


@settings(deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12).map(" ".join), st.data())
def test_any_text_can_be_read(text, data):
    other = data.draw(st.sampled_from([text, "I live in Oslo", "My rent is 900", "我不喜欢茶"]))
    assert {outcome(text, other), outcome(other, text)} <= set(OUTCOMES.values())
    assert compare(text, text).relation == Relation.DUPLICATE
