"""Capturing facts and events, and what is refused."""

import pytest
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from knowledge.limits import EVENT_LENGTH, FACT_LENGTH
from knowledge.models import Capture, Event

MESSAGE = {"event_type": "message", "role": "user"}


def test_a_capture_shows_at_once(call):
    captured = call("capture_fact", content="I keep bees", capture_context="gardens", session_id="chat-1")
    assert captured["session_id"] == "chat-1"
    (shown,) = call("get_session_context", session_id="chat-1")["facts"]
    assert (shown["id"], shown["content"], shown["capture_context"]) == (
        captured["fact_id"],
        "I keep bees",
        "gardens",
    )
    assert call("get_session_context")["count"] == 0
    assert call("search_knowledge", query="bees")["pending"][0]["id"] == captured["fact_id"]


@pytest.mark.parametrize(
    ("tool", "arguments", "field"),
    [
        ("capture_fact", {}, "content"),
        ("capture_fact", {"content": " \n"}, "content"),
        ("capture_fact", {"content": "x" * (FACT_LENGTH + 1)}, "content"),
        ("capture_fact", {"content": "<private>all of it</private>"}, "content"),
        ("capture_fact", {"content": 7}, "content"),
        ("capture_fact", {"content": "x", "confidence": 1.5}, "confidence"),
        ("capture_fact", {"content": "x", "confidence": True}, "confidence"),
        ("capture_fact", {"content": "x", "importance": -1}, "importance"),
        ("capture_fact", {"content": "x", "occurred_at": "yesterday"}, "occurred_at"),
        ("capture_fact", {"content": "x", "occurred_at": 1700000000}, "occurred_at"),
        ("capture_fact", {"content": "x", "occurred_at": "0001-01-01T00:00:00+14:00"}, "occurred_at"),
        ("capture_fact", {"content": "x", "source_event_id": "nothing"}, "source_event_id"),
        ("capture_fact", {"content": "x", "domain": "work"}, "domain"),
        ("log_event", {**MESSAGE, "role": "robot"}, "role"),
        ("log_event", {**MESSAGE, "content": "x" * (EVENT_LENGTH + 1)}, "content"),
        ("log_event", {**MESSAGE, "metadata": {"x": "x" * 30_000}}, "metadata"),
        ("get_events", {"limit": 501}, "limit"),
        ("get_events", {"session_id": "nothing"}, "session_id"),
        ("search_knowledge", {"query": ""}, "query"),
        ("search_knowledge", {"query": "x", "as_of": "2024-02-30"}, "as_of"),
        ("get_history", {"fact_id": "nothing"}, "fact_id"),
        ("update_fact", {"fact_id": "nothing", "content": "x"}, "fact_id"),
        ("retract_fact", {"fact_id": "nothing"}, "fact_id"),
        ("settle_conflict", {"conflict_id": "nothing", "keep": "both"}, "conflict_id"),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(api, tool, arguments, field):
    response = api.post(f"/api/knowledge/{tool}", arguments)
    assert response.status_code == (404 if arguments.get(field) == "nothing" else 400)
    assert list(response.json()) == [field]
    assert not Capture.objects.exists() and not Event.objects.exists()


def test_a_body_must_be_an_object_or_absent(api):
    assert api.post("/api/knowledge/get_stats", [1]).status_code == 400
    assert api.post("/api/knowledge/get_stats").status_code == 200
    assert "status" in api.get("/api/knowledge/facts?status=gone").json()


def test_secrets_and_private_text_are_not_stored(call):
    text = "Deploy with AWS_SECRET_ACCESS_KEY=hunter2hunter2 <private>and pray</private>"
    call("capture_fact", content=text, capture_context=text)
    call(
        "log_event",
        **MESSAGE,
        content=text,
        content_ref="https://u:hunter2@host/x",
        metadata={"password": "hunter2"},
    )
    stored = str([*Capture.objects.values(), *Event.objects.values()])
    assert "Deploy" in stored and "hunter2" not in stored and "pray" not in stored


def test_events_are_numbered_and_paged_by_conversation(call):
    for number in range(3):
        assert call("log_event", **MESSAGE, content=f"a{number}", session_id="a")["sequence"] == number + 1
    call(
        "log_event",
        event_type="tool_calls",
        role="assistant",
        content=None,
        session_id="b",
        occurred_at="2020-01-01",
    )
    call("capture_fact", content="A capture makes no events")
    (latest,) = call("get_events")["events"]
    assert (latest["session_id"], latest["event_type"], latest["content"]) == ("b", "tool_call", None)
    page = call("get_events", session_id="a", after_sequence=1, limit=1)
    assert (page["total_events"], page["returned"], page["events"][0]["content"]) == (3, 1, "a1")


@pytest.mark.long
def test_an_assistant_gets_events_that_fit_its_context(call):
    for _ in range(20):
        call("log_event", **MESSAGE, content="word " * 10_000)
    assert len(call("get_events")["events"][19]["content"]) == 50_000
    result = call("get_events", headers={"Familiar-Client": "cursor"})
    assert len(str(result)) < 65_000 and result["events"][0]["truncated"]


def test_a_request_id_is_one_token_s_own(call, token_client):
    headers = {"Familiar-Request": "r-1"}
    assert call("capture_fact", content="one", headers=headers) == call(
        "capture_fact", content="one", headers=headers
    )
    call("capture_fact", content="two", headers=headers, by=token_client(["write"]))
    assert Capture.objects.count() == 2


def test_the_threshold_only_enqueues(call, set_options, django_capture_on_commit_callbacks):
    set_options(consolidation={"threshold": 3})
    queued = []
    for number in range(3):
        with django_capture_on_commit_callbacks(execute=True):
            call("capture_fact", content=f"Fact {number}")
        queued.append(OrmQ.objects.count())
    assert queued == [0, 0, 1]
    assert call("get_stats")["pending"] == 3


@pytest.mark.parametrize(("since", "left"), [(1, 1), (2, 2), (3, 0)])
def test_a_queued_job_counts_again(call, set_options, django_capture_on_commit_callbacks, since, left):
    set_options(consolidation={"threshold": 3})
    with django_capture_on_commit_callbacks(execute=True):
        for number in range(3):
            call("capture_fact", content=f"Ada read book {number}")
    job = OrmQ.objects.get()
    call("consolidate")
    for number in range(since):
        call("capture_fact", content=f"Ada lent book {number}")
    import_string(job.func())(*job.args())
    assert call("get_stats")["pending"] == left


def test_the_schema_declares_each_tool_s_arguments(api):
    operation = api.get("/api/schema").json()["paths"]["/api/knowledge/capture_fact"]["post"]
    assert (
        operation["requestBody"]["content"]["application/json"]["schema"]["properties"]["confidence"][
            "maximum"
        ]
        == 1
    )


def test_a_fact_dated_in_the_future_does_not_outrank_a_later_one(tell, disputes):
    tell("I live in Berlin", occurred_at="2099-01-01T00:00:00Z")
    tell("I moved to Lisbon")
    assert disputes() == [("I live in Berlin", "I moved to Lisbon")]
