"""Django sets TZ to UTC. The person's own zone must still reach the server, however that is started."""

import psutil
import pytest


@pytest.mark.parametrize("zone", ["Asia/Shanghai", None])
@pytest.mark.parametrize("command", ["serve", "open"])
def test_a_background_server_keeps_the_zone(familiar, command, zone):
    familiar.env |= {"FAMILIAR_AUTOSTART": "1"} | ({"TZ": zone} if zone else {})
    familiar.start() if command == "serve" else familiar.run("open", "--print")
    assert psutil.Process(familiar.pid).environ().get("TZ") == zone


def test_the_login_service_keeps_the_zone(familiar):
    assert "TZ" not in familiar.run("install", "service", "--dry-run").stdout
    assert (
        "Asia/Shanghai" in familiar.run("install", "service", "--dry-run", env={"TZ": "Asia/Shanghai"}).stdout
    )


def test_nudges_and_facts_follow_the_zone_in_the_env_file(familiar):
    familiar.data.mkdir()
    (familiar.data / ".env").write_text("TZ=Asia/Shanghai\n")
    api = familiar.start().api
    backend = api.post("/api/nudges/backends", json={"name": "b", "kind": "claude-code", "project": "/app"})
    nudge = {"name": "n", "backend": backend.json()["id"], "message": "{{now}}"}
    preview = api.get(f"/api/nudges/{api.post('/api/nudges', json=nudge).json()['id']}/preview")
    assert preview.json()["message"].endswith("(Asia/Shanghai)")

    said = {"content": "I moved to Lisbon yesterday", "occurred_at": "2024-03-12T20:00:00Z"}  # 04:00 there
    familiar.tool("log_event", event_type="message", role="user", **said)
    familiar.tool("consolidate")
    assert api.get("/api/knowledge/facts").json()["results"][0]["valid_from"].startswith("2024-03-12")
