"""How two facts stand to each other. The tables of pairs are model-labelled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.updates import TABLE, TARGETS
from knowledge.language.meaning import Relation
from knowledge.language.rules.comparison import compare
from knowledge.language.rules.keys import keys_for
from knowledge.language.rules.statements import read_statement

TABLES = [TABLE, TABLE.with_name("more-updates.jsonl")]
WORDS = sorted({word for table in TABLES for word in table.read_text().replace('"', " ").split()})
OUTCOMES = {
    Relation.COEXISTS: "kept",
    Relation.CONFLICT: "conflict",
    Relation.SUPERSEDES: "superseded",
    Relation.DUPLICATE: "merged",
}


def outcome(old, new):
    """As in consolidation, two facts are compared only if their keys bring them together."""
    earlier, later = read_statement(old), read_statement(new)
    meet = keys_for(earlier).filed & set(keys_for(later).loose + keys_for(later).sought)
    return OUTCOMES[compare(earlier, later).relation] if meet else "kept"


def pairs(table, label):
    rows = map(json.loads, table.read_bytes().splitlines())
    return [(row["old"], row["new"]) for row in rows if row["relation"] == label]


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.stem)
@pytest.mark.parametrize(("label", "good", "share"), TARGETS)
def test_the_tables_meet_their_targets(table, label, good, share):
    labelled = pairs(table, label)
    misses = [pair for pair in labelled if outcome(*pair) not in good]
    assert len(misses) <= (1 - share) * len(labelled), misses


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.stem)
def test_a_change_is_never_taken_for_a_repeat_nor_a_repeat_for_a_change(table):
    assert [pair for pair in pairs(table, "supersedes") if outcome(*pair) == "merged"] == []
    assert [pair for pair in pairs(table, "duplicate") if outcome(*pair) == "superseded"] == []


@pytest.mark.parametrize("table", sorted(TABLE.parent.glob("*fresh-updates.*")), ids=lambda path: path.stem)
def test_no_coexisting_fact_of_the_later_tables_is_lost(table):
    assert [pair for pair in pairs(table, "coexists") if outcome(*pair) not in ("kept", "conflict")] == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("The timeout is 30 seconds", "The timeout is 60 seconds", "superseded"),
        ("The demo starts at 3 pm", "The demo begins at 15:00", "merged"),
        ("User is vegan", "I'm not vegan any more", "superseded"),
        ("My dentist is Dr Shah", "My new dentist is Dr Olsen", "superseded"),
        ("The logs are kept for 30 days", "Logs are now kept for 90 days", "superseded"),
        ("我的房租是每月四千元", "房租涨到每月四千五了", "superseded"),
        ("I'm allergic to bees", "User has a bee allergy", "merged"),
        ("I live in Lisbon", "I moved to Portugal", "conflict"),
        ("My friend lives in Rome", "My friend lives in Dublin", "conflict"),
        ("The API is on port 8000", "The new API is on port 9000", "conflict"),
        ("Standup is at 9:30", "Standup is at 11:00 tomorrow", "conflict"),
        ("I work at Acme", "I start at Globex next month", "conflict"),
        ("I'm writing my thesis", "I submitted my thesis", "conflict"),
        ("I live in Oslo and have a cat", "I moved to Rome", "conflict"),
        ("I live in Dublin", "We moved the server to Frankfurt", "kept"),
        ("I am a teacher in Leeds", "My teacher is in Leeds", "kept"),
        ("I am 34 years old", "Ivy, my daughter, is 4 years old", "kept"),
        ("The user paints walls", "The user paints on walls", "kept"),
        ("I coach football", "I have a football coach", "kept"),
        ("I drink tea", "I don't drink anymore", "kept"),
        ("I don't drink coffee after lunch", "I drink coffee before lunch", "kept"),
        ("I drive to work", "I don't drive from work", "kept"),
        ("他的生日是五月一日", "他的生日是六月二日", "kept"),
    ],
)
def test_outcome(old, new, expected):
    assert outcome(old, new) == expected


@settings(deadline=None)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=12).map(" ".join), st.data())
def test_any_text_can_be_read(text, data):
    other = data.draw(st.sampled_from([text, "I live in Oslo", "My rent is 900", "我不喜欢茶"]))
    assert {outcome(text, other), outcome(other, text)} <= set(OUTCOMES.values())
    assert compare(read_statement(text), read_statement(text)).relation == Relation.DUPLICATE
