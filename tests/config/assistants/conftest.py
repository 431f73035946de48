import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.installing import home  # noqa: F401
from tests.support.tools import ASSISTANT_DATA

PLACES = {
    "codex": ".codex/sessions/2026/01/26/rollout-1.jsonl",
    "gemini": ".gemini/tmp/demo/chats/session-1.jsonl",
    "qwen": ".qwen/projects/-home-user-demo/chats/1.jsonl",
    "copilot": ".copilot/session-state/1/events.jsonl",
    "opencode": ".local/share/opencode/opencode.db",
}


@pytest.fixture
def send(api, settings):
    """`send("codex", payload)` posts as the owner, and returns the hook's output."""

    def post(assistant, payload, client=api, **headers):
        response = client.post(
            f"/api/hooks/{assistant}", json.dumps(payload), content_type="application/json", headers=headers
        )
        assert response.status_code == 200, response.content
        return response.json()

    yield post
    (settings.DATA_DIR / "skipped.json").unlink(missing_ok=True)


@pytest.fixture
def transcript(home):  # noqa: F811
    """Puts one where that client would. In each, "go" leads to `ls nope` and then to "All done." """

    def put(name):
        path = home.write(PLACES[name], "")
        home.write(".gemini/tmp/demo/.project_root", "/home/user/demo")
        if name != "opencode":
            return shutil.copyfile(ASSISTANT_DATA / f"{name}.jsonl", path)
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(
                "PRAGMA journal_mode=WAL;" + (ASSISTANT_DATA / "opencode.sql").read_text()
            )
        return path

    return put
