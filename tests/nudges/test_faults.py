"""Backends that misbehave."""

import pytest

from nudges import attempts, http
from nudges.claims import LEASE
from nudges.models import Attempt
from nudges.services import request_nudge, save_backend
from tests.nudges.conftest import TOKEN, outcomes, status
from tests.support.chat import Loopback, delta, event

SEND = "/gateway/send"


@pytest.fixture
def nudge(clock, gateway, make_nudge, phone):
    gateway.say(ago=9000)
    return make_nudge()


def streaming(gateway, body):
    gateway.routes[SEND] = lambda r: (gateway.take(r), r.reply(body, content_type="text/event-stream"))


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"status": 401}, "unauthorised"),
        ({"status": 500}, "http_error"),
        ({"body": b"<html>Log in</html>", "content_type": "text/html"}, "not_understood"),
        ({"body": {"messages": 5}}, "not_understood"),
        ({"body": {"messages": [{"role": "user", "timestamp": "just now"}]}}, "not_understood"),
        ({"body": b"[" * 200_000}, "not_understood"),
    ],
)
def test_a_fault_is_shown_and_retried_with_back_off(clock, gateway, nudge, answer, reason):
    gateway.routes["/conversations/c1"] = lambda request: request.reply(**answer)
    clock.run(seconds=60)
    assert (status(nudge).reason, status(nudge).failing, status(nudge).failures) == (reason, True, 5)

    gateway.routes.clear()
    clock.run(seconds=5)
    assert (outcomes(nudge), status(nudge).failing) == (["not_sent", "replied"], False)


def test_a_backend_that_is_down(clock, backend, nudge):
    with Loopback() as stopped:
        backend.url = stopped.url
    save_backend(backend=backend)
    clock.run(seconds=1)
    assert status(nudge).reason == "unreachable"
    clock.run(minutes=30)
    assert nudge.attempts.values_list("outcome", "reason").get() == ("not_sent", "unreachable")


def test_an_outage_enters_the_history_with_its_reason_once_it_holds_a_nudge_up(clock, gateway, nudge):
    gateway.say()
    clock.run(seconds=1)
    gateway.routes["/conversations"] = lambda r: r.reply({"error": {"message": "Out of credit"}}, status=402)
    clock.run(minutes=45)
    assert outcomes(nudge) == []
    clock.run(minutes=30)
    assert "HTTP 402; Out of credit" in nudge.attempts.get().explanation


def test_a_models_address_is_pointed_to_the_chat_kind_in_either_language(clock, gateway, nudge, set_options):
    gateway.routes["/conversations"] = lambda request: request.reply(status=404)
    clock.run(seconds=1)
    assert "kind to “chat”" in str(status(nudge))
    set_options(language="zh-hans")
    clock.run(seconds=5)
    assert "模型的地址" in status(nudge).detail


@pytest.mark.parametrize("stored", [False, True])
def test_send_now_after_a_502_is_sent_or_gives_the_true_reason(clock, gateway, nudge, stored):
    gateway.routes[SEND] = lambda request: (stored and gateway.take(request), request.reply(status=502))
    clock.run(seconds=1)
    gateway.routes.clear()
    request_nudge(nudge=nudge)
    clock.run(seconds=5)
    assert nudge.attempts.values_list("outcome", "reason")[0] == (
        ("not_sent", "unsure") if stored else ("replied", "")
    )
    assert nudge.attempts.filter(detail__contains="502").count() == 1


@pytest.mark.parametrize(
    ("reply", "pushed"),
    [
        ("<think>Hm.</think>How did it go?", ["How did it go?"]),
        ("They left.\n</think>\nHow did it go?", ["How did it go?"]),
        ("<thinking>a</thinking>How <think>b</think>did it go?", ["How did it go?"]),
        ("<think>Hm.</think>NO_REPLY", []),
        ("<think>Never closed", []),
        ("They may be asleep, so: **NO_REPLY**", []),
        ("NO_REPLY. The user seems busy.", []),
        ("No_reply", []),
        ("**NO_REPLY**（用户可能在忙）", []),
        ("no reply", []),
        ("[nudge] NO_REPLY", []),
        ("[nudge] 你好呀", ["你好呀"]),
        ("No reply from the landlord yet?", ["No reply from the landlord yet?"]),
        ("no_reply@example.com wrote to you.", ["no_reply@example.com wrote to you."]),
    ],
)
def test_only_words_for_the_person_are_pushed(clock, gateway, nudge, phone, reply, pushed):
    gateway.reply = reply
    clock.run(seconds=1)
    assert [notification["body"] for notification in phone.pushed] == pushed


