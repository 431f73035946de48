from datetime import date, timedelta

import pytest

from config.accounts.grants import OWNER
from knowledge.models import Conflict
from knowledge.search.evidence import fuse
from knowledge.search.ranking import LOW_CONFIDENCE
from knowledge.search.services import search_events, search_knowledge
from tests.knowledge.search.rows import capture, day, event, fact, facts, found, found_events
from tests.support.projects import project

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("rankings", "freshness", "order"),
    [
        ({"keywords": [1, 2], "meaning": [3, 2]}, {1: 1, 2: 1, 3: 0.9}, [2, 1, 3]),
        ({"entities": [1], "keywords": [2]}, {1: 1, 2: 1}, [2, 1]),
        ({"keywords": [1, 2]}, {1: 0, 2: 1}, [2, 1]),
        ({"keywords": [1, 2], "meaning": [1]}, {1: 0, 2: 1}, [1, 2]),
        ({"keywords": [9, 1]}, {1: 1}, [1]),
    ],
)
def test_fusion(rankings, freshness, order):
    assert list(fuse(rankings, freshness)) == order


def test_the_newer_of_two_like_facts_leads_unless_decay_is_off(set_options):
    fact("The gate code is 1111", said=str(date.today() - timedelta(days=500)))
    fact("The gate code is 2222", said=str(date.today() - timedelta(days=4000)))
    assert found("gate code")[0] == "The gate code is 1111"
    set_options(search={"half_life_days": 0})
    assert found("gate code")[0] == "The gate code is 2222"


@pytest.mark.parametrize("name", [None, "market"])
def test_an_old_allergy_is_not_buried_by_recent_chatter(name):
    fact("I am severely allergic to peanuts", said="2011-01-01", importance=0.9)
    facts(f"Bought peanuts at stall {number}" for number in range(1000))
    assert "I am severely allergic to peanuts" in found("peanuts", limit=5, project=project(name))


def test_a_passing_word_for_today_does_not_bury_the_answer():
    fact("I am allergic to walnuts", said="2011-01-01", importance=0.9)
    facts(f"Reviewed pull request {number}" for number in range(30))
    assert found("I am eating out today, what am I allergic to?")[0] == "I am allergic to walnuts"


def test_domain_biases_and_never_filters():
    fact("Green tea helps my headaches", domain="medical")
    fact("Green tea is my favourite", domain="preferences")
    assert found("green tea", domain="Medical") == [
        "Green tea helps my headaches",
        "Green tea is my favourite",
    ]
    assert found("green tea", domain="preferences")[0] == "Green tea is my favourite"
    assert len(found("green tea", domain="unheard of")) == 2


def test_retired_facts_appear_only_as_of_when_they_held():
    lisbon = fact("I live in Lisbon", said="2024-03-01")
    fact(
        "I live in Berlin",
        "2020-01-01",
        status="superseded",
        superseded_by=lisbon,
        valid_until=day("2024-03-01"),
    )
    fact("I live on Mars", "2019-01-01", status="retracted", valid_until=day("2025-01-01"))
    assert found("Where do I live?") == found("live", as_of=day("2024-03-01")) == ["I live in Lisbon"]
    assert found("live", as_of=day("2022-01-01")) == ["I live in Berlin"]
    assert found("live last year", as_of=day("0001-01-01")) == []


def test_a_project_sees_its_own_facts_and_personal_ones():
    facts((f"Deploy number {number}" for number in range(500)), project=project("other"))
    fact("We deploy with a script of our own making", project=project("shop"), said="2020-01-01")
    fact("I never deploy on a Friday afternoon", said="2020-01-01")
    capture("Deploy is frozen", project=project("other"))
    answer = search_knowledge(OWNER, query="deploy", project=project("shop"))
    assert {result["fact"]["project"] for result in answer["results"]} == {"shop", None}
    assert answer["pending"] == []
    assert len(found("deploy", limit=100)) == 100


@pytest.mark.parametrize(
    "query", ["Where did I hike in March 2023?", "hike 2023-03-11", "What happened on 11 March 2023?"]
)
def test_a_date_in_the_question_picks_the_record(query):
    for said in ("2022-07-02", "2023-03-12", "2024-09-20"):
        fact(f"Went for a hike, number {said[2:4]}", said=said)
    assert found(query)[0] == "Went for a hike, number 23"


