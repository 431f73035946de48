"""The commands here are only text. Errors are worded as PowerShell 7 words them under Claude Code."""

import json

import pytest
from django.utils import timezone

from cmdmemory.imports.importing import import_commands
from cmdmemory.models import Rule, Run
from config.accounts.grants import OWNER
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
    envelope = Event(id="1", occurred_at=timezone.now(), grant=OWNER)
    [event] = ASSISTANTS[assistant].read_events(payload | {"hook_event_name": hook, "cwd": cwd}, envelope)
    assert (event.command, event.in_powershell) == ("npm test", in_powershell)


def test_powershell_commands_are_recorded_and_earn_no_rule(shell):
    shell.works("git status", 7, tool_name="PowerShell")
    assert Run.objects.filter(outcome="success").count() == 7
    assert not Rule.objects.exists() and not shell.before("git status", tool_name="PowerShell")


def test_powershell_commands_are_imported(db, tmp_path):
    text = (HOOK_PAYLOADS / "transcript-sample.jsonl").read_text()
    (path := tmp_path / "t.jsonl").write_text(text.replace(json.dumps("Bash"), json.dumps("PowerShell")))
    assert import_commands(path=path).added["runs"] == 4
    assert Run.objects.filter(in_powershell=True).count() == 4


NO_PYTEST = """pytest: The term 'pytest' is not recognized as a name of a cmdlet, function, or script file.
Check the spelling of the name, or if a path was included, verify that the path is correct and try again."""
NO_AND = """At line:1 char:8
+ cd web && npm test
+        ~~
The token '&&' is not a valid statement separator in this version.
    + CategoryInfo          : ParserError: (:) [], ParentContainsErrorRecordException
    + FullyQualifiedErrorId : InvalidEndOfLine"""


@pytest.mark.parametrize(
    ("failed", "error", "then", "fix"),
    [
        (
            "pytest 2>&1 | Select-Object -Last 5",
            NO_PYTEST,
            [r".\.venv\Scripts\pytest.exe"],
            r".\.venv\Scripts\pytest.exe",
        ),
        (
            "pytest",
            NO_PYTEST,
            [r"& .venv\Scripts\Activate.ps1; pytest"],
            r"& .venv\Scripts\Activate.ps1; pytest",
        ),
        (
            "pytest",
            NO_PYTEST,
            ["Get-Command python", "py -m pip install pytest", "pytest"],
            "py -m pip install pytest",
        ),
        (
            "npm test",
            "Error: API_URL is not set",
            ["$env:API_URL = 'x'; npm test"],
            "$env:API_URL = 'x'; npm test",
        ),
        ("cd web && npm test", NO_AND, ["cd web; npm test"], "… ; …"),
        ("pytest", NO_PYTEST, ["Remove-Item -Recurse .venv; uv sync", "pytest"], None),
        ("npm test", "Error: API_URL is not set", ["Set-Content .env 'API_URL=x'", "npm test"], None),
        (r".\build.ps1", "running scripts is disabled", [r"pwsh -ExecutionPolicy Bypass .\build.ps1"], None),
    ],
)
def test_powershell_failures_make_lessons(shell, failed, error, then, fix):
    shell.fails(failed, 2, error, tool_name="PowerShell")
    for command in then:
        shell.works(command, tool_name="PowerShell")
    assert [lesson["fix"] for lesson in shell.listed("lessons")] == [fix]


def test_the_separator_that_works_is_given_to_any_command(shell):
    shell.fails("cd web && npm test", 1, NO_AND, tool_name="PowerShell")
    shell.works("cd web; npm test", tool_name="PowerShell")
    told = shell.fails("go vet && go build", 1, NO_AND, tool_name="PowerShell")
    assert "use `;` in place of `&&`" in told["systemMessage"]


def test_powershell_fixes_are_not_given_to_bash(shell):
    shell.fails("pytest", 2, NO_PYTEST, tool_name="PowerShell")
    shell.works(r".venv\Scripts\pytest", tool_name="PowerShell")
    assert not shell.before("pytest") and shell.fails("pytest", 1, "pytest: command not found") == {}
    assert r"`.venv\Scripts\pytest`" in shell.before("pytest | Out-String", tool_name="PowerShell")
