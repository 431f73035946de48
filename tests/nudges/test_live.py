"""Nudging an open Claude Code conversation."""

import json
import subprocess
import sys
from datetime import timedelta

import psutil
import pytest
from django.conf import settings

from config.privacy.pause import set_paused
from nudges import claims
from nudges.backends.claude_code import take_offer
from nudges.models import Backend, LiveConversation
from nudges.services import save_backend, save_nudge
from tests.nudges.conftest import history, outcomes, post, status
from tests.support.familiar import is_running
from tests.support.patience import install_patient_hooks
from tests.support.tools import ROOT, wait_for

NOTIFICATION = "<task-notification>\n<summary>Stop hook feedback</summary>\n</task-notification>"
WAITER = [sys.executable, "-IS", str(ROOT / "nudges/waiter.py")]


@pytest.fixture
def nudge(clock, make_nudge, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        backend = save_backend(backend=Backend(name="demo", kind="claude-code", project="/home/user/demo/"))
        return make_nudge(backend=backend, interval_min=10, interval_max=10)


def listen(clock, minutes):
    clock.skip(minutes=minutes)
    take_offer(session_id="session-1")
    clock.run(seconds=1)


def test_only_the_owners_claude_code_in_an_opted_in_project_is_followed(nudge, hook, token_client):
    hook("UserPromptSubmit", prompt="hi", project_dir="/home/user/other")
    hook("UserPromptSubmit", prompt="hi", cursor_version="2.0")
    event = {"hook_event_name": "Stop", "session_id": "s", "cwd": "/home/user/demo"}
    assert token_client(["hooks"]).post("/api/hooks/claude-code", event).status_code == 200
    assert not LiveConversation.objects.exists()
    hook("UserPromptSubmit", prompt="fix  the\nbuild", cwd="/tmp", project_dir="/home/user/demo")
    assert str(LiveConversation.objects.get()) == "fix the build"


def test_silence_counts_from_what_was_typed_and_a_working_agent_is_left_alone(clock, nudge, hook):
    hook("UserPromptSubmit", prompt="hi")
    hook("Stop")
    due_at = clock.now + timedelta(minutes=10)
    clock.skip(minutes=4)
    hook("UserPromptSubmit", prompt=NOTIFICATION)
    listen(clock, 0)
    assert status(nudge).due_at == due_at
    listen(clock, 10)
    assert (status(nudge).reason, outcomes(nudge)) == ("busy", [])


@pytest.mark.parametrize(
    ("event", "fields", "outcome"),
    [
        ("Stop", {"last_assistant_message": "Still there?"}, "replied"),
        ("UserPromptSubmit", {"prompt": "never mind"}, "failed"),
        ("SessionEnd", {}, "failed"),
    ],
)
def test_only_the_stop_of_the_woken_turn_is_the_reply(
    clock, nudge, hook, monkeypatch, event, fields, outcome
):
    def play_the_client(seconds):
        clock.skip(seconds=max(seconds, 0))
        if take_offer(session_id="session-1"):
            hook("UserPromptSubmit", prompt=NOTIFICATION)
        elif LiveConversation.objects.filter(busy=True, replied_at=None).exists():
            hook(event, **fields)

    hook("UserPromptSubmit", prompt="hi")
    hook("Stop", last_assistant_message="earlier")
    monkeypatch.setattr(claims, "sleep", play_the_client)
    listen(clock, 11)
    attempt = nudge.attempts.get()
    assert (attempt.outcome, attempt.reply) == (outcome, fields.get("last_assistant_message", ""))


def test_a_nudge_that_no_waiter_takes_is_withdrawn(clock, nudge, hook):
    hook("UserPromptSubmit", prompt="hi")
    hook("Stop")
    listen(clock, 11)
    assert (outcomes(nudge), take_offer(session_id="session-1")) == (["not_sent"], "")


def test_pausing_or_switching_off_forgets_the_silence(clock, nudge, hook, django_capture_on_commit_callbacks):
    hook("Stop")
    set_paused(settings.DATA_DIR, True)
    assert take_offer(session_id="session-1") is None
    clock.run(seconds=1)
    assert status(nudge).reason == "paused"
    set_paused(settings.DATA_DIR, False)
    hook("Stop")
    assert LiveConversation.objects.exists() and (settings.DATA_DIR / "live-projects").exists()
    nudge.enabled = False
    with django_capture_on_commit_callbacks(execute=True):
        save_nudge(nudge=nudge)
    assert not LiveConversation.objects.exists()
    assert not (settings.DATA_DIR / "live-projects").exists()


@pytest.mark.parametrize(
    ("projects", "variables"),
    [(None, {}), ("/home/user/other", {}), ("/home/user/demo", {"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})],
)
def test_where_no_live_nudge_is_on_the_waiter_exits_without_importing_more(tmp_path, projects, variables):
    if projects:
        (tmp_path / "live-projects").write_text(projects)
    argv = [WAITER[0], "-X", "importtime", *WAITER[1:], tmp_path]
    env = {"CLAUDE_PROJECT_DIR": "/home/user/demo", **variables}
    done = subprocess.run(argv, env=env, input=b'{"session_id": "s"}', capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"")
    assert b"import time:" in done.stderr
    assert b" json" not in done.stderr and b"socket" not in done.stderr


def test_another_assistant_that_runs_the_hook_does_not_wait(tmp_path):
    (tmp_path / "live-projects").write_text("/home/user/demo")
    payload = json.dumps({"session_id": "s", "cursor_version": "2.0"}).encode()
    env = {"CLAUDE_PROJECT_DIR": "/home/user/demo"}
    subprocess.run([*WAITER, tmp_path], input=payload, env=env, check=True, timeout=60)
    assert not (tmp_path / "waiters").exists()


def waiters(familiar):
    """This installation's waiters, less the shells that run them."""
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if (process.info["cmdline"] or [])[-2:] == [WAITER[-1], str(familiar.data)] and is_running(process)
    ]


def test_a_conversation_has_one_waiter_which_leaves_with_its_nudge(familiar):
    familiar.start()
    backend = post(familiar, "/backends", name="c", kind="claude-code", project=str(familiar.home))
    nudge = post(familiar, "", name="n", backend=backend["id"], message="Hi")
    stop = {"hook_event_name": "Stop", "session_id": "s", "cwd": str(familiar.home)}
    familiar.api.post("/api/hooks/claude-code", json=stop).raise_for_status()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "env": familiar.env, "cwd": familiar.home}
    started = [subprocess.Popen([*WAITER, familiar.data], **pipes) for _ in range(3)]
    for process in started:
        process.stdin.write(json.dumps(stop).encode())
        process.stdin.close()
    wait_for(lambda: familiar.sql("SELECT waiter_seen_at FROM nudges_liveconversation")[0][0])
    wait_for(lambda: [process.poll() for process in started].count(None) == 1)

    familiar.api.patch(f"/api/nudges/{nudge['id']}", json={"enabled": False})

    assert [(process.wait(60), process.stderr.read()) for process in started] == [(0, b"")] * 3


def test_the_real_client_is_woken_in_a_terminal(familiar, claude, push):
    install_patient_hooks(familiar)
    familiar.start()
    post(familiar, "/channels", name="phone", kind="endpoint", address=push.url)
    backend = post(familiar, "/backends", name="demo", kind="claude-code", project=str(claude.project))
    pace = {"interval_min": 0.05, "interval_max": 0.05, "max_unanswered": 1}
    post(familiar, "", name="n", backend=backend["id"], message="问问 the build", **pace)

    # Print mode waits for its hooks, so a waiter there would hang it.
    argv = [claude.binary, "-p", "hello"]
    subprocess.run(argv, env=claude.env, cwd=claude.project, input=b"", check=True, timeout=120)

    def model(body):
        claude.model.steps.append(model)
        return {
            "text": "Is the build green?" if "[nudge] 问问 the build" in str(body["messages"]) else "Bye."
        }

    claude.model.steps = [model]
    claude.open_terminal()
    claude.wait_on_screen("❯")
    claude.type("see you")
    claude.wait_on_screen("Is the build green?")
    assert wait_for(lambda: push.pushed)[0]["body"] == "Is the build green?"
    wait_for(lambda: familiar.json("nudge", "status")["nudges"][0]["reason"] == "capped")
    assert [attempt["outcome"] for attempt in history(familiar)].count("replied") == 1

    [waiter] = wait_for(lambda: waiters(familiar))
    next(parent for parent in waiter.parents() if parent.cmdline()[0] == claude.binary).kill()
    wait_for(lambda: not is_running(waiter))
