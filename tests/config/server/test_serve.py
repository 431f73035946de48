import re
import signal
import socket
import stat
import subprocess
import time

import httpx
import psutil
import pytest

from config.hooks import spool
from config.server.children import is_running
from tests.support.prompts import prompt, stored_prompts
from tests.support.tools import wait_for


def refusal(familiar, *arguments):
    done = familiar.run(*arguments, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
    return done.stderr


def test_the_first_run_sets_up_and_says_what_to_do_next(make_familiar):
    familiar = make_familiar("我的 home")
    printed = familiar.run("serve", "--detach").stdout
    assert "install claude-code" in printed
    assert stat.S_IMODE(familiar.data.stat().st_mode) == 0o700
    assert stat.S_IMODE((familiar.data / "token").stat().st_mode) == 0o600
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        assert browser.get(re.search(r"http\S+code=\S+", printed)[0]).url.path == "/admin/"
        assert "text/css" in browser.get(f"{familiar.url}/static/admin/css/base.css").headers["content-type"]


def test_stop_waits_until_everything_is_gone(familiar):
    start_with_a_long_job(familiar)
    processes = familiar.processes()
    familiar.stop()
    assert not (familiar.data / "server.json").exists()
    wait_for(lambda: not any(map(is_running, processes)))
    assert "not running" in familiar.run("stop").stdout


def test_ctrl_c_stops_a_server_in_the_foreground(familiar):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*familiar.argv, "serve"], env=familiar.env, **pipes) as server:
        assert b"is running" in server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=60)[1] == b""
    assert server.returncode == 0


def test_nothing_outlives_a_killed_server_and_the_port_is_free_again(familiar):
    start_with_a_long_job(familiar)
    url = familiar.url
    familiar.kill()
    assert familiar.start("--port", url.rpartition(":")[2]).url == url


def start_with_a_long_job(familiar):
    """Returns the keeper, `qcluster`, its sentinel, two workers, the monitor and the pusher."""
    familiar.start().queue("time.sleep", 600)
    wait_for(lambda: len(familiar.processes()) == 8)
    time.sleep(3)  # for the server, which looks twice a second, to have seen them all
    return familiar.processes()[1:]


@pytest.mark.parametrize("victim", [0, 2, 4], ids=["keeper", "sentinel", "worker"])
def test_a_cluster_that_loses_a_process_is_replaced_whole(familiar, victim):
    cluster = start_with_a_long_job(familiar)
    cluster[victim].kill()
    assert familiar.api.get("/healthz").status_code == 200
    wait_for(lambda: not any(map(is_running, cluster)))
    wait_for(lambda: len(familiar.processes()) == 8)  # for the job, which is taken up again
    assert familiar.log().count("will be replaced") == 1


def test_the_next_server_ends_a_cluster_whose_keeper_was_killed_with_the_server(familiar):
    keeper, *orphans = start_with_a_long_job(familiar)
    for process in (keeper, server := psutil.Process(familiar.pid)):
        process.suspend()
    keeper.kill()
    server.kill()
    assert all(map(is_running, orphans))
    familiar.start()
    wait_for(lambda: not any(map(is_running, orphans)))


@pytest.mark.both_engines
def test_the_cluster_is_there_only_while_it_has_work(familiar):
    def done():
        return familiar.sql("SELECT count(*) FROM django_q_task WHERE func = 'time.sleep' AND success")[0][0]

    familiar.start()
    for count, seconds in enumerate((5, 0), 1):  # the first outlasts the time that an idle one is kept
        familiar.queue("time.sleep", seconds)
        wait_for(lambda count=count: done() == count and len(familiar.processes()) == 1)
    assert "will be replaced" not in familiar.log()


def test_a_second_server_is_refused(familiar):
    familiar.start()
    for extra in ([], ["--detach"]):
        assert re.search("already running.*familiar stop", refusal(familiar, "serve", *extra))
    assert familiar.api.get("/healthz").status_code == 200


def test_a_port_in_use_is_named(familiar):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert re.search(f"Port {port} is already in use.*--port", refusal(familiar, "serve", "--port", port))


def test_an_unusable_data_folder_is_named(familiar):
    (familiar.home / "file").touch()
    assert re.search(
        "Cannot write.*--data", refusal(familiar, "serve", "--data", familiar.home / "file" / "data")
    )


@pytest.mark.parametrize(
    ("text", "named"),
    [('{"language": "en",}', "line 1"), ("[]", "JSON object"), ('{"backups": {"keep": -1}}', "backups.keep")],
)
def test_a_malformed_config_is_named_and_left_alone(familiar, text, named):
    familiar.data.mkdir()
    (familiar.data / "config.json").write_text(text)
    assert re.search(f"config.json.*{named}", refusal(familiar, "serve"))
    assert (familiar.data / "config.json").read_text() == text


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["serv"], "Did you mean serve"), (["serve", "--port", "x"], "--port"), (["stop", "--data"], "folder")],
)
def test_a_mistyped_command_gets_one_line(familiar, arguments, named):
    assert named in refusal(familiar, *arguments)


def test_init_overwrites_the_config_only_when_forced(familiar):
    assert "familiar" in familiar.json("init")["mcpServers"]
    familiar.run("token", "create", "kept")
    familiar.configure(language="zh-hans")
    familiar.run("init")
    assert "zh-hans" in (familiar.data / "config.json").read_text()
    familiar.run("init", "--force")
    assert "zh-hans" not in (familiar.data / "config.json").read_text()
    assert [token["name"] for token in familiar.json("token", "list")] == ["kept"]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a running process")
def test_what_a_full_disk_refuses_is_stored_once_there_is_room(on_sqlite):
    familiar = on_sqlite.start()
    processes = familiar.processes()
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    for _ in range(10):  # more than the server has threads, each of which fails to log
        response = familiar.api.post("/api/knowledge/capture_fact", json={"content": "I like tea"})
        assert response.status_code == 503
    familiar.hook(prompt("on a full disk"))
    assert len(spool.waiting(familiar.data)) == 1
    for process in filter(is_running, processes):
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    wait_for(lambda: not spool.waiting(familiar.data))
    assert stored_prompts(familiar) == ["on a full disk"]
    assert familiar.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_reply_larger_than_every_buffer_reaches_a_late_reader_whole(familiar):
    familiar.start()
    text = "word " * 39_000
    for _ in range(100):
        familiar.tool("log_event", event_type="tool_result", role="tool", content=text, session_id="long")
    with familiar.api.stream("POST", "/api/knowledge/get_events", json={"limit": 100}) as reply:
        familiar.tool("get_stats")
        reply.read()
    assert [event["content"] for event in reply.json()["events"]] == [text] * 100
