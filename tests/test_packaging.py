"""Familiar installed in a new environment outside the checkout: on this Python, the newest, and Windows'."""

import json
import os
import re
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support.familiar import Familiar
from tests.support.tools import ROOT, TOOLS, newest_python, wait_for, windows_python
from tests.support.wine import USER, Wine

pytestmark = pytest.mark.install
UV = [sys.executable, "-m", "uv", "--cache-dir", TOOLS / "uv-cache"]
LIFE_CYCLE = ["-m", "tests.support.life_cycle"]
# As on Windows. django-q2 forks wherever it is told that it can. Python reads a .pth file twice.
ONLY_SPAWN = (
    "import multiprocessing as m, os; m.get_all_start_methods = lambda: ['spawn']; "
    "m.set_start_method('spawn', force=True); vars(os).pop('fork', None)"
)


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The program that `uv tool install` makes from a git address, after it has set up a data folder."""
    familiar = Familiar(tmp_path_factory.mktemp("installed"))
    repository, programs = familiar.home / "familiar.git", familiar.home / "bin"
    git = ["git", "--git-dir", repository, "--work-tree", ROOT, "-c", "user.name=t", "-c", "user.email=t@t"]
    run("git", "init", "--bare", repository)
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "commit", "--message", "The checkout as it stands", cwd=ROOT)
    places = {"UV_TOOL_DIR": str(familiar.home / "虚拟 env"), "UV_TOOL_BIN_DIR": str(programs)}
    install = ["tool", "install", "--python", sys.executable, f"git+{repository.as_uri()}"]
    run(*UV, *install, env=os.environ | places)
    familiar.argv = [str(programs / "familiar")]
    familiar.run("init")
    return familiar


@pytest.fixture
def familiar(familiar, first_run):
    familiar.argv = first_run.argv
    familiar.data.mkdir(mode=0o700)
    shutil.copy(first_run.data / "familiar.sqlite3", familiar.data)
    return familiar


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


@pytest.mark.parametrize("start_method", ["default", "spawn"])
def test_the_life_cycle_on_the_newest_python(wheel, tmp_path, start_method):
    venv = tmp_path / "env"
    run(*UV, "venv", "--python", newest_python(), venv)
    run(*UV, "pip", "install", "--python", venv, "--constraints", ROOT / "requirements.txt", wheel)
    if start_method == "spawn":
        (next(venv.glob("lib/*/site-packages")) / "spawn.pth").write_text(ONLY_SPAWN)
    run(venv / "bin" / "python", *LIFE_CYCLE, tmp_path / "home", cwd=ROOT)


def test_the_life_cycle_on_windows(wheel, tmp_path):
    """uv cannot run under Wine, so it fetches Windows' libraries from here. Windows' pip adds Familiar."""
    with Wine(tmp_path / "wine") as wine:
        home = wine.drive / "users" / USER
        python = (venv := home / "虚拟 env") / "Scripts" / "python.exe"
        wine.run(windows_python(), "-m", "venv", venv)
        for_windows = ["--python-platform", "windows", "--python-version", "3.11", "--python", sys.executable]
        target = ["--target", venv / "Lib" / "site-packages", "--constraints", ROOT / "requirements.txt"]
        run(*UV, "pip", "install", *for_windows, *target, "--requirements", ROOT / "pyproject.toml")
        wine.run(python, "-m", "pip", "install", "--no-index", wheel)
        wine.run(python, *LIFE_CYCLE, home)
