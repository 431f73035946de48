"""The service manager is played by a script that notes its arguments."""

import plistlib
from subprocess import list2cmdline
from xml.etree import ElementTree

import pytest

from config.errors import FamiliarError
from config.install.service import runs_this_installation, systemd_unit

UNIT = ".config/systemd/user/familiar.service"


@pytest.fixture
def manager(home, monkeypatch):
    def pretend(platform, program, body=""):
        monkeypatch.setattr("config.install.edits.sys", type("sys", (), {"platform": platform}))
        home.write(f"bin/{program}", f'#!/bin/sh\necho "$@" >> "$HOME/calls"\n{body}').chmod(0o755)
        return lambda: (home.path / "calls").read_text().splitlines()

    monkeypatch.setattr("config.management.commands.install.prepare_store", lambda: None)
    return pretend


def test_systemd_starts_and_stops_it(home, manager, monkeypatch):
    calls = manager("linux", "systemctl")
    monkeypatch.setenv("FAMILIAR_DATABASE_URL", "postgresql://u:hunter2@db/familiar")
    assert "whenever you log in" in home.command("install", "service")
    assert "hunter2" not in (home.path / UNIT).read_text()
    assert runs_this_installation(home.data)
    assert not runs_this_installation(home.path / "other")
    home.command("uninstall", "service")
    assert calls() == [
        f"--user {verb}"
        for verb in (
            "daemon-reload",
            "enable familiar.service",
            "restart familiar.service",
            "disable --now familiar.service",
        )
    ]
    assert not (home.path / ".config").exists()


def test_launchd_starts_and_stops_it(home, manager):
    calls = manager("darwin", "launchctl")
    home.command("install", "service")
    agent = plistlib.loads((home.path / "Library/LaunchAgents/local.familiar.plist").read_bytes())
    assert agent["ProgramArguments"][-4:] == ["serve", "--any-port", "--data", str(home.data)]
    assert runs_this_installation(home.data)
    home.command("uninstall", "service")
    assert [call.split()[0] for call in calls()] == ["bootout", "bootstrap", "bootout"]


def test_the_task_scheduler_starts_and_stops_it(home, manager, monkeypatch):
    calls = manager("win32", "schtasks")
    monkeypatch.setenv("LOGNAME", "李 & Ada")
    home.command("install", "service")
    text = (home.path / "AppData/Roaming/Familiar/task.xml").read_text("ascii")
    task = ElementTree.fromstring(text)
    assert task.findtext(".//{*}LogonTrigger/{*}UserId") == "李 & Ada"
    assert task.findtext(".//{*}Arguments").endswith(
        f"serve --detach --any-port {list2cmdline(['--data', home.data])}"
    )
    assert runs_this_installation(home.data)
    home.command("uninstall", "service")
    assert [call.split()[0] for call in calls()] == ["/Create", "/Run", "/Delete"]


def test_without_a_login_session_it_says_what_to_run(home, manager):
    manager("linux", "systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    output = home.command("install", "service")
    assert "not started (Failed to connect to bus)" in output
    assert "systemctl --user enable familiar.service" in output


def test_a_unit_of_the_persons_own_and_a_dry_run_start_nothing(home, manager):
    manager("linux", "systemctl")
    assert "+ExecStart=" in home.command("install", "service", "--dry-run")
    home.write(UNIT, "[Service]\n")
    with pytest.raises(FamiliarError, match="not Familiar's own"):
        home.command("install", "service")
    home.command("uninstall", "service")
    assert (home.path / UNIT).read_text() == "[Service]\n"
    assert not (home.path / "calls").exists()


def test_paths_are_quoted_as_systemd_wants(tmp_path):
    unit = systemd_unit(tmp_path / '100% "$x" 家', {"PATH": "/a b:/100%"})
    assert '/100%% \\"$$x\\" 家"' in unit
    assert 'Environment="PATH=/a b:/100%%"' in unit


@pytest.mark.parametrize(
    "name", ["CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "QWEN_HOME", "XDG_DATA_HOME"]
)
def test_the_service_finds_each_assistants_login(home, manager, monkeypatch, name):
    manager("linux", "systemctl")
    monkeypatch.setenv(name, str(home.path / "elsewhere"))
    home.command("install", "service")
    assert f'Environment="{name}=' in (home.path / UNIT).read_text()
