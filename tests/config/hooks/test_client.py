import json
import os
import shlex
import socket
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from config.hooks import fallback, spool
from config.hooks.delivery import Parcel
from config.hooks.remote import Remote, spool_folder_of
from config.server.discovery import find_server
from tests.support.endpoint import Endpoint
from tests.support.prompts import prompt, stored_prompts
from tests.support.tools import ROOT, context, wait_for


def drained(familiar):
    wait_for(lambda: not spool.waiting(familiar.data))
    return stored_prompts(familiar)


def test_an_event_that_a_hung_server_answers_late_is_stored_once(familiar):
    processes = familiar.start().processes()
    for process in processes:
        process.suspend()
    try:
        assert familiar.hook(prompt("while hung")) == {}
        assert len(spool.waiting(familiar.data)) == 1
    finally:
        for process in processes:
            process.resume()
    assert drained(familiar) == ["while hung"]


def test_no_file_holds_a_secret(familiar):
    secret = prompt("run PGPASSWORD=Zq7hunter2 psql <private>Zq7diary</private>")
    familiar.hook(secret)
    spooled = b"".join(path.read_bytes() for path in familiar.data.glob("spool/*.json"))
    assert b"psql" in spooled and b"Zq7" not in spooled
    familiar.start().hook(secret)
    assert drained(familiar) == ["run PGPASSWORD=[REDACTED] psql [private]"] * 2
    familiar.stop()
    assert not [path for path in familiar.data.rglob("*") if path.is_file() and b"Zq7" in path.read_bytes()]


@pytest.mark.parametrize("garbage", [b"", b"\xff\x00\xfe", b"[1]", b'{"a":', b"[" * 100_000], ids=range(5))
def test_garbage_is_dropped_in_silence(familiar, garbage):
    assert familiar.hook(garbage) == {}
    assert spool.waiting(familiar.data) == []


def test_the_client_does_not_wait_for_ever_on_stdin(familiar):
    argv = shlex.split(familiar.hook_command())
    with subprocess.Popen(argv, stdin=subprocess.PIPE, env=familiar.env) as client:
        assert client.wait(timeout=60) == 0


def test_pause_and_ignored_folders_hold_with_no_server(familiar):
    familiar.configure(recording={"ignored_folders": ["~/diary"]})
    familiar.hook(prompt("ignored", cwd=str(familiar.home / "diary" / "may")))
    familiar.run("pause")
    familiar.hook(prompt("paused"))
    familiar.run("resume")
    familiar.hook(prompt("recorded"))
    assert [entry.payload["prompt"] for _, entry in spool.entries(familiar.data)] == ["recorded"]


def test_a_stale_server_file_hands_nothing_to_the_ports_new_owner(familiar):
    port = int(familiar.start().url.rpartition(":")[2])
    familiar.kill()
    assert (familiar.data / "server.json").exists()

    def take_the_port():
        with suppress(OSError):  # a killed process's last thread may still hold it
            return socket.create_server(("127.0.0.1", port))

    with wait_for(take_the_port) as stranger:
        familiar.hook(prompt("mine"))
        familiar.run("log-event", "--content", "mine too")
        assert familiar.run("open", "--print", check=False).returncode == 1
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()
    familiar.start()
    assert sorted(drained(familiar)) == ["mine", "mine too"]


def test_twenty_hooks_that_find_no_server_start_one(familiar):
    variables = {"FAMILIAR_AUTOSTART": "1", "DATABASE_URL": "theirs"}
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda _: start_conversation(familiar, **variables), range(20)))
    wait_for((familiar.data / "server.json").exists)
    drained(familiar)
    assert familiar.sql("SELECT count(*) FROM config_hookreceipt") == [(20,)]
    assert wait_for(lambda: familiar.log().count("Serving at")) == 1
    server = psutil.Process(familiar.pid)
    assert server.cwd() == str(familiar.data)
    assert "DATABASE_URL" not in server.environ()


def start_conversation(familiar, **variables):
    event = {"hook_event_name": "SessionStart", "session_id": uuid.uuid4().hex, "cwd": str(familiar.home)}
    return familiar.hook(event, env=variables)


def test_a_conversation_that_finds_the_server_stopped_is_briefed(familiar, monkeypatch):
    familiar.start().tool("capture_fact", content="Always answer in short sentences", personal=True)
    familiar.tool("consolidate")
    familiar.stop()
    for name in [*os.environ]:
        monkeypatch.delenv(name)
    for name, value in (familiar.env | {"FAMILIAR_AUTOSTART": "1"}).items():
        monkeypatch.setenv(name, value)
    # In this process, so that a busy machine can be given longer than a hook has.
    monkeypatch.setattr(fallback, "START_WAIT_SECONDS", 120)
    monkeypatch.setattr(fallback, "FIRST_ANSWER_SECONDS", 60)
    body = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(familiar.home)})

    output = fallback.handle_unanswered(str(familiar.data), Parcel("claude-code", body.encode(), "", 0), 0)

    assert "short sentences" in context(json.loads(output))
    assert spool.waiting(familiar.data) == []


def test_a_prompt_brings_back_a_server_that_crashed_but_not_one_that_was_stopped(familiar):
    familiar.start().stop()
    familiar.hook(prompt("after a stop"), env={"FAMILIAR_AUTOSTART": "1"})
    crashed = familiar.start().pid  # which fails if the hook has started one
    familiar.kill()
    familiar.hook(prompt("after a crash"), env={"FAMILIAR_AUTOSTART": "1"})
    assert wait_for(lambda: find_server(familiar.data)).pid != crashed
    assert drained(familiar) == ["after a stop", "after a crash"]


