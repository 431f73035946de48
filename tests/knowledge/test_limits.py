"""Whatever a tool is given, it answers; whatever is stored, an assistant's answer fits its context."""

import json

import pytest

from knowledge import limits
from knowledge.models import Conflict
from knowledge.tools import wire
from knowledge.tools.catalogue import TOOLS
from tests.knowledge.admin.stock import make_fact

ODD = [
    "",
    " ",
    "a\0b",
    "\ud83d",
    "%_\\",
    "9" * 300_000,
    "0001-01-01T00:00:00+23:59",
    -1,
    2**70,
    0.5,
    True,
    [],
    {},
]
ORDINARY = {
    "content": "I keep bees",
    "query": "bees",
    "name": "Ada",
    "topic": "Ada",
    "role": "user",
    "event_type": "message",
    "keep": "both",
}


@pytest.mark.long
@pytest.mark.parametrize("tool", [name for name, tool in TOOLS.items() if tool.arguments.model_fields])
def test_an_odd_argument_is_taken_or_named(api, call, tool):
    fields = TOOLS[tool].arguments.model_fields

    def ordinary():
        given = {name: text for name, text in ORDINARY.items() if name in fields}
        if "fact_id" in fields:
            given["fact_id"] = call("capture_fact", content="I keep wasps")["fact_id"]
        if "conflict_id" in fields:
            given["conflict_id"] = Conflict.objects.create(older=make_fact("A"), newer=make_fact("B")).uid
        return given

    call(tool, **ordinary())
    for field in fields:
        for value in ODD:
            body = json.dumps(ordinary() | {field: value})
            response = api.post(f"/api/knowledge/{tool}", body, content_type="application/json")
            refusals = (400, 404) if field.endswith("_id") else (400,)
            refused = response.status_code in refusals and list(response.json()) == [field]
            assert response.status_code == 200 or refused, (field, repr(value)[:40], response.content[:200])
    call("consolidate")
    assert call("get_stats")["pending"] == 0


@pytest.mark.long
def test_results_fit_a_context_window(call, tell):
    def long(number, length=limits.FACT_LENGTH):
        return (f"Ada likes bees and Bob{number} likes wasps. " * 400)[:length]

    metadata = {"note": long(0, limits.METADATA_LENGTH - 100)}
    for number in range(25):
        event = call("log_event", event_type="message", role="tool", content=long(number), metadata=metadata)
        context = {"capture_context": long(0, limits.CONTEXT_LENGTH), "source_event_id": event["event_id"]}
        fact_id = call("capture_fact", content=long(number), domain_hint="profile", **context)["fact_id"]
    call("consolidate")
    for number in range(100, 125):
        fact_id = call("update_fact", fact_id=fact_id, content=long(number))["fact_id"]
        call("capture_fact", content=long(number + 100))
    given = ORDINARY | {"fact_id": fact_id, "limit": 100, "session_id": event["session_id"]}
    sizes = {}
    for name, tool in TOOLS.items():
        if tool.reads_only:
            arguments = {field: given[field] for field in tool.arguments.model_fields if field in given}
            result = call(name, headers={wire.CLIENT: "assistant"}, **arguments)
            sizes[name] = len(json.dumps(result, ensure_ascii=False))
    assert {name: size for name, size in sizes.items() if size > limits.RESULT_LENGTH} == {}
    whole = call("search_knowledge", query="bees")
    assert len(whole["results"][0]["fact"]["content"]) == limits.FACT_LENGTH and "truncated" not in whole
    cut = call("search_knowledge", query="bees", headers={wire.CLIENT: "assistant"})
    assert cut["truncated"] and len(cut["results"]) == len(whole["results"])
