import json

import pytest

from config.accounts.grants import OWNER
from knowledge.search import health
from knowledge.search.embedding.loading import fetch_models, load_model
from knowledge.search.ranking import LOW_CONFIDENCE
from knowledge.search.services import search_knowledge
from tests.knowledge.search.rows import capture, event, fact, facts, found, found_events

pytestmark = pytest.mark.django_db

LIFE = [
    "I have a golden retriever called Max",
    "I work as a nurse at the city hospital",
    "I am allergic to peanuts",
    "My flat is in Lisbon",
    "I drive a Toyota Corolla",
    "我住在北京",
    "我喜欢吃火锅",
]


@pytest.mark.model
def test_the_default_model_matches_by_meaning(real_model):
    facts(LIFE)
    answers = {
        "Do I own a dog?": LIFE[0],
        "What is my profession?": LIFE[1],
        "Which foods must I avoid?": LIFE[2],
        "What car is mine?": LIFE[4],
        "What can't I eat?": LIFE[2],
    }
    assert {question: found(question)[0] for question in answers} == answers


@pytest.mark.model
def test_something_never_mentioned_gets_no_confidence(real_model):
    facts(LIFE)
    for question in ("Who won the 1998 chess olympiad?", "What is my favourite opera?"):
        answer = search_knowledge(OWNER, query=question)
        assert answer["mode"] == "hybrid" and answer["result_confidence"] < LOW_CONFIDENCE
        assert answer["suggested_refinement"]


@pytest.mark.model
@pytest.mark.parametrize("name", ["INV-20917", "eu-west-17", "retry_limit_17"])
def test_an_exact_name_beats_its_lookalikes(real_model, name):
    fact(f"Dana said last spring that {name} was the reason for the long delay", said="2020-01-01")
    facts(f"{name[:-2]}{number} is done" for number in range(18, 48))
    assert name in found(name)[0] and name in found(f"Is {name} finished?")[0]
    assert search_knowledge(OWNER, query=f"{name[:-2]}99")["result_confidence"] < LOW_CONFIDENCE


@pytest.mark.model
def test_an_english_model_has_no_say_on_chinese(real_model):
    facts(LIFE)
    assert not load_model().models[0].is_multilingual
    assert search_knowledge(OWNER, query="北京")["mode"] == "keyword-only"
    assert found("北京") == ["我住在北京"]
    assert not {"我住在北京", "我喜欢吃火锅"} & set(found("Chinese characters, China"))


@pytest.mark.parametrize(
    ("model", "reason"),
    [("", "No embedding model"), ("Xenova/all-MiniLM-L6-v2", "not downloaded"), ("./missing", "must hold")],
)
def test_without_a_model_search_says_it_is_keyword_only(set_options, model, reason):
    set_options(search={"model": model})
    fact("I keep bees")
    answer = search_knowledge(OWNER, query="bees")
    assert len(answer["results"]) == 1 and answer["mode"] == "keyword-only"
    assert "keyword-only" in answer["notice"] and reason in answer["notice"]


def test_a_damaged_model_is_reported(set_options, tmp_path):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("{")
    set_options(search={"model": str(tmp_path)})
    assert "cannot be loaded" in search_knowledge(OWNER, query="bees")["notice"]
    finding = next(health.check_search())
    assert finding.level == "warning" and "cannot be loaded" in finding.detail


def test_an_endpoint_gets_the_key_and_no_secret_or_tool_output(endpoint, settings, monkeypatch):
    monkeypatch.setitem(settings.ENV.ENVIRON, "FAMILIAR_EMBEDDING_API_KEY", "k-123")
    event("My dog barks")
    event("car.py: 3 passed", role="tool", event_type="tool_result")
    assert found_events("puppy at https://me:hunter2secret@example.org") == ["My dog barks"]
    assert set(endpoint.keys) == {"Bearer k-123"}
    assert not [text for text in endpoint.texts if "hunter2secret" in text or "passed" in text]


def test_pending_captures_match_by_meaning(endpoint):
    capture("My dog barks")
    capture("My car is red")
    assert [one["content"] for one in search_knowledge(OWNER, query="puppy")["pending"]] == ["My dog barks"]


@pytest.mark.parametrize(
    "reply",
    [
        (500, "{}"),
        (400, "{}"),
        (200, "<html>"),
        (200, '{"data": []}'),
        (200, '{"data": [{"embedding": [1, 2]}]}'),
        (200, json.dumps({"data": [{"embedding": [float("nan")] * 256}]})),
    ],
)
def test_a_failing_endpoint_loses_nothing(endpoint, monkeypatch, reply):
    load_model()
    fact("My dog barks")
    endpoint.reply = reply
    answer = search_knowledge(OWNER, query="dog")
    assert len(answer["results"]) == 1 and answer["mode"] == "keyword-only"
    asked = len(endpoint.keys)
    assert found("dog") == ["My dog barks"] and len(endpoint.keys) == asked

    endpoint.reply = None
    fetch_models()
    assert found("puppy") == ["My dog barks"]
    assert next(health.check_search()).level == "ok"


def test_one_refused_text_holds_up_no_other(endpoint):
    endpoint.refused = "My car is unspeakable"
    facts(["My dog barks", endpoint.refused])
    answer = search_knowledge(OWNER, query="puppy")
    assert len(answer["results"]) == 1 and answer["notice"] is None


def test_a_new_model_replaces_the_old_ones_vectors(endpoint, set_options):
    fact("My dog barks")
    assert found("puppy") == ["My dog barks"]
    endpoint.dimensions = 128
    set_options(search={"model": "another"})
    assert found("puppy") == ["My dog barks"]
    assert endpoint.texts.count("My dog barks") == 2
