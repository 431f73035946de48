from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from django.apps import apps
from django.conf import settings
from django.utils import timezone

from config.streams import read_events
from nudges import claims
from nudges.chat import turns
from nudges.loop import run_claimed
from nudges.models import Backend, Channel, Delivery, Nudge, Timer
from nudges.replies import read_reply
from nudges.services import save_backend, save_channel, save_nudge
from nudges.waiter import PROJECTS_FILE
from tests.support.chat import Gateway, Model, PushService, Todos

TOKEN = "gw-7f3a9c1e5b"
KEY = "mk-52c8e0d7a1"
SET_UP = "/admin/nudges/nudge/companion/"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


class Clock:
    """Injected time. `run` plays the server's loop while it passes."""

    def __init__(self):
        self.now = datetime(2026, 3, 2, 12, tzinfo=UTC)  # a Monday

    def skip(self, **length):
        self.now += timedelta(**length)

    def run(self, **length):
        end = self.now + timedelta(**length)
        while due := [
            (row.run_at, model is Timer, row.pk)
            for model in (Timer, Delivery)
            for row in model.objects.filter(run_at__lte=end).order_by("run_at")[:1]
        ]:
            run_at, is_timer, pk = min(due)
            self.now = max(self.now, run_at) + timedelta(milliseconds=1)
            if held := claims.claim(Timer if is_timer else Delivery, pk):
                run_claimed(held)
        self.now = max(self.now, end)


@pytest.fixture
def clock(monkeypatch, db):
    clock = Clock()
    real = timezone.now
    monkeypatch.setattr(timezone, "now", lambda: clock.now)
    monkeypatch.setattr(claims, "sleep", lambda seconds: clock.skip(seconds=max(seconds, 0)))
    monkeypatch.setattr(claims, "start_thread", lambda work: None)  # no thread renews claims in real time
    for model in apps.get_models():
        for field in model._meta.fields:
            if field.default is real:  # these hold the real function itself
                monkeypatch.setattr(field, "_get_default", timezone.now)
    return clock


@pytest.fixture
def gateway():
    with Gateway(now=lambda: timezone.now().timestamp()) as server:
        yield server


@pytest.fixture
def model():
    with Model() as server:
        yield server


@pytest.fixture
def push():
    with PushService() as server:
        yield server


@pytest.fixture
def phone(db, push):
    """The push service, as a channel."""
    save_channel(channel=Channel(name="phone", kind="endpoint", address=f"{push.url}/push"))
    return push


@pytest.fixture
def backend(db, gateway):
    return save_backend(backend=Backend(name="chat", url=gateway.url, token=TOKEN))


@pytest.fixture
def make_nudge(backend):
    def make(**fields):
        usual = {"name": "check in", "message": "Say hi", "backend": backend, "time_zone": "UTC"}
        return save_nudge(nudge=Nudge(**usual | {"interval_min": 50, "interval_max": 50} | fields))

    return make


@pytest.fixture
def set_variables(monkeypatch):
    def change(**variables):
        for name, value in variables.items():
            monkeypatch.setitem(settings.ENV.ENVIRON, name, str(value))

    return change


@pytest.fixture(autouse=True)
def _no_live_projects():
    yield
    (settings.DATA_DIR / PROJECTS_FILE).unlink(missing_ok=True)


class Chat:
    def __init__(self, api, backend):
        self.api, self.backend = api, backend
        self.start()

    def start(self):
        self.id = self.api.post("/api/chat/conversations", {"backend": self.backend.pk}).json()["id"]
        self.url = f"/api/chat/conversations/{self.id}"

    def post(self, message, **more):
        return self.api.post(
            "/api/chat/gateway/send", {"conversation_id": self.id, "message": message, **more}
        )

    def say(self, message, **more):
        return read_reply(list(self.post(message, **more).streaming_content))

    def events(self, response):
        return [document for _name, document in read_events(list(response.streaming_content)) if document]

    def decide(self, allow, position=-1):
        """Answer a call that waits, and return the reply."""
        response = self.api.post(f"{self.url}/calls/{self.calls[position]['id']}", {"allow": allow})
        return read_reply(list(response.streaming_content))

    def retry(self):
        return read_reply(list(self.api.post(f"{self.url}/retry").streaming_content))

    @property
    def messages(self):
        return self.api.get(self.url).json()["messages"]

    @property
    def calls(self):
        return [call for message in self.messages for call in message.get("calls", [])]

    @property
    def states(self):
        return [call["state"] for call in self.calls]

    @property
    def said(self):
        return [message["content"] for message in self.messages]


@pytest.fixture
def chat(api, clock, model, monkeypatch):
    # A reply is written before its request returns; nothing renews its lease.
    monkeypatch.setattr(claims, "start_thread", lambda work: isinstance(work, partial) and work())
    monkeypatch.setattr(turns, "_drafts", {})
    fields = {"name": "own", "kind": "chat", "url": f"{model.url}/v1", "model": "m", "token": KEY}
    return Chat(api, Backend.objects.get(pk=api.post("/api/nudges/backends", fields).json()["id"]))


@pytest.fixture
def nudge(chat, make_nudge, phone):
    return make_nudge(backend=chat.backend)


def everything_stored():
    return str([list(model.objects.values()) for model in apps.get_models() if model is not Backend])


@pytest.fixture
def todos(tmp_path):
    todos = Todos(tmp_path / "todos")
    yield todos
    for process in todos.processes:
        process.kill()


def status(nudge):
    return Timer.objects.get(nudge=nudge)


def outcomes(nudge):
    return [attempt.outcome for attempt in nudge.attempts.order_by("id")]


def post(familiar, path, **body):
    response = familiar.api.post(f"/api/nudges{path}", json=body)
    assert response.is_success, response.text
    return response.json()


def kill_and_lapse(familiar):
    """Kill the server, and spare the test the wait for its leases."""
    familiar.kill()
    for table in ("nudges_timer", "nudges_delivery"):
        familiar.sql(f"UPDATE {table} SET leased_until = '2020-01-01 00:00:00'")


def history(familiar):
    return familiar.api.get("/api/nudges/history").json()["results"][::-1]
