"""A correction that is typed in one conversation is in the first request of the next, with real clients.

No rule would keep the correction, so only the assistant itself, asked as the model, can have learned it.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.assistants import Codex
from tests.support.patience import install_patient_hooks
from tests.support.tools import wait_for

CORRECTION, RULE = "no, this shop is on pnpm", "Install packages with pnpm, never with npm."
READ = {"asked": "Set up.", "facts": [{"text": RULE, "kind": "instruction", "quote": "this shop is on pnpm"}]}


def serve(familiar, client, program, login):
    """As a login service would: with the client on its PATH, and a key only in the data folder."""
    install_patient_hooks(familiar, client)
    (familiar.data / ".env").write_text("".join(f"{name}={value}\n" for name, value in login.items()))
    familiar.env |= {"FAMILIAR_PROVIDER": "cli", "PATH": f"{Path(program).parent}:{familiar.env['PATH']}"}
    familiar.start()


def wait_until_read(familiar):
    wait_for(
        lambda: familiar.sql("SELECT 1 FROM knowledge_session WHERE summary > '' OR waits_because > ''"), 240
    )
    assert familiar.sql("SELECT provider, purpose, error FROM knowledge_modelcall") == [
        ("cli", "reading", "")
    ]
    assert len(familiar.sql("SELECT uid FROM knowledge_session")) == 1


def test_claude_code(familiar, claude):
    claude.env["CLAUDE_CODE_ENTRYPOINT"] = "claude-vscode"  # an editor runs it just as this test does
    kept = ("ANTHROPIC_", "HTTPS_", "NO_PROXY", "DISABLE_", "CLAUDE_CODE_DISABLE")
    login = {name: value for name, value in claude.env.items() if name.startswith(kept)}
    serve(familiar, "claude-code", claude.binary, login)
    steps = [lambda request: {"text": "Understood."}, {"tool": "StructuredOutput", "input": READ}]
    claude.session(steps, prompts=[CORRECTION])
    wait_until_read(familiar)

    earlier = len(claude.model.requests)
    claude.session([], prompts=["Add a date library"])
    assert RULE in str(next(request for request in claude.model.requests[earlier:] if request.get("tools")))


class ReadingCodex(Codex):
    def answer(self, path, body):
        self.reply = json.dumps(READ) if "said_again" in json.dumps(body.get("text")) else "Understood."
        return super().answer(path, body)


@pytest.mark.client
def test_codex_on_a_machine_without_claude(familiar):
    with ReadingCodex(familiar) as codex:
        codex.env["CODEX_INTERNAL_ORIGINATOR_OVERRIDE"] = "codex_vscode"  # as its editor extension sets it
        familiar.env["PATH"] = codex.env["PATH"]
        login = {name: codex.env[name] for name in ("MOCK_KEY", "HTTPS_PROXY", "NO_PROXY")}
        serve(familiar, "codex", codex.argv()[0], login)
        assert not shutil.which("claude", path=familiar.env["PATH"])
        codex.session([], CORRECTION)
        wait_until_read(familiar)

        codex.session([], "Add a date library")
        assert RULE in json.dumps(codex.requests[0])
