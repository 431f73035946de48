import json
from base64 import urlsafe_b64decode
from datetime import time, timedelta

import pytest
from django.core.exceptions import ValidationError
from py_vapid import Vapid

from nudges.attempts import KEPT_SENT, KEPT_UNSENT, prune_history
from nudges.channels.web_push import public_key
from nudges.health import check_nudges
from nudges.models import Attempt, Channel, Delivery, Timer
from nudges.pushes import send_test_push
from nudges.services import save_channel
from tests.support.chat import Loopback

KINDS = ["endpoint", "web-push", "apprise"]


@pytest.fixture
def nudge(clock, gateway, make_nudge):
    gateway.say(ago=9000)
    return make_nudge(max_unanswered=1, quiet_start=time(13), quiet_end=time(14))


@pytest.fixture
def add_channel(db, push):
    def add(kind, path="/key-5ecret"):
        address = push.url.replace("http", "json" if kind == "apprise" else "http") + path
        keys = push.keys if kind == "web-push" else {}
        return save_channel(channel=Channel(name=kind, kind=kind, address=address, keys=keys))

    return add


@pytest.mark.parametrize("kind", KINDS)
def test_the_first_200_characters_are_pushed_as_valid_text(clock, gateway, nudge, push, add_channel, kind):
    add_channel(kind)
    gateway.reply = "好" * 199 + "😀 and more"
    clock.run(seconds=1)
    [pushed] = push.pushed
    assert (pushed["title"], pushed["message" if kind == "apprise" else "body"]) == (
        "Chat",
        "好" * 199 + "😀",
    )
    assert Delivery.objects.get().state == "delivered"


def test_web_push_is_signed_with_the_subscribed_key_for_each_device(clock, nudge, push, add_channel):
    for path in ("/phone", "/tablet", "/phone"):
        add_channel("web-push", path)
    clock.run(seconds=1)
    assert sorted(request.path for request in push.requests) == ["/phone", "/tablet"]
    headers = push.requests[0].headers
    assert Vapid.verify(headers["Authorization"])
    assert headers["Authorization"].endswith(f"k={public_key()}")
    claims = json.loads(urlsafe_b64decode(headers["Authorization"].split(".")[1] + "=="))
    assert claims["aud"] == push.url
    assert int(headers["TTL"]) == 12 * 3600


@pytest.mark.parametrize("code", [404, 410])
def test_an_expired_subscription_is_removed(clock, nudge, push, add_channel, code):
    add_channel("web-push", "/old"), add_channel("web-push", "/new")
    push.routes["/old"] = lambda request: request.reply(status=code)
    clock.run(minutes=5)
    assert Channel.objects.get().address.endswith("/new")
    assert [delivery.state for delivery in Delivery.objects.all()] == ["failed", "delivered"]


@pytest.mark.long
@pytest.mark.parametrize("kind", KINDS)
def test_a_rate_limit_is_honoured_and_no_second_nudge_is_sent(clock, gateway, nudge, push, add_channel, kind):
    add_channel(kind)
    push.routes["/key-5ecret"] = lambda request: request.reply(status=429, Retry_After="120")
    clock.run(seconds=119)
    assert (len(push.requests), Channel.objects.get().last_error) == (1, "HTTP 429")
    push.routes.clear()
    clock.run(seconds=2)
    assert (len(push.requests), len(gateway.nudges), Channel.objects.get().last_error) == (2, 1, "")


@pytest.mark.parametrize("kind", KINDS)
def test_a_redirect_is_a_failure_that_shows_no_secret(clock, nudge, push, add_channel, kind):
    add_channel(kind)
    with Loopback() as elsewhere:
        push.routes["/key-5ecret"] = lambda request: request.reply(status=302, Location=elsewhere.url)
        clock.run(seconds=1)
    delivery = Delivery.objects.get()
    assert (elsewhere.requests, delivery.state, delivery.tries) == ([], "pending", 1)
    assert delivery.detail == "HTTP 302"


