from datetime import UTC, datetime, timedelta

import pytest
from django.apps import apps
from django.conf import settings
from django.utils import timezone

from nudges import claims
from nudges.loop import run_claimed
from nudges.models import Backend, Channel, Delivery, Nudge, Timer
from nudges.services import save_backend, save_channel, save_nudge
from nudges.waiter import PROJECTS_FILE
from tests.support.chat import Gateway, Model, PushService

TOKEN = "gw-7f3a9c1e5b"
KEY = "mk-52c8e0d7a1"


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
