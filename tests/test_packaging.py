"""Familiar installed in a new environment outside the checkout: its admin, and its three jobs end to end."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from config.hooks import spool
from tests.support.chat import Gateway, PushService
from tests.support.familiar import Familiar
from tests.support.prompts import prompt, stored_prompts
from tests.support.tools import ROOT, TOOLS, wait_for

pytestmark = pytest.mark.install
UV = [sys.executable, "-m", "uv", "--cache-dir", TOOLS / "uv-cache"]


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def first_run(wheel, tmp_path_factory):
    """The wheel's program, after it has set up a data folder."""
    familiar = Familiar(tmp_path_factory.mktemp("installed"))
    venv = familiar.home / "虚拟 env"
    run(*UV, "venv", "--python", sys.executable, venv)
    run(*UV, "pip", "install", "--python", venv, wheel, cwd=familiar.home)
    familiar.argv = [str(venv / "bin" / "familiar")]
    familiar.run("init")
    return familiar


@pytest.fixture
def familiar(familiar, first_run):
    familiar.argv = first_run.argv
    familiar.data.mkdir(mode=0o700)
    shutil.copy(first_run.data / "familiar.sqlite3", familiar.data)
    return familiar


def test_a_git_address_installs_the_same_files_as_the_wheel(wheel, tmp_path):
    repository, target = tmp_path / "familiar.git", tmp_path / "installed"
    git = ["git", "--git-dir", repository, "--work-tree", ROOT, "-c", "user.name=t", "-c", "user.email=t@t"]
    run("git", "init", "--bare", repository)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--message", "The checkout as it stands", cwd=ROOT)
    address = f"git+{repository.as_uri()}"
    run(*UV, "pip", "install", "--python", sys.executable, "--no-deps", "--target", target, address)
    with zipfile.ZipFile(wheel) as built:
        names = [name for name in built.namelist() if not name.endswith(".dist-info/RECORD")]
        assert [name for name in names if (target / name).read_bytes() != built.read(name)] == []


def test_the_admin_is_served_with_its_files_and_translations(familiar):
    assert familiar.run("--version").stdout.startswith("familiar 0.")
    link = familiar.start().run("open", "--print").stdout.strip()
    with httpx.Client(
        follow_redirects=True, trust_env=False, headers={"Accept-Language": "zh-CN"}
    ) as browser:
        home = browser.get(link).text
        assets = re.findall(r'"(/static/[^"]+)"', home)
        assert "/static/familiar/site.css" in assets and "知识" in home
        assert {browser.get(familiar.url + asset).status_code for asset in assets} == {200}


@pytest.fixture
def installed(familiar, claude):
    """As the README has it: one command, and the first conversation starts the server."""
    familiar.run("install", "claude-code")
    claude.env["FAMILIAR_AUTOSTART"] = "1"
    claude.session([])
    wait_for((familiar.data / "server.json").exists)
    return claude


def test_repeated_failures_reach_the_model_as_a_lesson(familiar, installed):
    installed.session(["make deploy"] * 3)
    wait_for(lambda: familiar.sql("SELECT count(*) FROM cmdmemory_run") == [(3,)])
    [lesson] = familiar.connect().api.get("/api/commands/lessons").json()["results"]
    assert lesson["failure_count"] == 3
    assert json.dumps(lesson["advice"], ensure_ascii=False)[1:-1] in installed.session(["make deploy"])


def test_a_captured_fact_is_found_in_a_new_conversation(installed):
    installed.session(
        [{"tool": "mcp__familiar__capture_fact", "input": {"content": "I am allergic to peanuts"}}]
    )
    installed.session([{"tool": "mcp__familiar__search_knowledge", "input": {"query": "peanut allergy"}}])
    [result] = installed.tool_results()
    assert "I am allergic to peanuts" in str(result["content"])


def test_events_sent_while_the_server_is_down_arrive_once_each(familiar):
    familiar.run("install", "claude-code")
    texts = [f"第 {number} 句" for number in range(5)]
    for text in texts:
        assert familiar.hook(prompt(text)) == {}
    familiar.start().kill()
    familiar.start()
    wait_for(lambda: not spool.waiting(familiar.data))
    assert stored_prompts(familiar) == texts


def test_a_nudge_follows_the_silence_and_its_reply_is_pushed(familiar):
    with Gateway() as gateway, PushService() as phone:
        gateway.settings = {"enabled": True, "message": "Check in", "intervalMin": 0.1, "intervalMax": 600}
        familiar.env |= {"CHAT_API": gateway.url, "PUSH_ENDPOINT": phone.url, "FIRST_CHECK_MS": "0"}
        familiar.start()
        spoke_at = gateway.say("bye")
        wait_for(lambda: phone.requests)
        [(sent_at, _, message)] = gateway.nudges
    assert message == "[nudge] Check in"
    assert sent_at >= spoke_at + 6
    assert phone.pushed[0]["body"] == gateway.reply
