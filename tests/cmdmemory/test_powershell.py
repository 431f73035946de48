"""The commands here are only text. Errors are worded as PowerShell 7 words them under Claude Code."""

import json

import pytest
from django.utils import timezone

from cmdmemory.imports.importing import import_commands
from cmdmemory.models import Rule, Run
from config.assistants import ASSISTANTS
from config.hooks.events import Event
from tests.support.tools import HOOK_PAYLOADS


@pytest.mark.parametrize(
    ("assistant", "hook", "tool", "cwd", "in_powershell"),
    [
        ("claude-code", "PreToolUse", "PowerShell", "/home/ann/shop", True),
        ("claude-code", "PreToolUse", "Bash", r"C:\shop", False),
        ("copilot", "preToolUse", "powershell", r"C:\shop", True),
        ("codex", "PreToolUse", "Bash", r"c:\shop", True),
        ("codex", "PreToolUse", "Bash", "/mnt/c/shop", False),
        ("gemini", "BeforeTool", "run_shell_command", r"\\nas\code\shop", True),
    ],
)
def test_which_shell_an_assistant_runs(assistant, hook, tool, cwd, in_powershell):
    call = {"command": "npm test"}
    payload = {"tool_name": tool, "tool_input": call, "toolName": tool, "toolArgs": call}
    envelope = Event(id="1", occurred_at=timezone.now())
    [event] = ASSISTANTS[assistant].read_events(payload | {"hook_event_name": hook, "cwd": cwd}, envelope)
    assert (event.command, event.in_powershell) == ("npm test", in_powershell)


def test_its_commands_are_recorded_and_earn_no_rule(shell):
    shell.works("git status", 7, tool_name="PowerShell")
    assert Run.objects.filter(outcome="success").count() == 7
    assert not Rule.objects.exists() and shell.allowed() == []


def test_its_commands_are_imported(db, tmp_path):
    text = (HOOK_PAYLOADS / "transcript-sample.jsonl").read_text()
    (path := tmp_path / "t.jsonl").write_text(text.replace(json.dumps("Bash"), json.dumps("PowerShell")))
    assert import_commands(path=path).added["runs"] == 4
