"""Inputs that broke comparable products."""

import pytest

from knowledge.models import Fact


@pytest.mark.parametrize(
    "pair",
    [
        ("I am allergic to peanuts", "I am not allergic to shellfish"),
        ("Alice likes green tea", "Bob dislikes green tea"),
        ("The printer is in room 204", "The scanner is in room 205"),
    ],
)
def test_facts_that_only_look_alike_both_stay_active(tell, held, pair):
    assert tell(*pair)["conflicts"] == []
    assert held() == list(pair)


def test_two_rooms_are_two_places(tell, call):
    tell("The printer is in room 204", "The scanner is in room 205")
    assert [fact["content"] for fact in call("get_entity", name="Room 204")["facts"]] == [
        "The printer is in room 204"
    ]


@pytest.mark.parametrize(
    "batches", [[("I love sushi", "I hate sushi")], [("I love sushi",), ("I hate sushi",)]]
)
def test_a_change_of_heart_keeps_its_history(tell, held, call, batches):
    (dispute,) = [tell(*batch) for batch in batches][-1]["conflicts"]
    assert held() == ["I love sushi", "I hate sushi"]
    call("settle_conflict", conflict_id=dispute["id"], keep="newer")
    assert held() == ["I hate sushi"]
    history = call("get_history", fact_id=Fact.objects.get(status="active").uid)["versions"]
    assert [(one["content"], one["status"]) for one in history] == [
        ("I love sushi", "superseded"),
        ("I hate sushi", "active"),
    ]
    assert history[0]["superseded_by"] == history[1]["id"]


def test_as_of_gives_the_earlier_home(tell, call):
    tell("I live in Berlin", occurred_at="2023-01-10")
    (dispute,) = tell("I moved to Lisbon", occurred_at="2024-06-01")["conflicts"]
    call("settle_conflict", conflict_id=dispute["id"], keep="newer")

    def found(**when):
        return [
            hit["fact"]["content"]
            for hit in call("search_knowledge", query="Berlin or Lisbon", **when)["results"]
        ]

    assert found() == ["I moved to Lisbon"]
    assert found(as_of="2024-01-01") == ["I live in Berlin"]


def test_the_same_sentence_twice_is_one_fact_with_two_sources(call, held):
    first, second = (call("capture_fact", content="I play the cello") for _ in range(2))
    assert (first["duplicate"], second["duplicate"], second["fact_id"]) == (False, True, first["fact_id"])
    result = call("consolidate")
    assert (result["facts_in"], result["facts_graduated"], result["facts_rejected"]) == (2, 1, 1)
    assert held() == ["I play the cello"]
    assert len(call("get_history", fact_id=first["fact_id"])["versions"][0]["sources"]) == 2


def test_a_relative_date_is_resolved_against_when_it_was_said(tell, api):
    tell("I flew to Rome last week", occurred_at="2024-03-12T10:00:00Z")
    assert api.get("/api/knowledge/facts").json()["results"][0]["valid_from"] == "2024-03-04T00:00:00Z"


def test_today_is_the_speakers_day(tell):
    tell("I signed the lease today", occurred_at="2024-03-01T07:00:00+08:00")
    assert f"{Fact.objects.get().valid_from:%F}" == "2024-03-01"


@pytest.mark.long
def test_an_echo_adds_no_fact_and_no_confidence(tell, call):
    tell("I am allergic to peanuts", confidence=0.6)
    for _ in range(10):
        call(
            "log_event",
            event_type="message",
            role="assistant",
            content="I am allergic to peanuts. I live in Oslo.",
        )
    tell(*["I am allergic to peanuts"] * 10, confidence=1)
    assert Fact.objects.get().confidence == 0.6


@pytest.mark.parametrize(
    ("content", "query"),
    [
        ("我住在北京，喜欢吃火锅", "北京"),
        ("我住在北京，喜欢吃火锅", "火锅"),
        ("I am allergic to peanuts", "peanut"),
        ("We met at the café", "cafe"),
    ],
)
def test_a_captured_fact_is_found_by_one_of_its_words(tell, call, content, query):
    tell(content)
    assert call("search_knowledge", query=query)["results"][0]["fact"]["content"] == content


@pytest.mark.parametrize(
    ("query", "count"), [("don't", 1), ("C++", 1), ('"', 0), ("a AND", 0), ("NEAR(", 0), ("*", 0)]
)
def test_any_query_is_a_search(tell, call, query, count):
    tell("I don't write C++")
    assert len(call("search_knowledge", query=query)["results"]) == count
