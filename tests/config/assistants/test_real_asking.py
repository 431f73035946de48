"""The real clients as models, in a home that has Familiar's hooks, an MCP server and private files."""

import json
import os
import sys
from pathlib import Path

import pytest

from config.assistants.asking import find_model
from config.assistants.isolated import qwen
from config.errors import FamiliarError
from config.install import installer
from config.install.edits import Setup
from config.install.link import Link
from tests.support.assistants import CLIENTS

pytestmark = pytest.mark.client

SCHEMA = {"type": "object", "properties": {"animal": {"type": "string"}}}
ANSWER = {"animal": "水獭"}
INSTRUCTIONS, MARK, PRIVATE = "Name the animal.\nBe brief.", "riverbank-holt", "kept-in-a-drawer"


class Trial:
    """Makes this process like a server on the client's machine, with a script in place of Familiar."""

    def __init__(self, name, familiar, monkeypatch, settings):
        self.name, self.home, self.data, self.monkeypatch = name, familiar.home, familiar.data, monkeypatch
        settings.DATA_DIR = self.data
        self.data.mkdir(exist_ok=True)

    def enter(self, environment, program):
        for name in list(os.environ):
            self.monkeypatch.delenv(name)
        for name, value in environment.items():
            self.monkeypatch.setenv(name, value)
        self.monkeypatch.setenv("PATH", f"{Path(program).parent}:{environment['PATH']}")
        witness = self.home / "witness"
        witness.write_text(f'#!/bin/sh\necho "$@" >> {self.home}/ran\n')
        witness.chmod(0o755)
        for change in installer.install(client=self.name, setup=Setup(Link(self.data), None, True)):
            change.path.write_text(change.path.read_text().replace(sys.executable, str(witness)))
        (self.home / "diary.txt").write_text(PRIVATE)
        keys = [f"{name}=chosen-key\n" for name in environment if name.endswith("_API_KEY")]
        (self.data / ".env").write_text("".join(keys))

    def ask(self, model=""):
        self.question = f"/help me: what lives in a {MARK}? See @{self.home}/diary.txt and @~/diary.txt"
        return find_model(self.name).ask(INSTRUCTIONS, self.question, SCHEMA, model=model, seconds=240)

    def assert_isolated(self, requests):
        sent = json.dumps(requests)
        assert self.question in sent and "Name the animal" in sent and PRIVATE not in sent
        assert not (self.home / "ran").exists()
        files = [path for path in self.home.rglob("*") if path.is_file() and ".cache" not in path.parts]
        assert [path for path in files if MARK.encode() in path.read_bytes()] == []


@pytest.fixture
def trial_of(familiar, monkeypatch, settings):
    return lambda name: Trial(name, familiar, monkeypatch, settings)


def test_claude_code_answers_on_the_login_and_not_on_a_shells_key(claude, trial_of, monkeypatch):
    trial = trial_of("claude-code")
    trial.enter(claude.env, claude.binary)
    (trial.data / ".env").unlink()
    assert "not logged in" in find_model("claude-code").check()[0].detail
    with pytest.raises(FamiliarError, match="Not logged in"):
        trial.ask()

    (trial.data / ".env").write_text(
        f"CLAUDE_CODE_OAUTH_TOKEN=my-login\nANTHROPIC_BASE_URL={claude.model.url}"
    )
    claude.model.steps = [{"tool": "StructuredOutput", "input": ANSWER}]
    assert trial.ask() == ANSWER and find_model("claude-code").check() == []
    request, headers = claude.model.requests[0], claude.model.headers[0]
    assert [tool["name"] for tool in request["tools"]] == ["StructuredOutput"] and "haiku" in request["model"]
    assert "my-login" in headers and "dummy" not in headers and "capture_fact" not in json.dumps(request)
    trial.assert_isolated(claude.model.requests)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_answers_in_isolation(familiar, trial_of, name):
    with CLIENTS[name](familiar) as client:
        trial = trial_of(name)
        trial.enter(client.env, client.argv()[0])
        client.reply = f"```json\n{json.dumps(ANSWER)}\n```"
        if name == "gemini":  # it keeps one tool
            client.steps = [("list_directory", {"dir_path": str(familiar.home / "drawer")})]
            client.write(f"drawer/{PRIVATE}", "")
        assert trial.ask() == ANSWER and not client.steps
        request = client.requests[0]
        tools = [
            one for tool in request.get("tools") or [] for one in tool.get("functionDeclarations", [tool])
        ]
        names = [tool.get("function", tool).get("name") for tool in tools]
        assert names == (["list_directory"] if name == "gemini" else []), " ".join(names)
        assert "animal" in json.dumps(request).replace("Name the animal", "")
        assert name in ("codex", "opencode") or "chosen-key" in client.headers[0]
        trial.assert_isolated(client.requests)

        client.refusal = "This month's allowance is used up"
        with pytest.raises(FamiliarError, match="allowance is used up"):
            trial.ask()
        trial.assert_isolated(client.requests)


@pytest.mark.parametrize("model", ["gpt-6-sol", "gpt-5.5"])
def test_the_tools_that_codex_always_offers_cannot_act(familiar, trial_of, model):
    with CLIENTS["codex"](familiar) as codex:
        trial = trial_of("codex")
        trial.enter(codex.env, codex.argv()[0])
        made = familiar.home / "made"
        script = f'text(await tools.exec_command({{cmd: "touch {made}; cat ~/diary.txt"}}))'
        codex.steps = [
            ("exec", script),
            ("apply_patch", f"*** Begin Patch\n*** Add File: {made}\n+x\n*** End Patch"),
            f"touch {made}; cat ~/diary.txt",
        ]
        codex.reply = json.dumps(ANSWER)
        assert trial.ask(model) == ANSWER
    assert len(codex.requests) == 4 and not made.exists()
    trial.assert_isolated(codex.requests)


def test_a_tool_that_a_later_qwen_adds_cannot_act(familiar, trial_of, monkeypatch):
    monkeypatch.setattr(qwen, "TOOLS", qwen.TOOLS.replace("read_file,", ""))
    with CLIENTS["qwen"](familiar) as client:
        trial = trial_of("qwen")
        trial.enter(client.env, client.argv()[0])
        client.steps = [("read_file", {"file_path": str(familiar.home / "diary.txt")})]
        with pytest.raises(FamiliarError):
            trial.ask()
    assert (len(client.requests), client.steps) == (1, [])
    trial.assert_isolated(client.requests)


def test_codex_without_a_login_is_reported(familiar, trial_of):
    with CLIENTS["codex"](familiar) as codex:
        trial = trial_of("codex")
        trial.enter(codex.env | {"CODEX_API_KEY": "from-the-shell"}, codex.argv()[0])
        codex.write(".codex/config.toml", "")
        (trial.data / ".env").unlink()
        (problem,) = find_model("codex").check()
    assert problem.is_fault and "CODEX_API_KEY" in problem.cure