@pytest.mark.parametrize(("end", "outcome"), [(b"", "failed"), (event({"type": "message_stop"}), "replied")])
def test_a_stream_that_marks_its_start_must_mark_its_end(clock, gateway, nudge, phone, end, outcome):
    streaming(gateway, event({"type": "message_start"}) + delta("How did") + end)
    clock.run(seconds=1)
    assert (outcomes(nudge), len(phone.requests)) == ([outcome], 1 if outcome == "replied" else 0)


def test_a_drip_is_cut_off_at_the_deadline(clock, gateway, nudge, monkeypatch):
    def drip(request):
        request.reply(b"[")
        while not gateway.closed.wait(0.02):
            request.wfile.write(b" ")

    monkeypatch.setattr(http, "READ_SECONDS", 0.5)
    gateway.routes["/conversations"] = drip
    clock.run(seconds=1)
    assert status(nudge).reason == "slow"


@pytest.mark.parametrize("path", ["/conversations", SEND])
def test_the_token_never_follows_a_redirect(clock, gateway, nudge, path):
    with Loopback() as elsewhere:
        gateway.routes[path] = lambda request: request.reply(status=307, Location=elsewhere.url)
        clock.run(seconds=1)
    assert elsewhere.requests == []
    assert "redirects are not followed" in str(status(nudge))


def test_a_busy_backend_is_tried_again(clock, gateway, nudge):
    gateway.routes[SEND] = lambda request: request.reply(status=409)
    clock.run(seconds=1)
    assert (status(nudge).reason, status(nudge).failing) == ("busy", False)
    gateway.routes.clear()
    clock.run(seconds=5)
    assert outcomes(nudge) == ["not_sent", "replied"]


def test_an_error_after_half_a_reply_fails_and_pushes_nothing(clock, gateway, nudge, phone):
    streaming(gateway, delta("Half") + event({"type": "error", "error": {"message": f"bad key {TOKEN}"}}))
    clock.run(minutes=10)
    assert (outcomes(nudge), len(gateway.nudges), phone.requests) == (["failed"], 1, [])
    assert nudge.attempts.get().detail == "bad key [REDACTED]"


def test_no_reply_is_recorded_and_neither_pushed_nor_retried(clock, gateway, nudge, phone):
    gateway.reply = "NO_REPLY"
    clock.run(minutes=10)
    assert (outcomes(nudge), len(gateway.nudges), phone.requests) == (["no_reply"], 1, [])


@pytest.mark.long
def test_replies_are_bounded_in_size(clock, gateway, nudge, monkeypatch):
    streaming(gateway, delta("long \x00" * 9000))
    clock.run(seconds=1)
    assert len(nudge.attempts.get().reply) == 20_000
    monkeypatch.setattr(http, "LARGEST_ANSWER", 10_000)
    clock.run(minutes=51)
    assert outcomes(nudge) == ["replied", "failed"]


@pytest.mark.parametrize(
    ("stored", "answered", "ends"),
    [(True, True, ["replied"]), (True, False, ["failed"]), (False, False, ["not_sent", "replied"])],
)
def test_after_a_timeout_the_conversation_decides(
    clock, gateway, nudge, set_variables, stored, answered, ends
):
    def slow(request):
        gateway.routes.clear()
        if stored:
            gateway.take(request)
        gateway.hang(request)

    set_variables(FAMILIAR_NUDGE_REPLY_SECONDS=1)
    gateway.routes[SEND] = slow
    clock.run(seconds=1)
    assert outcomes(nudge) == ["unsure"]
    set_variables(FAMILIAR_NUDGE_REPLY_SECONDS=60)
    if answered:
        gateway.say("Late", role="assistant")
    clock.run(minutes=10)
    assert (outcomes(nudge), len(gateway.nudges)) == (ends, 1)


@pytest.mark.parametrize("step", ["compose_message", "_begin", "_transmit", "record_reply"])
def test_a_crash_between_any_two_steps_yields_one_nudge(clock, gateway, nudge, phone, monkeypatch, step):
    def crash(*arguments):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(attempts, step, crash)
        clock.run(seconds=1)
    clock.skip(seconds=LEASE.seconds)
    clock.run(minutes=10)
    assert (len(gateway.nudges), len(phone.requests)) == (1, 1)


def test_an_old_request_is_not_sent_when_a_server_next_runs(clock, gateway, make_nudge):
    gateway.say(ago=9000)
    nudge = make_nudge(enabled=False)
    request_nudge(nudge=nudge)
    clock.skip(hours=3)
    clock.run(seconds=5)
    assert (gateway.nudges, outcomes(nudge)) == ([], [Attempt.Outcome.NOT_SENT])
