import pytest

from nudges.models import Attempt, Backend, Nudge
from tests.nudges.conftest import TOKEN

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def fields(backend):
    return {"name": "check in", "backend": backend.pk, "message": "Say hi"}


def test_a_nudge_from_creation_to_deletion(api, clock, gateway, phone, fields):
    gateway.say(ago=600)
    path = f"/api/nudges/{api.post('/api/nudges', fields).json()['id']}"
    assert api.patch(path, {"interval_min": "15", "quiet_days": [6]}).status_code == 200
    clock.run(seconds=1)
    assert api.get("/api/nudges").json()["results"][0]["status"]["due_at"] == "2026-03-02T12:05:00Z"
    assert api.post(f"{path}/snooze", {"minutes": 60}).json()["snoozed_until"].startswith("2026-03-02T13:00")
    assert api.get(f"{path}/preview").json() == {"message": "[nudge] Say hi", "notes": []}

    assert [api.post(f"{path}/send").status_code for _twice in range(2)] == [202, 400]
    clock.run(minutes=10)
    [attempt] = api.get(f"{path}/history").json()["results"]
    assert (attempt["manual"], attempt["outcome"], attempt["reply"]) == (True, "replied", gateway.reply)
    assert attempt["deliveries"][0]["state"] == "delivered"

    assert "check in" in api.delete(f"/api/nudges/backends/{fields['backend']}").json()["detail"]
    assert api.delete(path).status_code == 204
    assert (api.get(path).status_code, Attempt.objects.count()) == (404, 0)


@pytest.mark.parametrize(
    "wrong",
    [
        *({"interval_min": value} for value in (0, -1, "soon", "nan", None, 90)),
        {"interval_max": 1e300},
        *({"time_zone": value} for value in ("Mars/Olympus", "../../etc/passwd", "Europe", "zone.tab")),
        {"quiet_start": "25:00", "quiet_end": "08:00"},
        {"quiet_end": None, "quiet_start": "22:00"},
        {"quiet_end": "08:00", "quiet_start": "08:00"},
        *({"quiet_days": value} for value in ([7], "mon", list(range(7)))),
        *({"max_unanswered": value} for value in (0, 10**30)),
        *({"data_url": value} for value in ("ftp://x", "http://", "http://x:99999", "http://[")),
        {"data_url": "", "message": "{{data}}"},
        *({"message": value} for value in (" ", "x" * 10_001)),
        {"domains": [""]},
        *({"backend": value} for value in (10**30, "x", None)),
        {"snoozed_until": "9999-12-31T00:00:00Z"},
    ],
    ids=lambda wrong: str(wrong)[:40],
)
def test_bad_input_is_refused_with_the_field_named(api, fields, wrong):
    response = api.post("/api/nudges", fields | wrong)
    assert (response.status_code, list(response.json())) == (400, list(wrong)[:1])
    assert not Nudge.objects.exists()


@pytest.mark.parametrize(
    "wrong",
    [
        *({"url": value} for value in ("", "localhost:80", "http://me:pw@host", "http://host/?key=1")),
        {"token": "two\nlines"},
        {"project": "relative", "kind": "claude-code"},
    ],
)
def test_a_bad_backend_is_refused(api, gateway, wrong):
    response = api.post("/api/nudges/backends", {"name": "x", "url": gateway.url} | wrong)
    assert (response.status_code, list(response.json())) == (400, list(wrong)[:1])


def test_conversations_are_listed_newest_first_or_the_fault_is_told(api, backend, gateway):
    gateway.say(ago=60, chat="old"), gateway.say(chat="new")
    path = f"/api/nudges/backends/{backend.pk}/conversations"
    assert [found["id"] for found in api.get(path).json()["results"]] == ["new", "old"]
    gateway.routes["/conversations"] = lambda request: request.reply(status=401)
    assert "refused the token" in api.get(path).json()["detail"]


