"""Finding an assistant to ask, and running it. Small scripts stand for the clients here."""

import json
import os
import sys

import psutil
import pytest

from config.assistants.asking import assistant_named, find_model, installed_models
from config.errors import FamiliarError
from config.server.children import is_running

ECHO = 'print(json.dumps({"structured_output": dict(os.environ)}))'


@pytest.fixture
def program(home, monkeypatch):
    """Puts a Python script on a PATH that has nothing else, in a shell that holds no login."""
    monkeypatch.setattr("config.assistants.isolated.base.USUAL_FOLDERS", ())
    for name in set(os.environ) - {"HOME", "PATH"}:
        monkeypatch.delenv(name)

    def put(name, code=""):
        path = home.write(f"bin/{name}", f"#!{sys.executable}\nimport json, os, subprocess, sys\n{code}")
        path.chmod(0o755)
        return path

    return put


def ask(seconds=60):
    return find_model("claude-code").ask("Be brief", "Why?", {}, model="", seconds=seconds)


@pytest.mark.parametrize(
    ("client", "assistant"),
    [
        ("claude-ai", "claude-code"),
        ("claude-desktop", "claude-code"),
        ("codex-mcp-client", "codex"),
        ("openai-mcp", "codex"),
        ("qwen-cli-mcp-client-gemini", "qwen"),
        ("github-copilot-developer", "copilot"),
        ("cursor", ""),
        ("", ""),
    ],
)
def test_a_client_is_matched_to_its_vendors_assistant(client, assistant):
    assert assistant_named(client) == assistant


def test_only_what_is_installed_is_found(program):
    program("codex")
    assert [model.title for model in installed_models()] == ["Codex"]
    for assistant, cause in [("claude-code", "`claude` was not found"), ("cursor", "Cursor cannot be asked")]:
        with pytest.raises(FamiliarError, match=cause):
            find_model(assistant)
    program("claude")
    assert [model.assistant for model in installed_models()] == ["claude-code", "codex"]


@pytest.mark.parametrize(
    ("command", "assistant"),
    [
        ("~/bin/codex", "codex"),
        ("npx -y @openai/codex@latest", "codex"),
        ("my-wrapper --model codex", "claude-code"),
    ],
)
def test_a_named_command_is_told_by_its_name(program, command, assistant):
    for name in ("codex", "npx", "my-wrapper"):
        program(name)
    assert find_model("gemini", command).assistant == assistant


def test_npms_batch_file_is_passed_over_for_what_it_runs(program, home):
    program("node")
    batch = program("codex.cmd", 'IF EXIST "%dp0%\\node.exe"\n"%_prog%"  "%dp0%\\node_modules\\codex.js" %*')
    assert find_model("", str(batch)).argv == [
        str(batch.parent / name) for name in ("node", "node_modules/codex.js")
    ]


def test_a_key_counts_only_from_the_data_folder(program, home, monkeypatch):
    program("claude", ECHO)
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "FAMILIAR_TOKEN"):
        monkeypatch.setenv(name, "from-the-shell")
    assert "from-the-shell" not in ask().values()
    assert find_model("claude-code").login() == "your Claude Code login"
    home.write(".familiar/.env", "ANTHROPIC_API_KEY='chosen'\nOPENAI_API_KEY=other\nHF_TOKEN=other\n")
    assert ask()["ANTHROPIC_API_KEY"] == "chosen" and "other" not in ask().values()
    assert find_model("claude-code").login() == f"the key ANTHROPIC_API_KEY in {home.data / '.env'}"


def test_a_gateway_is_not_sent_the_login_in_place_of_its_key(program, monkeypatch):
    program("claude", ECHO)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.example.org")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "from-the-shell")
    with pytest.raises(FamiliarError, match="Put ANTHROPIC_AUTH_TOKEN there"):
        ask()


@pytest.mark.long
@pytest.mark.parametrize(
    "login", [{"CLAUDE_CODE_OAUTH_TOKEN": "t"}, {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"}]
)
def test_a_login_in_the_shell_is_used_and_doctor_says_where_to_keep_it(program, home, monkeypatch, login):
    program("claude", ECHO)
    with monkeypatch.context() as shell:
        for name, value in login.items():
            shell.setenv(name, value)
        assert ask().items() >= login.items()
        (problem,) = find_model("claude-code").check()
        assert problem.cure == f"Put {', '.join(login)} in {home.data / '.env'}."
    home.write(".familiar/.env", "".join(f"{name}={value}\n" for name, value in login.items()))
    assert ask().items() >= login.items() and find_model("claude-code").check() == []


def test_doctor_names_the_version_that_has_safe_mode(program):
    program("claude", 'print("2.1.99 (Claude Code)")')
    (problem,) = find_model("claude-code").check()
    assert problem.is_fault and "2.1.169" in problem.detail


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sys.exit('unknown option')", "exited with 1 and no answer. unknown option"),
        (f"print({json.dumps({'is_error': True, 'result': 'Not logged in'})!r})", "failed: Not logged in"),
        ("print('{}')", "gave no structured answer"),
    ],
)
def test_a_failure_is_given_in_the_clients_words(program, code, cause):
    program("claude", code)
    with pytest.raises(FamiliarError, match=cause):
        ask()


@pytest.mark.long
def test_a_timeout_ends_all_that_the_client_started(program, home):
    sleeper = f"[sys.executable, '-c', 'import time; time.sleep(600)', {str(home.path)!r}]"
    program(
        "claude", f"child = subprocess.Popen({sleeper})\nopen(os.path.expanduser('~/ran'), 'w')\nchild.wait()"
    )
    with pytest.raises(FamiliarError, match="timed out after 5000 ms"):
        ask(seconds=5)
    left = [
        one
        for one in psutil.process_iter(["cmdline"])
        if str(home.path) in " ".join(one.info["cmdline"] or [])
    ]
    assert (home.path / "ran").exists() and not any(map(is_running, left))


def test_opencode_is_used_unasked_only_if_one_provider_saw_its_conversations(program, home, transcript):
    program("opencode")
    transcript("opencode")
    for settings, cause in [({}, "name no model"), ({"model": "cloud/big"}, "other providers than cloud")]:
        home.write(".config/opencode/opencode.json", settings)
        with pytest.raises(FamiliarError, match=cause):
            find_model("opencode")
    assert find_model("", "opencode").check() == []
    home.write(".config/opencode/opencode.json", {"model": "mock/big"})
    assert [model.assistant for model in installed_models()] == ["opencode"]