def test_a_record_of_the_right_time_need_not_spell_out_the_date():
    fact("Went for a hike", said="2023-03-12")
    right, wrong = (search_knowledge(OWNER, query=f"hike in March {year}") for year in (2023, 2019))
    assert right["result_confidence"] == right["coverage_estimate"] == 1
    assert wrong["result_confidence"] < LOW_CONFIDENCE and "mentions" not in wrong["suggested_refinement"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [("Where do I live?", "I moved to Lisbon"), ("my allergies", "I'm allergic to bees")],
)
def test_a_related_english_word_finds_the_fact(question, answer):
    facts([answer, "I like jazz"])
    assert found(question) == [answer]


def test_the_speaker_who_is_asked_about_leads():
    event("Ann: Ben, I adopted a parrot", session="a")
    event("Ben: Ann, I adopted a rabbit", session="b")
    event("I adopted a snake, Ann", session="c", metadata={"speaker": "Cy"})
    assert "parrot" in found_events("What did Ann adopt?")[0]
    assert "rabbit" in found_events("What did Ben adopt?")[0]
    assert "snake" in found_events("What did Cy adopt?")[0]


def test_a_reply_is_found_by_the_question_before_it():
    event("Which port does staging use?")
    event("Lunch is here", session="parallel")
    event("It listens on 8443", role="assistant")
    event("Thanks")
    assert set(found_events("staging port")) == {"Which port does staging use?", "It listens on 8443"}
    results = search_events(OWNER, query="staging port")["results"]
    assert min(result["confidence"] for result in results) > LOW_CONFIDENCE
    assert found_events("staging port", session_id="parallel") == []


def test_an_explanation_adds_up_to_the_score():
    facts(["I play the oboe", "I play chess"])
    first, second = search_knowledge(OWNER, query="playing oboe", explain=True)["results"]
    assert sum(first["explanation"]["signals"].values()) == pytest.approx(first["score"], abs=1e-3)
    assert first["explanation"]["matched_terms"] == ["play", "obo"]
    assert first["score"] > second["score"] and first["confidence"] > second["confidence"]


@pytest.mark.parametrize(
    ("known", "unknown"),
    [
        ("Which instrument does Maria play?", "What is Maria's favourite submarine?"),
        ("我的血型是什么？", "我的血压高不高？"),
    ],
)
def test_confidence_follows_the_evidence(known, unknown):
    facts(["Maria plays an instrument, the oboe", "Maria lives in Graz", "Maria hates rain", "我的血型是O型"])
    sure, unsure = (search_knowledge(OWNER, query=query) for query in (known, unknown))
    assert sure["result_confidence"] > LOW_CONFIDENCE > unsure["result_confidence"]
    assert sure["coverage_estimate"] > unsure["coverage_estimate"]
    assert sure["suggested_refinement"] is None and unsure["suggested_refinement"]


def test_a_refinement_names_the_words_that_nothing_holds():
    fact("Maria lives in Graz")
    assert (
        "mentions submarines." in search_knowledge(OWNER, query="Maria's submarines")["suggested_refinement"]
    )


def test_pending_holds_the_matching_captures():
    capture("I moved to Porto")
    capture("I like jazz")
    capture("Porto was rainy", consolidated_at=day("2024-01-01"))
    answer = search_knowledge(OWNER, query="porto")
    assert [pending["content"] for pending in answer["pending"]] == ["I moved to Porto"]
    assert "pending" in answer["suggested_refinement"]


@pytest.mark.model
def test_a_question_about_oneself_is_not_answered_about_another(real_model):
    fact("I moved to Lisbon", said="2024-01-01", domain="profile")
    fact("My sister lives in Munich", domain="people")
    assert found("Where do I live?")[0] == "I moved to Lisbon"
    assert found("Where does my sister live?")[0] == "My sister lives in Munich"


def test_the_newer_of_two_disputed_facts_comes_first():
    older, newer = (
        fact("The staging port is 8443"),
        fact("After the move to the new cluster, staging has port 9443"),
    )
    Conflict.objects.create(older=older, newer=newer)
    assert found("staging port") == [newer.content, older.content]
    Conflict.objects.update(settled_at=day("2026-01-01"))
    assert found("staging port") == [older.content, newer.content]
    Conflict.objects.create(older=older, newer=fact("Port is my favourite wine"))
    assert found("staging port")[0] == older.content