def test_a_token_that_may_not_send_events_is_refused_live_and_from_the_spool(familiar):
    able, unable = (
        familiar.run("token", "create", scope, "--scope", scope).stdout for scope in ("hooks", "read")
    )
    for text, token in [("able", able), ("unable", unable), ("made up", "fam_0")]:
        familiar.hook(prompt(text), env={"FAMILIAR_TOKEN": token})
    assert not any(able.strip().encode() in path.read_bytes() for path in familiar.data.glob("spool/*"))
    familiar.start().hook(prompt("unable, live"), env={"FAMILIAR_TOKEN": unable})
    assert (
        "FAMILIAR_TOKEN"
        in wait_for(lambda: start_conversation(familiar, FAMILIAR_TOKEN=unable))["systemMessage"]
    )
    assert drained(familiar) == ["able"]


def test_the_usual_path_imports_next_to_nothing(familiar):
    familiar.start()
    argv = [sys.executable, "-IS", "-X", "importtime", ROOT / "config/hooks/client.py", familiar.data]

    def imports_of_a_delivered_event():
        event = json.dumps(prompt("hello"))
        timings = subprocess.run(argv, input=event, env=familiar.env, capture_output=True, text=True).stderr
        imported = {line.split()[-1] for line in timings.splitlines()}
        is_delivered = "config.hooks.fallback" not in imported  # a busy machine can miss a hook's 0.6 s
        return is_delivered and imported

    imported = wait_for(imports_of_a_delivered_event)
    assert "config.hooks.delivery" in imported and not imported & {"json", "re", "typing", "pathlib"}


def test_hooks_on_another_machine_reach_the_server_and_catch_up(make_familiar):
    server, laptop = make_familiar("server").start(), make_familiar("laptop")
    token = server.run("token", "create", "laptop", "--scope", "hooks").stdout.strip()
    laptop.hook(prompt("for the laptop's own server"))
    laptop.hook(prompt("wrong token"), env={"FAMILIAR_URL": server.url, "FAMILIAR_TOKEN": "revoked"})
    assert stored_prompts(server) == []
    remote = {"FAMILIAR_URL": server.url, "FAMILIAR_TOKEN": token}
    laptop.hook(prompt("right token"), env=remote)

    def caught_up():
        laptop.hook({"hook_event_name": "Notification"}, env=remote)
        return not spool.waiting(spool_folder_of(laptop.data, Remote(server.url, token)))

    wait_for(caught_up)
    assert stored_prompts(server) == ["right token"]
    assert len(spool.waiting(spool_folder_of(laptop.data, Remote(server.url, "revoked")))) == 1
    assert len(spool.waiting(laptop.data)) == 1


def test_a_server_that_never_answers_in_time_still_gets_every_event(familiar):
    def answer(request):
        server.released.wait()
        return 200, "{}"

    texts = [f"第 {number} 句" for number in range(3)]
    with Endpoint(answer) as server:
        for text in texts:
            assert familiar.hook(prompt(text), env={"FAMILIAR_URL": server.url, "FAMILIAR_TOKEN": "t"}) == {}
        kept_in = spool_folder_of(familiar.data, Remote(server.url, "t"))
        assert (len(spool.waiting(kept_in)), spool.waiting(familiar.data)) == (3, [])
        server.released.set()
        wait_for(lambda: not spool.waiting(kept_in), 30)
    assert list(dict.fromkeys(request.body["prompt"] for request in server.requests)) == texts


def test_what_a_remote_server_refused_goes_again_when_a_conversation_ends(familiar):
    statuses = [400]
    with Endpoint(lambda request: (statuses[0], "{}")) as server:
        remote = {"FAMILIAR_URL": server.url, "FAMILIAR_TOKEN": "t"}
        kept_in = spool_folder_of(familiar.data, Remote(server.url, "t"))
        familiar.hook(prompt("refused"), env=remote)
        wait_for(lambda: spool.failed(kept_in))
        statuses[0] = 200
        familiar.hook(prompt("taken"), env=remote)
        assert len(spool.failed(kept_in)) == 1
        familiar.hook({"hook_event_name": "SessionEnd"}, env=remote)
        wait_for(lambda: not spool.waiting(kept_in), 30)
    assert spool.failed(kept_in) == []
    assert [request.body.get("prompt") for request in server.requests].count("refused") >= 2


def test_the_plugin_stands_down_while_installed_hooks_do_its_work(familiar):
    familiar.start()
    kept, project = familiar.home / "plugin", familiar.home / "shop"
    kept.mkdir()
    (kept / "commands").write_text(familiar.run("hook-commands").stdout)
    settings = project / ".claude" / "settings.json"
    settings.parent.mkdir(parents=True)
    env = familiar.env | {"CLAUDE_PLUGIN_DATA": str(kept), "CLAUDE_PROJECT_DIR": str(project)}
    env["CLAUDE_PLUGIN_ROOT"] = str(plugin := ROOT / ".claude-plugin" / "familiar")
    [group] = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]["UserPromptSubmit"]
    command = group["hooks"][0]["command"]
    for text, held in [("before", "{}"), ("meanwhile", familiar.hook_command()), ("after", "{}")]:
        settings.write_text(held)
        for _ in range(2):
            subprocess.run(command, shell=True, input=json.dumps(prompt(text)).encode(), env=env, check=True)
    drained(familiar)
    assert stored_prompts(familiar) == ["before", "before", "after", "after"]
