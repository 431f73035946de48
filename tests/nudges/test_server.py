"""A real server, against a loopback gateway."""

import threading

import pytest

from tests.nudges.conftest import TOKEN, history, kill_and_lapse, post
from tests.support import postgres
from tests.support.chat import delta
from tests.support.tools import wait_for


def ended(familiar):
    return [a for a in history(familiar) if a["outcome"] not in ("requested", "sending", "unsure")]


def test_chat_api_alone_nudges_after_the_silence_and_pushes_the_reply(familiar, gateway, push):
    gateway.settings = {"enabled": True, "message": "Check in", "intervalMin": "0.1", "intervalMax": 600}
    variables = {"CHAT_API": gateway.url, "CHAT_API_TOKEN": TOKEN, "PUSH_ENDPOINT": push.url}
    familiar.env |= variables | {"FIRST_CHECK_MS": "0"}
    familiar.start()
    spoke_at = gateway.say("bye")

    wait_for(lambda: push.requests)

    sent_at, chat, message = gateway.nudges[0]
    assert (chat, message) == ("c1", "[nudge] Check in")
    assert sent_at >= spoke_at + 6
    assert push.pushed[0] == {"title": "Chat", "body": "How did it go?", "url": "/"}
    assert "Authorization" not in push.requests[0].headers
    assert {request.headers["Authorization"] for request in gateway.requests} == {f"Bearer {TOKEN}"}
    assert familiar.json("nudge", "status")["nudges"][0]["name"] == "CHAT_API"
    assert TOKEN not in familiar.log() + str(familiar.sql("SELECT * FROM nudges_backend"))


@pytest.mark.parametrize("step", ["reading", "received", "stored", "half a reply", "pushing"])
def test_a_kill_at_any_step_never_yields_two_nudges(familiar, gateway, push, step):
    reached, killed = threading.Event(), threading.Event()

    def pause(request=None):
        reached.set()
        killed.wait()

    def send(request):
        chat = gateway.take(request, store=step != "received")
        if step == "half a reply":
            request.reply(delta("How did"), content_type="text/event-stream")
        pause()
        if step == "received":
            gateway.say("[nudge] Hi", chat=chat)
        gateway.say(gateway.reply, role="assistant", chat=chat)

    server, path, route = {
        "reading": (gateway, "/conversations/c1", pause),
        "pushing": (push, "/", pause),
    }.get(step, (gateway, "/gateway/send", send))
    server.routes[path] = route
    gateway.say(ago=3600)
    familiar.start()
    post(familiar, "/channels", name="phone", kind="endpoint", address=push.url)
    backend = post(familiar, "/backends", name="chat", url=gateway.url)
    post(familiar, "", name="n", backend=backend["id"], message="Hi")
    wait_for(reached.is_set)

    kill_and_lapse(familiar)
    server.routes.clear()
    killed.set()
    familiar.start()

    wait_for(lambda: [d for a in history(familiar) for d in a["deliveries"] if d["state"] == "delivered"])
    wait_for(lambda: familiar.api.get("/api/nudges").json()["results"][0]["status"]["reason"] == "waiting")
    assert len(gateway.nudges) == 1
    assert [(a["outcome"], a["reply"]) for a in history(familiar)] == [("replied", gateway.reply)]


def test_a_backend_that_hangs_holds_up_no_other_nudge(familiar, gateway):
    def send(request):
        if b"stuck" in request.body:
            gateway.take(request)
            gateway.hang(request)
        else:
            gateway.answer(request)

    gateway.routes["/gateway/send"] = send
    familiar.start()
    backend = post(familiar, "/backends", name="chat", url=gateway.url)["id"]
    for name in [f"stuck-{number}" for number in range(12)]:
        gateway.say(ago=3600, chat=name)
        post(familiar, "", name=name, backend=backend, conversation=name, message="Hi")
    wait_for(lambda: len(gateway.nudges) == 12)

    gateway.say(ago=60)
    post(familiar, "", name="fine", backend=backend, conversation="c1", message="Hi")

    assert familiar.json("nudge", "send", "fine")["reply"] == gateway.reply


@pytest.mark.postgres
def test_two_servers_on_one_database_send_each_nudge_once(make_familiar, gateway, push):
    url = postgres.create_database()
    one, other = (make_familiar(name, url).start() for name in ("one", "other"))
    post(one, "/channels", name="phone", kind="endpoint", address=push.url)
    backend = post(one, "/backends", name="chat", url=gateway.url)["id"]
    chats = [f"chat-{number}" for number in range(20)]
    for number, chat in enumerate(chats):
        gateway.say(ago=1800 - 5, chat=chat)
        post((one, other)[number % 2], "", name=chat, backend=backend, conversation=chat, message="Hi")

    wait_for(lambda: len(ended(other)) >= 20 and len(push.requests) >= 20)
    wait_for(lambda: one.sql("SELECT count(*) FROM nudges_timer WHERE unanswered = 1") == [(20,)])

    assert sorted(chat for _at, chat, _message in gateway.nudges) == sorted(chats)
    assert len(push.requests) == len(history(one)) == 20
    assert "Traceback" not in one.log() + other.log()
