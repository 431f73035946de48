"""The installed shell command, run as a client runs it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from config.assistants import ASSISTANTS
from config.hooks import spool
from config.install.edits import Setup
from config.install.link import Link, programs_in
from config.install.undo import Undo
from tests.config.health.test_doctor import doctor_once_hooks_are_in_time
from tests.support.tools import ROOT, powershell, wait_for

PROMPT = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/p", "prompt": "hello"}
RECEIPTS = "SELECT count(*) FROM config_hookreceipt"
SHELLS = ["sh", "bash", pytest.param("pwsh", marks=pytest.mark.client)]


def run(command, shell="sh", payload=PROMPT):
    program = [powershell(), "-NoProfile"] if shell == "pwsh" else [shell]
    env = {
        "HOME": os.environ["HOME"],
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
    }
    done = subprocess.run(
        [*program, "-c", command], input=json.dumps(payload), capture_output=True, text=True, env=env
    )
    return done.returncode, (done.stdout + done.stderr).strip()


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    folder = tmp_path / """it's ‘my’ $HOME `目录`"""
    shutil.copytree(ROOT / "config", folder / "config")
    (folder / "python").symlink_to(sys.executable)
    monkeypatch.setattr("config.install.link.ROOT", folder)
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    return folder


@pytest.mark.parametrize("shell", SHELLS)
def test_any_characters_may_be_in_the_paths(checkout, shell):
    command = Link(checkout / "数据 data", in_powershell=shell == "pwsh").hook_command()
    assert run(command, shell) == (0, "")
    assert programs_in(command) == [sys.executable, str(checkout / "config/hooks/client.py")]
    assert [entry.payload for _, entry in spool.entries(checkout / "数据 data")] == [PROMPT]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("gone", ["python", "config"])
def test_a_deleted_installation_blocks_nothing(checkout, gone, shell):
    link = Link(checkout / "data", in_powershell=shell == "pwsh")
    (checkout / gone).rename(checkout / "moved")
    assert run(link.hook_command(), shell) == (0, "")
    assert run(link.waiter_command(), shell)[0] == 0
    assert run(ASSISTANTS["cursor"].hook_command(link), shell) == (0, "{}")


@pytest.mark.client
def test_cursors_line_takes_the_event_from_its_powershell_pipeline(checkout):
    event = {"hook_event_name": "beforeSubmitPrompt", "conversation_id": "c", "prompt": "我养蜜蜂"}
    line = ASSISTANTS["cursor"].hook_command(Link(checkout / "data", in_powershell=True))
    source = f"$OutputEncoding = [System.Text.Encoding]::UTF8; '{json.dumps(event, ensure_ascii=False)}'"
    as_cursor_runs_it = f"{source} | & {{ $input | {line} }}"
    assert run(as_cursor_runs_it, "pwsh", payload=None) == (0, '{"continue": true}')
    assert [entry.payload for _, entry in spool.entries(checkout / "data")] == [event]


@pytest.mark.parametrize("client", [name for name, assistant in ASSISTANTS.items() if assistant.hooks])
def test_each_assistants_windows_lines_are_known_again_and_taken_back(home, client):
    edits = ASSISTANTS[client].edits(Setup(Link(home.data, in_powershell=True)))
    written = [(edit, edit.add(None, Undo())) for edit in edits if edit.programs]
    assert any(
        str(ROOT / "config" / "hooks") in " ".join(edit.programs(text or "")) for edit, text in written
    )
    for edit, text in written:
        assert "/dev/null" not in (text or "") and "/bin/sh" not in (text or "")
        assert edit.add(text, Undo()) == text
        assert edit.remove(text, Undo()) is None


@pytest.mark.parametrize("shell", SHELLS[::2])
@pytest.mark.parametrize(("status", "seen"), [(75, 2), (2, 0), (0, 0)])
def test_only_the_waiters_signal_wakes_a_conversation(checkout, status, seen, shell):
    (checkout / "nudges").mkdir()
    (checkout / "nudges/waiter.py").write_text(f"import sys; sys.stderr.write('hi'); sys.exit({status})")
    assert run(Link(checkout, in_powershell=shell == "pwsh").waiter_command(), shell) == (seen, "hi")


def test_a_remote_install_keeps_the_token_private_and_obeys_pause(make_familiar):
    server, laptop = make_familiar("server").start(), make_familiar("lap top")
    scopes = ["--scope", "hooks", "--scope", "read"]
    token = server.run("token", "create", "laptop", *scopes).stdout.strip()
    assert "FAMILIAR_TOKEN" in laptop.run("install", "cursor", "--url", server.url, check=False).stderr
    laptop.hook(PROMPT)  # spooled for the laptop's own server, and never for another

    laptop.run("install", "claude-code", "--url", server.url, env={"FAMILIAR_TOKEN": token})
    (holder,) = [
        path for path in laptop.home.rglob("*") if path.is_file() and token.encode() in path.read_bytes()
    ]
    assert holder.is_relative_to(laptop.data)
    assert holder.stat().st_mode & 0o077 == 0
    laptop.hook(PROMPT)
    wait_for(lambda: server.sql(RECEIPTS) == [(1,)])
    laptop.run("pause")
    laptop.hook(PROMPT)
    assert (server.sql(RECEIPTS), len(spool.waiting(laptop.data))) == ([(1,)], 1)

    laptop.run("resume")
    trials = doctor_once_hooks_are_in_time(laptop)
    levels = {name.split()[0]: finding["level"] for name, finding in trials.items()}
    assert (levels["Hook"], levels["MCP"], "Server" in levels) == ("ok", "ok", False)
    assert "fault" not in {finding["level"] for finding in trials.values()}


def test_user_wide_and_project_installs_together_send_each_event_once(familiar, claude):
    familiar.run("install", "claude-code")
    familiar.run("install", "claude-code", "--project", claude.project)
    sent = claude.session([])
    names = [entry.payload["hook_event_name"] for _, entry in spool.entries(Path(familiar.data))]
    assert names[:3] == ["SessionStart", "UserPromptSubmit", "Stop"]
    assert len(names) == len(set(names))
    assert "remembers this person between conversations" in sent


@pytest.mark.parametrize("in_project", [False, True])
def test_the_real_client_uses_the_tools_unasked_once_they_are_allowed(familiar, claude, in_project):
    where = ["--project", claude.project] if in_project else []
    capture = {"tool": "mcp__familiar__capture_fact", "input": {"content": "I keep bees"}}
    familiar.start().run("install", "claude-code", *where)
    claude.session([capture])
    assert len(claude.asked) == 1
    familiar.run("install", "claude-code", "--allow-tools", *where)
    claude.session([capture])
    assert claude.asked == []
    assert "fact_id" in json.dumps(claude.tool_results())


@pytest.mark.parametrize(("answer", "allowed"), [("y\n", True), ("\n", False)])
def test_a_terminal_is_asked_about_the_allow_rule(familiar, answer, allowed):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer.encode())
    argv = [*familiar.argv, "install", "claude-code"]
    subprocess.run(
        argv, env=familiar.env, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=120
    )
    assert b"without asking" in os.read(keyboard, 65536)
    os.close(keyboard)
    os.close(terminal)
    assert ("mcp__familiar__*" in (familiar.home / ".claude/settings.json").read_text()) == allowed
