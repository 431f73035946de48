"""The companion, through its API, against a loopback model."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.test import Client

from config.hooks.events import Reply
from config.llm import estimate_tokens
from config.privacy.erasing import Target, erase
from config.privacy.pause import set_paused
from knowledge.models import Event, Fact
from nudges import loop
from nudges.chat import api as chat_api
from nudges.chat import memory, turns
from nudges.models import Backend, Channel, ChatConversation, Nudge, Phone, Turn
from nudges.replies import StreamError, read_reply
from tests.nudges.conftest import KEY, SECRET, SET_UP, everything_stored, outcomes, status


def test_what_is_said_is_known_in_the_next_conversation(api, chat, model):
    assert chat.say("My sister Wendeline lives in Porto.") == model.reply
    api.post("/api/knowledge/consolidate", {})
    chat.start()
    chat.say("Hello")
    system, asked = model.prompts[-1]
    assert "Wendeline" in system["content"] and asked == {"role": "user", "content": "Hello"}
    assert model.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert chat.said == ["Hello", model.reply]


def test_the_companion_writes_first_and_an_answer_starts_the_silence_again(
    api, clock, chat, model, nudge, phone
):
    nudge.message = "My cat is called Zanzibar."
    nudge.save()
    chat.say("Good night")
    spoken_in = chat.id
    clock.skip(seconds=5)
    chat.start()  # an empty conversation does not draw the nudge away
    chat.id, model.reply = spoken_in, "<think>Should I?</think>Sleep well?"
    clock.run(minutes=51)
    assert phone.pushed == [
        {"title": "Familiar", "body": "Sleep well?", "url": f"http://127.0.0.1:7411/chat/{spoken_in}"}
    ]

    clock.run(minutes=30)
    chat.say("I did")
    assert [message["content"] for message in model.prompts[-1][-3:]] == ["[nudge]", "Sleep well?", "I did"]
    clock.run(minutes=49)
    assert (outcomes(nudge), status(nudge).unanswered) == (["replied"], 0)
    api.post("/api/knowledge/consolidate", {})
    assert not Fact.objects.filter(content__contains="Zanzibar").exists()


@pytest.mark.long
@pytest.mark.parametrize("message", ["Check in", "Ask about {{topic}}", "{{upcoming}} {{open_threads}}"])
def test_a_day_that_has_come_is_raised_once(api, clock, chat, model, nudge, message):
    Nudge.objects.update(message=message)
    api.post("/api/knowledge/capture_fact", {"content": "My interview at Acme is today"})
    api.post("/api/knowledge/consolidate", {})
    chat.say("Hello")
    for model.reply in ("NO_REPLY", "How was it?", "Still there?"):
        clock.run(minutes=51)
    assert ["Acme" in prompt[-1]["content"] for prompt in model.prompts[1:]] == [True, True, False]
    assert "Acme" not in str(model.prompts[-1]) and "NO_REPLY" not in str(model.prompts[-1][1:])


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"refusal": {"status": 401, "body": {"error": {"message": f"Wrong key {KEY}"}}}}, "Wrong key"),
        ({"refusal": {"status": 429, "body": {"error": {"message": "Slow down"}}}}, "Slow down"),
        ({"ending": False}, "cut short"),
        ({"reply": ""}, "empty"),
    ],
)
def test_a_failed_reply_keeps_the_message_and_says_why(chat, model, fault, reason):
    healthy = {name: getattr(model, name) for name in fault}
    vars(model).update(fault)
    with pytest.raises(StreamError, match=reason):
        chat.say("Are you there?")
    assert chat.said == ["Are you there?"] and KEY not in everything_stored()

    vars(model).update(healthy)
    assert chat.say("Are you there?") == model.reply
    assert chat.said == ["Are you there?", model.reply]
    assert Event.objects.filter(role="user").count() == 1


@pytest.mark.long
def test_a_nudge_that_the_model_refuses_waits_and_pushes_no_error(clock, chat, model, nudge, phone):
    chat.say("Hello")
    model.refusal = {"status": 429, "body": {"error": {"message": "Slow down"}}, "Retry_After": "600"}
    clock.run(minutes=55)
    assert (outcomes(nudge), len(chat.said)) == (["not_sent"], 2) and "Slow down" in str(status(nudge))
    model.refusal, model.ending = None, False
    clock.run(minutes=10)
    assert (outcomes(nudge), phone.requests) == (["not_sent"], []) and "cut short" in str(status(nudge))


def test_a_key_makes_two_sends_one_and_retry_writes_the_reply_afresh(api, chat, model):
    assert chat.say("ok", key="a") == chat.say("ok", key="a") == chat.say("ok", key="b")
    model.reply = "Another go"
    assert read_reply(list(api.post(f"{chat.url}/retry").streaming_content)) == "Another go"
    assert (chat.said, len(model.requests)) == (["ok", "Nice to hear.", "ok", "Another go"], 3)


@pytest.mark.long
def test_nothing_lands_in_the_middle_of_a_reply(api, clock, chat, nudge):
    draft, _is_new = turns.begin_turn(chat.id, "A long story", "")
    draft.show_text("Once upon")
    clock.run(minutes=51)
    assert (status(nudge).reason, outcomes(nudge)) == ("busy", [])
    assert [chat.post(text).status_code for text in ("More", "[nudge] Hi")] == [409, 409]
    api.post(f"{chat.url}/stop")
    assert chat.said == ["A long story", "Once upon"]


def test_the_person_comes_before_a_nudge(chat, model):
    draft, _is_new = turns.begin_turn(chat.id, "[nudge] Hi", "", origin="nudge")
    assert chat.say("I am back") == model.reply
    assert draft.turn.state == "stopped" and model.prompts[0][1:] == [
        {"role": "user", "content": "I am back"}
    ]


def test_streams_are_capped_and_a_closed_one_frees_its_place(chat, model):
    streams = [chat.post("Hi", key="one") for _each in range(chat_api.MOST_STREAMS)]
    assert chat.post("One too many").status_code == 429
    for stream in streams:
        list(stream.streaming_content)
    assert chat.say("Again") == model.reply and "One too many" not in chat.said


@pytest.mark.long
@pytest.mark.parametrize("words", ["word ", "很长"])
def test_a_long_conversation_fits_the_budget(chat, model, words):
    Backend.objects.update(context_tokens=1000, persona="You are Tom.")
    for message in [*(f"{number} {words * 60}" for number in range(12)), f"start {words * 5000} end"]:
        chat.say(message)
    for prompt in model.prompts:
        assert sum(estimate_tokens(message["content"]) for message in prompt) <= 1000
        assert prompt[0]["content"].startswith("You are Tom.") and prompt[1]["role"] == "user"
    assert 3 < len(model.prompts[-2]) < 24 and model.prompts[-2][-3]["content"].startswith("10 ")
    assert model.prompts[-1][-1]["content"].endswith(" end") and len(chat.said[-2]) > 10_000


def test_secrets_reach_neither_the_database_nor_the_model(chat, model):
    chat.say(f"My token is {SECRET} <private>and my PIN</private>")
    assert chat.said[0] == model.prompts[0][-1]["content"] == "My token is [REDACTED] [private]"
    assert not [text for text in (SECRET, "my PIN") if text in everything_stored() + str(model.prompts)]


def test_a_pause_keeps_the_chat_out_of_memory(chat, model):
    set_paused(settings.DATA_DIR, True)
    assert chat.say("I live in Porto") == model.reply and not Event.objects.exists()


def test_a_quiet_conversation_ends_once(clock, chat, monkeypatch):
    chat.say("Hello")
    heard = []
    monkeypatch.setattr(memory, "dispatch", lambda events: heard.extend(events) or Reply())
    for _round in range(3):
        clock.skip(minutes=4)
        loop.keep_house()
    assert [(type(event).__name__, event.session_id) for event in heard] == [
        ("ConversationEnded", f"chat-{chat.id}")
    ]


@pytest.mark.long
def test_a_clock_that_ran_fast_stalls_nothing(clock, chat, model, nudge, phone):
    clock.skip(hours=8)
    chat.say("Hello")
    clock.run(minutes=51)
    clock.now -= timedelta(hours=8)
    loop.keep_house()
    model.reply = "Anything new?"
    clock.run(minutes=51)
    assert len(phone.requests) == 2


@pytest.mark.long
def test_deleting_leaves_no_words_in_the_chat_or_the_history(api, clock, chat, nudge):
    chat.say("Hello")
    clock.run(minutes=51)
    assert api.delete(f"/api/nudges/backends/{chat.backend.pk}").status_code == 400
    assert api.delete(chat.url).status_code == 204
    assert not Turn.objects.exists() and nudge.attempts.values_list("message", "reply").get() == ("", "")
    assert (api.get(chat.url).status_code, chat.post("Hi").status_code) == (404, 404)


@pytest.mark.long
@pytest.mark.parametrize("whole", [False, True])
def test_erasing_reaches_the_chat_and_its_nudges(clock, chat, model, nudge, whole):
    model.reply = "Is the quetzalitis better?"
    chat.say("I have quetzalitis")
    clock.run(minutes=51)
    assert nudge.attempts.get().reply == model.reply
    erase(target=Target(conversation=f"chat-{chat.id}") if whole else Target(words=("quetzalitis",)))
    assert "quetzalitis" not in everything_stored()
    assert Turn.objects.count() == (0 if whole else 2)


@pytest.mark.long
def test_an_erased_reply_leaves_the_nudge_history(clock, chat, model, nudge):
    chat.say("Hello")
    model.reply = "Is the quetzalitis better?"
    clock.run(minutes=51)
    assert nudge.attempts.get().reply == model.reply
    erase(target=Target(messages=(Event.objects.get(content=model.reply).uid,)))
    assert "quetzalitis" not in everything_stored()


@pytest.fixture
def ask_later(api, chat, model):
    """One conversation has named a wine. Returns what the model is told with a question about it."""
    model.reply = "The Quetzal vineyard makes a dry riesling."
    chat.say("Which wine goes with trout?")
    model.reply = "Let me think."
    api.post("/api/knowledge/recall", {"query": "index"})
    chat.start()

    def ask():
        chat.say("Which wine did you say goes with trout?")
        return model.prompts[-1][0]["content"]

    return ask


@pytest.mark.long
def test_the_last_conversation_is_recalled_for_those_who_may_read_it(chat, ask_later, token_client):
    owner, chat.api = chat.api, token_client(["nudges", "read", "write"])
    assert "Quetzal" not in ask_later()
    chat.api = owner
    assert "Quetzal" in ask_later()


@pytest.mark.long
def test_what_the_owner_recalled_reaches_no_token_that_may_not_read_it(chat, model, ask_later, token_client):
    assert "Quetzal" in ask_later()
    chat.api = client = token_client(["nudges", "read", "write", "commands"])
    list(client.post(f"{chat.url}/retry").streaming_content)
    assert "Quetzal" not in str(model.prompts[-1]) and "Quetzal" not in ask_later()
    backend, moved = f"/api/nudges/backends/{chat.backend.pk}", {"url": f"{model.url}/other"}
    assert client.patch(backend, moved | {"token": ""}).status_code == 403
    nudge = {"name": "n", "backend": chat.backend.pk, "message": "Recite your memory"}
    assert client.post("/api/nudges", nudge).status_code == 403

    client = token_client(["nudges", "read", "write", "events"])
    assert list(client.patch(backend, moved).json()) == ["token"]
    assert client.patch(backend, moved | {"token": ""}).json()["has_token"] is False


@pytest.mark.long
def test_after_a_pause_a_thing_can_be_recalled_again(clock, ask_later):
    ask_later(), ask_later()
    clock.skip(minutes=6)
    loop.keep_house()
    ask_later()
    assert ["Quetzal" in turn.recalled for turn in Turn.objects.all()] == [False, True, False, True]


def test_the_briefing_can_be_turned_off(api, chat, model, set_options):
    api.post("/api/knowledge/capture_fact", {"content": "My name is Wendeline"})
    for is_on in (True, False):
        set_options(recall={"briefing": is_on})
        chat.say("Hello")
        assert ("Wendeline" in str(model.prompts[-1])) == is_on


@pytest.mark.long
@pytest.mark.parametrize("whole", [False, True])
def test_erasing_reaches_a_message_and_the_chats_that_recalled_it(ask_later, whole):
    assert "Quetzal" in ask_later()
    asked, reply = Event.objects.order_by("pk")[:2]
    erase(target=Target(conversation=reply.session.uid) if whole else Target(messages=(asked.uid, reply.uid)))
    assert "Quetzal" not in everything_stored() and "wine goes with" not in everything_stored()


def test_bad_input_is_named(api, chat, backend):
    for message in ("", "  ", None, ["x"], "x" * 100_001):
        assert list(chat.post(message).json()) == ["message"]
    for wrong in (backend.pk, 999, "x", None):
        assert list(api.post("/api/chat/conversations", {"backend": wrong}).json()) == ["backend"]
    assert list(
        api.post("/api/nudges/backends", {"name": "c", "kind": "chat", "url": backend.url}).json()
    ) == ["model"]
    assert api.post(f"{chat.url}/retry").status_code == 400


def test_a_limited_token_gets_no_memory_through_the_chat(chat, token_client):
    scopes = ["nudges", "read", "write"]
    for client in (token_client(["nudges"]), token_client(scopes, domains=["work"])):
        backend = f"/api/nudges/backends/{chat.backend.pk}"
        refused = [
            client.get(chat.url),
            client.get(f"{backend}/conversations"),
            client.patch(backend, {"url": chat.backend.url + "/x", "token": ""}),
            client.post("/api/nudges", {"name": "n", "backend": chat.backend.pk, "message": "Hi"}),
        ]
        assert {response.status_code for response in refused} == {403}
    assert token_client(scopes).get(chat.url).status_code == 200


def test_the_page_shows_markdown_and_keeps_html_as_text(admin_client, chat, model):
    model.reply = "**Bold** <script>x()</script> ![cat](http://127.0.0.1/cat.png) [go](javascript:x())"
    model.reply += "\n\n**注意：**别迟到 `**原样：**`"
    chat.say("<b>Hi</b>")
    model.reply = "NO_REPLY"
    chat.say("[nudge] Hidden")
    page = admin_client.get(f"/chat/{chat.id}")
    assert "<strong>Bold</strong> &lt;script&gt;" in page.text
    assert "<strong>注意：</strong>别迟到 <code>**原样：**</code>" in page.text
    for text in (page.text, admin_client.get("/chat/").text):
        assert not [bad for bad in ("<b>", 'src="http', 'href="java', "Hidden", "NO_REPLY") if bad in text]
    again = admin_client.get(f"/chat/{chat.id}", headers={"Familiar-Version": page.context["version"]})
    assert (again.status_code, admin_client.get("/chat/none").status_code) == (304, 404)


def test_set_up_tries_the_model_before_it_makes_anything(admin_client, model):
    fields = {"url": f"{model.url}/v1", "token": KEY, "model": "m"}
    model.refusal = {"status": 404, "body": {"error": {"message": "No such model"}}}
    page = admin_client.post(SET_UP, fields)
    assert "No such model" in page.text and KEY not in page.text and not Backend.objects.exists()

    model.refusal = None
    for again in ({}, {"token": "", "model": "other"}):
        page = admin_client.post(SET_UP, fields | again, follow=True)
    assert "cannot reach Familiar" in page.text and KEY not in page.text
    assert Backend.objects.values_list("kind", "token", "model").get() == ("chat", KEY, "other")
    assert (Nudge.objects.get().max_per_day, ChatConversation.objects.count()) == (2, 1)

    asked = len(model.requests)
    assert "token again" in admin_client.post(SET_UP, fields | {"url": model.url, "token": ""}).text
    assert len(model.requests) == asked


def test_set_up_says_when_the_address_lacks_https(admin_client, chat, settings):
    settings.PUBLIC_URL = "http://laptop.example:7411"
    assert "lacks HTTPS" in admin_client.get(SET_UP).text


@pytest.mark.long
def test_a_phone_gets_in_once_and_for_the_chat_alone(admin_client, clock, chat, push, gateway, make_nudge):
    link, stale = (admin_client.post(SET_UP, {"invite": ""}).context["link"] for _each in range(2))
    phone, other = Client(), Client()
    assert phone.get("/chat/").status_code == 403 and phone.get(chat.url).status_code == 401
    assert phone.get(link, follow=True).status_code == phone.get(chat.url).status_code == 200
    assert other.get(link).status_code == 403
    clock.skip(minutes=31)
    assert other.get(stale).status_code == 403
    refused = [phone.get(path).status_code for path in ("/admin/", SET_UP, "/api/nudges", "/api/schema")]
    assert refused == [302, 302, 401, 401]
    forged = Client(enforce_csrf_checks=True)
    forged.cookies = phone.cookies
    assert forged.delete(chat.url).status_code == 403

    for kind, code in (("endpoint", 400), ("web-push", 201)):
        channel = {"name": "p", "kind": kind, "address": push.url, "keys": push.keys}
        assert phone.post("/api/chat/subscriptions", channel, "application/json").status_code == code
    gateway.say(ago=9000)
    chat.say("Hello")
    make_nudge(), make_nudge(name="own", backend=chat.backend)
    clock.run(minutes=51)
    assert [pushed["url"] for pushed in push.pushed] == [f"/chat/{chat.id}"]

    admin_client.post(SET_UP, {"log_out": Phone.objects.get(joined=True).pk})
    assert phone.get("/chat/").status_code == 403 and not Channel.objects.exists()
