"""Consolidation with a model: an endpoint on loopback, and the real `claude` against the scripted model."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from benchmarks.updates import consolidate_pairs
from config.health.findings import Level
from config.llm import estimate_tokens
from knowledge.health import check_consolidation
from knowledge.models import Entity, Fact, ModelCall
from tests.support.endpoint import Endpoint, completion
from tests.support.projects import project


def item(number, **fields):
    return {"number": number, "domain": "diet", "importance": 0.6, **fields}


def question(request):
    return json.loads(request.body["messages"][1]["content"])


def file_all(request, **fields):
    return completion(
        {
            "facts": [item(fact["number"], **fields) for fact in question(request)["new_facts"]],
            "summary": "Filed.",
        }
    )


@pytest.fixture
def model(use_provider):
    with Endpoint(file_all) as endpoint:
        use_provider(
            "api", {"FAMILIAR_API_KEY": "key-1"}, api={"base_url": f"{endpoint.url}/v1", "model": "small"}
        )
        yield endpoint


def test_a_good_answer_files_the_facts(model, tell, call, held):
    tell("I avoid animal products")
    ada = [{"name": "Ada", "type": "person", "role": "sister"}, {"name": "Nobody", "type": "person"}]
    fact = item(
        1,
        subdomain="meat",
        entities=ada,
        open_thread="Thank Ada",
        relations=[{"number": 2, "relation": "replaces"}],
    )
    model.answer = lambda request: completion(
        "<think>{hm}</think>```json\n" + json.dumps({"facts": [fact], "summary": "Steak."}) + "\n```"
    )
    result = tell("Ada's steak won me over")
    assert (result["provider"], result["summary"], result["supersessions"], result["open_threads"]) == (
        "api",
        "Steak.",
        1,
        ["Thank Ada"],
    )
    assert held() == ["Ada's steak won me over"]
    assert list(Entity.objects.values_list("name", flat=True)) == ["Ada"]
    assert {"name": "diet", "description": "", "subdomains": ["meat"], "facts": 1} in call("get_schemas")[
        "domains"
    ]
    assert (model.requests[0].path, model.requests[0].headers["Authorization"]) == (
        "/v1/chat/completions",
        "Bearer key-1",
    )


def test_a_model_cannot_reword_a_fact_or_cross_projects(model, tell, held):
    tell("I like tea", project="one")
    model.answer = lambda request: file_all(
        request, content="我喜欢茶", relations=[{"number": 2, "relation": "replaces"}]
    )
    tell("I like cocoa", "I like milk", project="two", domain_hint="drinks")
    assert held()[0] == "I like tea"
    assert set(Fact.objects.filter(project=project("two")).values_list("content", "domain")) == {
        ("I like cocoa", "drinks"),
        ("I like milk", "drinks"),
    }


def test_a_model_s_summary_does_not_outlive_a_retracted_fact(model, tell, call, api):
    model.answer = lambda request: completion({"facts": [item(1)], "summary": "The user keeps bees."})
    tell("I keep bees")
    assert "keeps bees" in api.get("/api/knowledge/resources/briefing").json()["text"]
    call("retract_fact", fact_id=Fact.objects.get().uid)
    assert "bees" not in api.get("/api/knowledge/resources/briefing").json()["text"]


def test_the_updates_benchmark_can_be_pointed_at_a_model(familiar):
    def replace_the_known(request):
        relations = [{"number": 2, "relation": "replaces"}] if question(request)["known_facts"] else []
        return file_all(request, relations=relations)

    with Endpoint(replace_the_known) as endpoint:
        options = {"base_url": endpoint.url, "model": "small"}
        familiar.env["FAMILIAR_PROVIDER"] = "api"
        familiar.configure(intelligence={"api": options})
        pair = {"old": "I avoid animal products", "new": "Steak won me over"}
        assert consolidate_pairs(familiar.start(), [pair]) == ["superseded"]


FAULTS = {
    "not JSON": lambda request: completion("Sure! Here you go."),
    "not a chat completion": lambda request: (200, "<html>"),
    "schema": lambda request: completion({"facts": [item(1, importance=7)], "summary": ""}),
    "at facts": lambda request: completion({"facts": [item(9)], "summary": ""}),
    "HTTP 500": lambda request: (500, "oops"),
    "FAMILIAR_API_KEY": lambda request: (401, "bad key key-1"),
    "cannot be reached": lambda request: None,
}


@pytest.mark.parametrize("reason", [*FAULTS, "timed out"])
def test_the_heuristic_stands_in_and_the_model_revisits(model, tell, call, held, set_options, reason):
    model.answer = FAULTS.get(reason) or (lambda request: model.released.wait() and None)
    set_options(intelligence={"api": {"timeout_ms": 60_000 if reason in FAULTS else 100}})
    result = tell("I avoid animal products", "Steak won me over")
    assert result["provider"] == "heuristic" and reason in result["fallback_reason"]
    assert len(held()) == 2 and ModelCall.objects.count() == 1
    (finding,) = check_consolidation()
    assert finding.level == Level.WARNING and reason in finding.detail

    set_options(intelligence={"api": {"timeout_ms": 60_000}})
    answer = {"facts": [item(1), item(2, relations=[{"number": 1, "relation": "replaces"}])], "summary": ""}
    model.answer = lambda request: completion(answer)
    assert call("consolidate")["supersessions"] == 1
    assert held() == ["Steak won me over"]
    assert set(Fact.objects.values_list("domain", "awaits_model")) == {("diet", False)}
    assert next(check_consolidation()).level == Level.OK


def test_the_model_settles_what_the_heuristic_doubted(model, tell, call, held):
    model.answer = FAULTS["HTTP 500"]
    assert len(tell("I use Vim", "I use Emacs")["conflicts"]) == 1
    model.answer = file_all
    assert call("consolidate")["conflicts"] == [] and len(held()) == 2


@pytest.mark.long
def test_calls_are_batched_counted_and_capped(model, tell, call, held, set_options):
    set_options(intelligence={"max_calls_per_day": 2})
    result = tell(*(f"I read book {number}" for number in range(45)))
    assert (len(model.requests), len(held()), Fact.objects.filter(awaits_model=True).count()) == (2, 45, 5)
    assert "cap of 2" in result["fallback_reason"] and "cap of 2" in next(check_consolidation()).detail
    assert call("get_stats")["model_calls"] == {"last_24_hours": 2, "limit": 2}
    assert "cap of 2" in call("consolidate")["fallback_reason"] and len(model.requests) == 2


def test_a_repeat_costs_no_call(model, tell):
    tell("I like tea")
    assert tell("I like tea")["facts_rejected"] == 1
    assert len(model.requests) == 1


def is_strict(schema):
    parts = schema.get("properties", {})
    closed = not parts or (schema["additionalProperties"] is False and schema["required"] == list(parts))
    return closed and all(map(is_strict, [*parts.values(), *filter(None, [schema.get("items")])]))


@pytest.mark.parametrize(
    "takes",
    [
        lambda form: form.get("json_schema", {}).get("strict") and is_strict(form["json_schema"]["schema"]),
        lambda form: form.get("type") == "json_object",
        lambda form: not form,
    ],
    ids=["strict", "object", "none"],
)
def test_an_endpoint_is_asked_in_the_form_that_it_takes(model, tell, takes):
    model.answer = lambda request: (
        file_all(request) if takes(request.body.get("response_format", {})) else (400, "Invalid parameter")
    )
    assert tell("I like tea")["provider"] == "api" and ModelCall.objects.count() == 1


def test_a_bad_item_costs_only_itself(model, tell):
    acme = [{"name": "Acme", "type": "organization", "role": None}, {"type": "person"}]
    facts = [
        item(1, date=None, entities=acme, relations=[{"number": 99, "relation": "replaces"}]),
        {"number": 2},
    ]
    model.answer = lambda request: completion({"facts": facts, "summary": None})
    assert tell("I work at Acme", "I like tea")["fallback_reason"] is None
    assert [fact["text"] for fact in question(model.requests[1])["new_facts"]] == ["I like tea"]
    assert list(Entity.objects.values_list("name", "type")) == [("Acme", "organisation")]


@pytest.mark.long
def test_every_question_fits_the_context(model, tell, held):
    assert tell(*(f"Note {number}: " + "a long fact, " * 60 for number in range(12)))["provider"] == "api"
    sizes = [
        estimate_tokens("".join(one["content"] for one in sent.body["messages"])) for sent in model.requests
    ]
    assert max(sizes) < 4096 - 200 and len(held()) == 12


def test_a_limited_token_s_fact_is_sorted_beside_nothing_that_it_may_not_read(
    model, tell, call, token_client
):
    tell("I like tea", domain_hint="diet")
    tell("The demo is on Monday", domain_hint="work")
    call("capture_fact", by=token_client(["write"], domains=["work"]), content="I like tea at the demo")
    call("consolidate")
    assert [fact["text"] for fact in question(model.requests[-1])["known_facts"]] == ["The demo is on Monday"]


def test_calls_stamped_by_a_fast_clock_age_from_now(model, tell):
    ModelCall.objects.create(started_at=timezone.now() + timedelta(hours=8))
    tell("I like tea")
    assert ModelCall.objects.count() == 2
    assert not ModelCall.objects.filter(started_at__gt=timezone.now()).exists()


@pytest.mark.parametrize(
    ("provider", "reason"), [("cli", "was not found"), ("api", "No model"), ("oracle", "FAMILIAR_PROVIDER")]
)
def test_a_provider_that_cannot_be_asked(use_provider, tell, held, provider, reason):
    use_provider(provider, cli={"command": "/nowhere/claude"})
    assert reason in tell("I like tea")["fallback_reason"]
    assert reason in next(check_consolidation()).detail
    assert held() == ["I like tea"] and not ModelCall.objects.exists()


def test_the_real_claude_sorts_a_captured_fact(claude, familiar):
    familiar.configure(intelligence={"cli": {"command": claude.binary}})
    claude.model.steps = [{"tool": "StructuredOutput", "input": {"facts": [item(1)], "summary": "Tea."}}]
    familiar.run("capture", "I like tea")
    (familiar.data / ".env").write_text(f"ANTHROPIC_API_KEY=dummy\nANTHROPIC_BASE_URL={claude.model.url}\n")
    result = familiar.json("consolidate", env=claude.env | {"FAMILIAR_PROVIDER": "cli"})
    assert (result["provider"], result["summary"], result["fallback_reason"]) == ("cli", "Tea.", None)
    assert familiar.sql("SELECT content, domain FROM knowledge_fact") == [("I like tea", "diet")]
