"""The real clients, with the hooks that `install` wrote, against one real server and a scripted model."""

import json
import shutil
import subprocess
import sys

import pytest

from config.hooks import spool
from tests.support.assistants import CLIENTS
from tests.support.claude import Claude
from tests.support.familiar import Familiar
from tests.support.patience import install_patient_hooks
from tests.support.tools import ROOT, wait_for

pytestmark = pytest.mark.client

MAKEFILE = "test:\n\t@echo ran >> runs.txt; cat generated.txt\ngenerate:\n\t@touch generated.txt\n"
FACT, QUESTION = "I prefer short answers", "What kind of answers do I prefer?"
FIX = "make generate"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    familiar = Familiar(tmp_path_factory.mktemp("home"))
    familiar.start().tool("capture_fact", content=FACT)
    familiar.tool("consolidate")
    yield familiar
    familiar.close()


def connect(server, name, project):
    client = CLIENTS[name](server, project)
    (client.project / "Makefile").write_text(MAKEFILE)
    unasked = ["--allow-tools"] if name == "codex" else []  # `codex exec` has nobody to ask
    server.configure()
    return client, install_patient_hooks(server, name, *unasked)


def soon(attempt):
    """On a busy machine a client may begin without its MCP server, or miss a plain hook's 0.6 s."""
    return any(attempt() for _ in range(3))


def conversations(server, name):
    wait_for(lambda: not spool.waiting(server.data))
    joined = "knowledge_event e JOIN knowledge_session s ON s.id = e.session_id"
    order = "e.occurred_at, e.id"  # a spooled event is stored after later ones
    return server.sql(f"SELECT e.role, e.content FROM {joined} WHERE s.client = '{name}' ORDER BY {order}")


@pytest.mark.parametrize("name", CLIENTS)
def test_from_installing_to_deleting(server, name):
    client, files = connect(server, name, f"{name}-app")
    runs = client.project / "runs.txt"
    with client:
        steps = [("capture_fact", {"content": f"The {name} team meets on Fridays"}), "make test", "make test"]
        captured = f"SELECT id FROM knowledge_capture WHERE content LIKE '%{name} team%'"
        assert soon(lambda: FACT in client.session(steps, "Run the tests") and server.sql(captured))
        assert "remembers this person" in json.dumps(client.requests)
        said = wait_for(lambda: (all_said := conversations(server, name))[-1][0] == "assistant" and all_said)
        assert said[0] == ("user", "Run the tests") and said[-1] == ("assistant", "All done.")
        assert [role for role, _ in said[-4:]] == ["user", "tool", "tool", "assistant"]
        if name in ("gemini", "opencode"):  # their hooks show it
            assert server.sql(f"SELECT 1 FROM knowledge_session WHERE client = '{name}' AND is_scripted")

        server.configure(recall={"briefing": False, "per_prompt": True}, commands={"guard": True})
        runs.unlink()
        sent = client.session(["make test"], QUESTION)
        assert FACT in sent and "repeated_failures" in sent and not runs.exists()

        for path in files:
            text = path.read_text().replace(sys.executable, "/deleted/python")
            path.write_text(text.replace(str(ROOT), "/deleted").replace("/patient/", "/deleted/"))
        client.session(["make test"])
        assert runs.read_text() == "ran\n"


def test_a_fix_learned_in_gemini_is_given_to_codex_and_claude_code(familiar):
    server = familiar.start()  # its own, since the shared one must hold no earlier prompt of these clients
    with connect(server, "gemini", "demo")[0] as gemini:
        gemini.session(["make test", "make test", FIX, "make test", "rm generated.txt", "make test"])
    wait_for(lambda: not spool.waiting(server.data))
    with connect(server, "codex", "demo")[0] as codex:
        assert FIX in codex.session(["make test"])
    claude = Claude(server)
    try:
        claude.write("Makefile", MAKEFILE)
        install_patient_hooks(server)
        assert FIX in claude.session(["make test"])
    finally:
        claude.close()


def test_the_plugin_is_installed_and_briefs_and_records_nothing_twice(familiar, claude, tmp_path):
    def plugin(*arguments):
        argv = [claude.binary, "plugin", *arguments]
        done = subprocess.run(
            argv, env=claude.env, cwd=claude.project, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr

    market = shutil.copytree(ROOT / ".claude-plugin", tmp_path / "market" / ".claude-plugin").parent
    plugin("validate", market)
    plugin("validate", market / ".claude-plugin" / "familiar")
    plugin("marketplace", "add", market)
    plugin("install", "familiar@familiar")

    program = familiar.home / ".local" / "bin" / "familiar"
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec {" ".join(familiar.argv)} "$@"\n')
    program.chmod(0o755)
    familiar.start().tool("capture_fact", content=FACT)
    familiar.tool("consolidate")
    stats = {"tool": "mcp__plugin_familiar_familiar__get_stats", "input": {}}
    assert soon(lambda: FACT in claude.session([stats]))
    assert not claude.tool_results()[0].get("is_error")
    assert {role for role, _ in conversations(familiar, "claude-code")} == {"user", "assistant"}

    program.rename(program.with_name("moved"))
    assert "pipx install" in claude.session([])

    program.with_name("moved").rename(program)
    familiar.run("install", "claude-code")
    claude.session([], prompts=["said once"])
    assert conversations(familiar, "claude-code").count(("user", "said once")) == 1