def test_secrets_go_in_and_never_come_out(api, backend, gateway, push, fields):
    replies = [
        api.post("/api/nudges", fields | {"data_url": f"{gateway.url}/?key={TOKEN}"}),
        api.post("/api/nudges/channels", {"name": "p", "kind": "endpoint", "address": f"{push.url}/{TOKEN}"}),
        *(api.get(f"/api/nudges{path}") for path in ("", "/backends", "/channels")),
    ]
    assert [reply.status_code for reply in replies] == [201, 201, 200, 200, 200]
    assert not any(TOKEN in reply.text for reply in replies)
    moved = api.patch(f"/api/nudges/backends/{backend.pk}", {"url": push.url})
    assert (moved.status_code, list(moved.json())) == (400, ["token"])
    assert api.patch(f"/api/nudges/backends/{backend.pk}", {"name": "renamed"}).status_code == 200
    assert Backend.objects.get().token == TOKEN


def test_the_nudges_permission_is_no_way_round_other_limits(token_client, make_nudge, backend, fields, push):
    assert token_client(["read", "write"]).get("/api/nudges").status_code == 403
    remembering = make_nudge(name="memory", message="{{briefing}}")
    Attempt.objects.create(nudge=remembering, outcome="replied", message="private", holds_memory=True)
    for client in (token_client(["nudges"]), token_client(["nudges", "read", "commands"], domains=["work"])):
        refused = [
            client.post("/api/nudges", fields | {"message": "{{upcoming}}"}),
            client.post("/api/nudges", fields | {"follow_settings": True}),
            client.get(f"/api/nudges/{remembering.pk}/preview"),
            client.patch(f"/api/nudges/backends/{backend.pk}", {"url": push.url, "token": ""}),
            client.post("/api/nudges/channels", {"name": "p", "kind": "endpoint", "address": push.url}),
            client.post(
                "/api/nudges/backends", {"name": "c", "kind": "claude-code", "project": "/home/user"}
            ),
        ]
        assert [response.status_code for response in refused] == [403] * 6
        assert client.get("/api/nudges/history").json()["results"][0]["message"] == ""
    assert client.post("/api/nudges", fields).status_code == 201
    assert token_client(["hooks"]).post("/api/nudges/waiter", {"session_id": "s"}).status_code == 403


def test_a_limited_token_cannot_take_over_another_projects_nudge(
    api, token_client, make_nudge, backend, push, tmp_path
):
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    live = Backend.objects.create(name="live", kind="claude-code", project=str(tmp_path))
    nudge = make_nudge(backend=live)
    Attempt.objects.create(nudge=nudge, backend=live, outcome="replied", reply="The ledger")
    client = token_client(["nudges", "read", "commands"], projects=[str(tmp_path / "shop")])
    refused = [
        client.patch(f"/api/nudges/backends/{live.pk}", {"kind": "gateway", "url": push.url, "project": ""}),
        client.patch(f"/api/nudges/{nudge.pk}", {"backend": backend.pk}),
        client.delete(f"/api/nudges/backends/{live.pk}"),
        client.post("/api/nudges/channels", {"name": "p", "kind": "endpoint", "address": push.url}),
    ]
    assert [response.status_code for response in refused] == [403] * 4
    assert ["ledger" in one.get("/api/nudges/history").text for one in (api, client)] == [True, False]


@pytest.mark.parametrize("kind", ["chat", "claude-code", "gateway"])
def test_sending_snoozing_and_deleting_need_no_more_than_an_unlimited_token(token_client, make_nudge, kind):
    path = f"/api/nudges/{make_nudge().pk}"
    Backend.objects.update(kind=kind)

    def statuses(client):
        snoozed = client.post(f"{path}/snooze", {"minutes": 5})
        return [one.status_code for one in (snoozed, client.post(f"{path}/send"), client.delete(path))]

    limited = token_client(["nudges"], domains=["work"])
    if kind != "gateway":
        assert statuses(limited) == [403] * 3
    assert statuses(limited if kind == "gateway" else token_client(["nudges"])) == [200, 202, 204]