@pytest.mark.long
def test_late_retries_mind_quiet_hours_and_end_after_a_day(clock, nudge, phone):
    times = []
    phone.routes["/push"] = lambda request: (times.append(clock.now), request.reply(status=500))
    clock.run(seconds=1)
    Timer.objects.update(run_at=None)
    clock.run(days=2)
    assert Delivery.objects.get().state == "failed"
    assert 13 not in {moment.hour for moment in times}
    assert timedelta(hours=23) < times[-1] - times[0] <= timedelta(hours=24)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"kind": "apprise", "address": "nosuch://x"}, "address"),
        ({"kind": "endpoint", "address": "file:///etc/hosts"}, "address"),
        ({"kind": "web-push", "address": "http://push.invalid/x"}, "address"),
        (
            {"kind": "web-push", "address": "https://push.invalid/x", "keys": {"p256dh": "x", "auth": ""}},
            "keys",
        ),
    ],
)
def test_a_bad_channel_is_refused(db, fields, named):
    with pytest.raises(ValidationError) as refusal:
        save_channel(channel=Channel(name="x", **fields))
    assert list(refusal.value.message_dict) == [named]


@pytest.mark.long
def test_history_is_bounded_and_refusals_do_not_push_out_nudges(nudge):
    def attempts(count, **fields):
        return Attempt.objects.bulk_create(Attempt(nudge=nudge, **fields) for _ in range(count))

    unsure = attempts(1, outcome="unsure")
    sent = attempts(KEPT_SENT + 600, outcome="replied", arrived=True)
    refused = attempts(KEPT_UNSENT + 5, outcome="not_sent")
    Delivery.objects.create(attempt=sent[0])
    prune_history()
    assert list(Attempt.objects.order_by("id")) == unsure + sent[600:] + refused[5:]
    assert not Delivery.objects.exists()


@pytest.fixture
def retried(clock, gateway, make_nudge, phone):
    """A nudge whose push has failed once."""
    gateway.say(ago=9000)
    phone.routes["/push"] = lambda request: (phone.routes.clear(), request.reply(status=500))
    nudge = make_nudge(max_unanswered=1)
    clock.run(seconds=1)
    return f"/api/nudges/{nudge.pk}"


def test_a_snooze_holds_a_push_that_is_being_retried(api, clock, retried, phone):
    api.post(f"{retried}/snooze", {"minutes": 60})
    clock.run(minutes=20)
    assert len(phone.requests) == 1
    api.post(f"{retried}/snooze", {"minutes": 0})
    clock.run(seconds=1)
    assert Delivery.objects.get().state == "delivered"


def test_switching_a_nudge_off_drops_a_push_that_is_being_retried(api, clock, retried, phone):
    api.patch(retried, {"enabled": False})
    clock.run(minutes=20)
    assert (len(phone.requests), Delivery.objects.get().state) == (1, "failed")


def test_a_pause_is_shown_until_the_address_changes(api, admin_client, clock, retried, phone):
    phone.routes["/push"] = lambda request: request.reply(status=429, Retry_After="86400")
    clock.run(minutes=1)
    channel = f"/api/nudges/channels/{Channel.objects.get().pk}"
    api.patch(channel, {"name": "renamed"})
    assert "Paused until" in admin_client.get("/admin/nudges/channel/").text
    assert "Paused until" in next(check_nudges()).detail
    assert api.patch(channel, {"address": f"{phone.url}/new"}).json()["paused_until"] is None
    clock.run(seconds=1)
    assert Delivery.objects.get().state == "delivered"


def test_a_web_push_that_is_forbidden_is_final_and_says_why(clock, gateway, make_nudge, push):
    save_channel(channel=Channel(name="p", kind="web-push", address=f"{push.url}/device", keys=push.keys))
    push.routes["/device"] = lambda request: request.reply({"reason": "BadJwtToken"}, status=403)
    gateway.say(ago=9000)
    make_nudge()
    clock.run(minutes=10)
    assert (len(push.requests), Delivery.objects.get().state) == (1, "failed")
    assert "BadJwtToken" in Channel.objects.get().last_error


def test_a_push_service_gets_the_same_signature_for_hours(clock, push, add_channel):
    with Loopback() as other:
        devices = [add_channel("web-push", "/phone"), add_channel("web-push", "/tablet")]
        devices.append(
            save_channel(channel=Channel(name="o", kind="web-push", address=other.url, keys=push.keys))
        )
        for hours in (2, 5, 0):
            for device in devices:
                send_test_push(channel=device)
            clock.skip(hours=hours)
    here, there = ([request.headers["Authorization"] for request in one.requests] for one in (push, other))
    assert (len(set(here[:4])), len(set(here)), len(set(here + there))) == (1, 2, 4)
