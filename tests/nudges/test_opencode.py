"""The real opencode server, against the scripted model."""

import json
import subprocess
import threading
from contextlib import suppress
from datetime import UTC, datetime

import httpx
import pytest

from nudges.models import Backend
from tests.nudges.conftest import history, post
from tests.support.model import ScriptedModel
from tests.support.postgres import free_port
from tests.support.tools import opencode2_binary, opencode_binary, wait_for

pytestmark = pytest.mark.client
PASSWORD = "oc-4d1f9b27"


@pytest.fixture
def model():
    scripted = ScriptedModel()
    yield scripted
    scripted.close()


@pytest.fixture
def opencode(request, tmp_path, model):
    binary = getattr(request, "param", opencode_binary)
    home, port = tmp_path / "opencode", free_port()
    home.mkdir()
    provider = {"options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"}, "models": {"mock": {}}}
    config = {"model": "anthropic/mock", "small_model": "anthropic/mock", "provider": {"anthropic": provider}}
    env = {
        "HOME": str(home),
        "PATH": "/usr/bin:/bin",
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_SERVER_PASSWORD": PASSWORD,
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_registry": model.url,
        "HTTPS_PROXY": model.url,
        "NO_PROXY": "127.0.0.1,localhost",
    }
    argv = [binary(), "serve", "--hostname", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen(argv, env=env, cwd=home, stdout=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"
    client = httpx.Client(base_url=url, auth=("opencode", PASSWORD), timeout=120, trust_env=False)

    def ready():
        with suppress(httpx.TransportError):
            return client.get("/session", timeout=5).is_success

    try:
        wait_for(ready, 120)
        yield client
    finally:
        server.kill()
        server.wait()


def test_a_planning_session_is_nudged_as_itself_once_it_is_idle(familiar, opencode, model, push):
    finish = threading.Event()
    model.steps = [lambda body: finish.wait(120) and {"text": "A plan."}, {"text": "Shall we go on?"}]
    session = opencode.post("/session", json={"title": "Planning"}).json()["id"]
    prompt = {"agent": "plan", "parts": [{"type": "text", "text": "plan it"}]}
    opencode.post(f"/session/{session}/prompt_async", json=prompt).raise_for_status()
    wait_for(lambda: model.requests)

    familiar.start()
    post(familiar, "/channels", name="phone", kind="endpoint", address=push.url)
    backend = post(
        familiar, "/backends", name="oc", kind="opencode", url=str(opencode.base_url), token=PASSWORD
    )
    pace = {"interval_min": 0.02, "interval_max": 0.02, "max_unanswered": 1}
    post(familiar, "", name="n", backend=backend["id"], message="Check in", **pace)
    wait_for(lambda: familiar.api.get("/api/nudges").json()["results"][0]["status"]["reason"] == "busy")
    finish.set()

    assert wait_for(lambda: push.pushed)[0]["body"] == "Shall we go on?"
    asked = [m for m in opencode.get(f"/session/{session}/message").json() if m["info"]["role"] == "user"]
    assert [(m["info"]["agent"], m["parts"][0]["text"]) for m in asked] == [
        ("plan", "plan it"),
        ("plan", "[nudge] Check in"),
    ]

    model.steps = [{"status": 401, "type": "authentication_error"}]
    assert "mock error" in familiar.run("nudge", "send", check=False).stderr
    assert [attempt["outcome"] for attempt in history(familiar)] == ["replied", "failed"]
    assert len(push.requests) == 1


@pytest.mark.parametrize("opencode", [opencode2_binary], indirect=True)
def test_version_2_is_nudged_through_its_own_api(api, clock, opencode, model, make_nudge, phone):
    wait_for(lambda: opencode.get("/api/session").is_success)  # its web app is up before its API
    session = opencode.post("/api/session", json={"title": "Work", "agent": "build"}).json()["data"]["id"]
    finish = threading.Event()
    model.steps = [lambda body: finish.wait(120) and {"text": "Done."}, {"text": "Shall we go on?"}]
    opencode.post(f"/api/session/{session}/prompt", json={"text": "do it"}).raise_for_status()
    wait_for(lambda: model.requests)
    fields = {"name": "oc", "kind": "opencode", "url": str(opencode.base_url), "token": PASSWORD}
    nudge = make_nudge(backend=Backend.objects.get(pk=api.post("/api/nudges/backends", fields).json()["id"]))

    def send_now():
        clock.now = datetime.now(UTC)
        api.post(f"/api/nudges/{nudge.pk}/send")
        clock.run(seconds=1)
        clock.run(seconds=1)  # the push: waiting for the reply used up the first second
        return nudge.attempts.first()

    assert send_now().reason == "busy"
    finish.set()
    wait_for(lambda: not opencode.get("/api/session/active").json()["data"])
    assert (send_now().conversation, phone.pushed[0]["body"]) == (session, "Shall we go on?")
    model.steps = [{"status": 401, "type": "authentication_error"}]
    assert (send_now().detail, len(phone.requests)) == ("mock error", 1)
