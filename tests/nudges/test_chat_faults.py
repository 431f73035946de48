"""The companion with a model that misbehaves, and a person who changes their mind."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test import Client

from config import llm
from knowledge.models import Event
from nudges.models import Attempt, Backend, Nudge, Phone, Turn
from nudges.replies import StreamError
from nudges.services import delete_nudge, save_nudge
from tests.nudges.conftest import KEY, SET_UP, outcomes, status
from tests.support.chat import Model, calls, event

HALF = "Take the tablets, but never together with"


def refusal(message, status=400, **more):
    return {"status": status, "body": {"error": {"message": message, **more}}}


@pytest.mark.long
@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_a_cut_reply_is_marked_and_never_pushed(admin_client, clock, chat, model, nudge, phone, finish):
    model.reply, model.finish = HALF, finish
    with pytest.raises(StreamError, match="incomplete"):
        chat.say("How do I take them?")
    assert (chat.messages[-1]["content"], chat.messages[-1]["cut"]) == (HALF, True)
    assert "This reply is incomplete" in admin_client.get(f"/chat/{chat.id}").text
    assert not Event.objects.filter(role="assistant").exists()

    clock.run(minutes=51)
    assert (outcomes(nudge), phone.requests, chat.said.count(HALF)) == (["failed"], [], 1)


def test_calls_of_a_cut_reply_are_not_made(chat, model):
    model.script, model.finish = [calls(("remind_me", {"text": "Tea", "in_minutes": 5}))], "length"
    with pytest.raises(StreamError, match="incomplete"):
        chat.say("Remind me")
    assert chat.calls == []


@pytest.mark.parametrize("refused", [refusal("Not allowed", code="content_filter"), refusal("No", 403)])
def test_a_refused_message_is_left_out_of_later_requests(chat, model, refused):
    model.reply = lambda asked: refused if "zorblax" in json.dumps(asked) else "Fine"
    with pytest.raises(StreamError):
        chat.say("Tell me about zorblax")
    assert (chat.say("Something else"), len(model.requests)) == ("Fine", 2)
    assert chat.said == ["Tell me about zorblax", "Something else", "Fine"]


def test_a_fact_that_the_filter_objects_to_does_not_end_the_chat(api, chat, model):
    api.post("/api/knowledge/capture_fact", {"content": "My name is Zorblax"})
    model.reply = lambda asked: refusal("Content Exists Risk") if "Zorblax" in str(asked) else "Fine"
    assert (chat.say("Hello"), len(model.requests)) == ("Fine", 2)


@pytest.mark.long
@pytest.mark.parametrize(
    "too_long",
    [
        refusal("This model's maximum context length is 4096 tokens. Reduce the messages or functions."),
        refusal("the request exceeds the available context size, try increasing it", 500),
        {"status": 413},
    ],
)
def test_requests_shrink_to_what_the_model_takes(chat, model, too_long):
    def size(asked):
        return llm.estimate_tokens(json.dumps(asked))

    model.reply = lambda asked: too_long if size(asked) > 4096 else "Noted."
    for number in range(8):
        assert chat.say(f"{number} " + "word " * 250) == "Noted."
    assert sum(size(asked) > 4096 for asked in model.asked) == 1
    assert "recall" in model.offered and model.prompts[-1][-3]["content"].startswith("6 ")


@pytest.mark.parametrize("reply", ["NO_REPLY", "**No_reply**", "NO_REPLY. The user seems busy."])
def test_a_declined_message_gets_no_bubble(admin_client, chat, model, reply):
    model.reply = reply
    assert (chat.say("ok"), chat.said) == ("", ["ok"])
    assert "theirs" not in admin_client.get(f"/chat/{chat.id}").text


@pytest.mark.parametrize("reply", ["No", "NO_REPLY is how I stay silent.", "It answers NO_REPLY"])
def test_a_reply_that_only_resembles_declining_is_shown(chat, model, reply):
    model.reply = reply
    assert chat.say("What does it say?") == reply


@pytest.mark.long
def test_the_mark_is_dropped_from_a_reply(clock, chat, model, nudge, phone):
    model.reply = "[nudge] 你好呀"
    assert chat.say("在吗") == "你好呀"
    clock.run(minutes=51)
    assert (phone.pushed[0]["body"], chat.said[-1]) == ("你好呀", "你好呀")


@pytest.mark.long
def test_the_same_sentence_is_pushed_once_in_a_silence(clock, chat, model, nudge, phone):
    chat.say("Hello")
    model.script = ["How is it going?", "How is it going?", "how is it going"]
    clock.run(minutes=151)
    assert (outcomes(nudge), len(phone.requests)) == (["replied", "no_reply", "no_reply"], 1)
    assert chat.said.count("How is it going?") == 1


@pytest.mark.long
def test_errors_are_retried_in_one_row_and_use_up_no_cap(clock, chat, model, nudge, phone):
    Nudge.objects.update(max_per_day=2, max_unanswered=2)
    chat.say("Hello")
    in_stream = {"body": event({"error": {"message": "Overloaded"}}), "content_type": "text/event-stream"}
    model.script = [in_stream, in_stream, {"status": 503}, {"status": 401}, "First", "Second"]
    clock.run(minutes=200)
    assert outcomes(nudge) == ["not_sent", "replied", "replied"]
    assert [pushed["body"] for pushed in phone.pushed] == ["First", "Second"]


@pytest.mark.long
def test_deleting_the_latest_conversation_does_not_lengthen_the_silence(api, clock, chat, model, nudge):
    nudge.enabled, nudge.message = False, "Silent for {{silence}}"
    save_nudge(nudge=nudge)
    chat.say("Good morning")
    clock.run(hours=9)
    chat.start()
    chat.say("Good evening")
    api.delete(chat.url)
    nudge.enabled = True
    save_nudge(nudge=nudge)
    clock.run(minutes=49)
    assert outcomes(nudge) == []
    clock.run(minutes=2)
    assert "Silent for 50 minutes" in model.prompts[-1][-1]["content"]


@pytest.mark.long
@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("fails", [False, True])
def test_a_nudge_that_goes_while_its_reply_is_written_is_dropped(
    caplog, clock, chat, model, nudge, phone, monkeypatch, is_deleted, fails
):
    def change_of_mind():
        Nudge.objects.update(enabled=False)
        if is_deleted:
            delete_nudge(nudge=nudge)

    def stream(*arguments, **fields):
        change_of_mind()
        return real_stream(*arguments, **fields)

    chat.say("Hello")
    real_stream, model.refusal = llm.stream, {"status": 503} if fails else None
    monkeypatch.setattr(llm, "stream", stream)
    clock.run(minutes=51)
    assert (Turn.objects.count(), phone.requests, caplog.text) == (1, [], "")
    assert [attempt.outcome for attempt in Attempt.objects.all()] == ([] if is_deleted else ["not_sent"])


@pytest.mark.parametrize("fault", [{"refusal": {"status": 503}}, {"ending": False}, {"finish": "length"}])
def test_a_good_reply_outlives_a_retry_that_fails(admin_client, chat, model, fault):
    good = chat.say("Hello")
    vars(model).update(fault, reply="Another go")
    with pytest.raises(StreamError):
        chat.retry()
    assert chat.said == ["Hello", good]
    assert "this reply was kept" in admin_client.get(f"/chat/{chat.id}").text


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("asia/shanghai", "Asia/Shanghai"), ("new york", "America/New_York"), ("utc", "UTC"), ("Beijing", "")],
)
def test_a_time_zone_is_understood_or_named(admin_client, api, nudge, typed, stored):
    fields = {"name": "n", "backend": nudge.backend_id, "message": "Hi", "interval_min": 5, "interval_max": 5}
    Nudge.objects.update(time_zone="Europe/Oslo", snoozed_until="2026-04-01T00:00Z")
    page = admin_client.post(f"/admin/nudges/nudge/{nudge.pk}/change/", fields | {"time_zone": typed})
    assert ("Enter a time zone" in page.text) == (not stored)
    assert Nudge.objects.get().time_zone == (stored or "Europe/Oslo")
    answer = api.patch(f"/api/nudges/{nudge.pk}", {"time_zone": typed})
    assert (answer.status_code, Nudge.objects.get().time_zone) == (
        200 if stored else 400,
        stored or "Europe/Oslo",
    )


@pytest.mark.long
def test_a_push_is_plain_text_with_a_whole_address(clock, chat, model, nudge, phone):
    chat.say("Hello")
    model.reply = (
        "## Today\n\n**Two** things & [a link](https://example.com):\n\n- `a < b`\n- **注意：**别迟到"
    )
    clock.run(minutes=51)
    assert phone.pushed[0]["body"] == "Today\nTwo things & a link:\n• a < b\n• 注意：别迟到"
    assert phone.pushed[0]["url"] == f"http://127.0.0.1:7411/chat/{chat.id}"


def test_a_typed_mark_is_the_persons_message(admin_client, clock, chat, model, nudge):
    message = {"conversation_id": chat.id, "message": "[nudge] what is this?"}
    list(admin_client.post("/api/chat/gateway/send", message, "application/json").streaming_content)
    assert "[nudge] what is this?" in admin_client.get(f"/chat/{chat.id}").text
    assert not model.prompts[0][-1]["content"].startswith("[nudge]") and chat.messages[0]["typed"]
    clock.run(minutes=1)
    assert (status(nudge).reason, status(nudge).unanswered) == ("waiting", 0)


@pytest.mark.long
def test_a_conversation_is_unread_from_a_nudge_until_it_is_opened(
    admin_client, api, clock, chat, model, nudge
):
    chat.say("Hello")
    model.script = ["NO_REPLY", "Still there?"]
    for is_unread in (False, True):
        clock.run(minutes=50, seconds=1)
        assert api.get(chat.url).json()["unread"] is is_unread
        assert ("Unread" in admin_client.get("/chat/").text) is is_unread
    admin_client.get(f"/chat/{chat.id}")
    assert "Unread" not in admin_client.get("/chat/").text


def test_a_failed_set_up_keeps_the_key_without_showing_it(admin_client, model):
    model.script = [refusal("No such model", 404)] * 2
    for token in (KEY, "", ""):
        page = admin_client.post(SET_UP, {"url": model.url, "token": token, "model": "m"}, follow=True)
        assert KEY not in page.text
    assert Backend.objects.get().token == KEY and KEY not in str(dict(admin_client.session))


@pytest.mark.parametrize("is_same_host", [True, False])
def test_a_kept_key_goes_only_to_the_host_that_it_was_typed_for(admin_client, model, is_same_host):
    with Model() as other:
        first = model if is_same_host else other
        first.script = [refusal("No such model", 404)]
        admin_client.post(SET_UP, {"url": first.url, "token": KEY, "model": "m"})
    admin_client.post(SET_UP, {"url": f"{model.url}/v1", "token": "", "model": "m"})
    assert Backend.objects.get().token == (KEY if is_same_host else "")


def test_a_phone_is_not_told_what_a_program_on_this_machine_answers(admin_client, chat, push):
    phone = Client()
    phone.get(admin_client.post(SET_UP, {"invite": ""}).context["link"])
    push.routes["/private"] = lambda request: request.reply("The ledger", status=400)
    channel = {"name": "p", "kind": "web-push", "address": f"{push.url}/private", "keys": push.keys}
    made = phone.post("/api/chat/subscriptions", channel, "application/json").json()
    answer = phone.post(f"/api/chat/subscriptions/{made['id']}/test")
    assert answer.json()["detail"] == "The push failed: HTTP 400"


def test_only_the_exact_mark_makes_an_old_turn_a_nudge(chat):
    for message in ("[nudge] Say hi", "[Nudge] is a good name"):
        chat.say(message, typed=True)
    migration = import_module("nudges.migrations.0004_describe_old_turns")
    migration.describe_old_turns(apps, connection.schema_editor())
    assert [turn.origin for turn in Turn.objects.all()] == ["nudge", "person"]


def test_phones_stay_listed_when_the_backend_is_deleted(admin_client, api, chat):
    phone = Phone.objects.create(name="Android", digest="d", joined=True)
    delete = f"/admin/nudges/backend/{chat.backend.pk}/delete/"
    assert "conversations first" in admin_client.post(delete, {"post": "yes"}).text
    api.delete(chat.url)
    admin_client.post(delete, {"post": "yes"})
    assert not Backend.objects.exists() and "Android" in admin_client.get(SET_UP).text
    admin_client.post(SET_UP, {"log_out": phone.pk})
    assert not Phone.objects.exists()
