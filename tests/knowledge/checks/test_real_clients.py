"""Checks in the real Claude Code, Codex and Gemini CLI, with the installed hooks and a real server."""

import pytest

from tests.support.assistants import CLIENTS, SUBTASK
from tests.support.patience import install_patient_hooks

pytestmark = pytest.mark.client

RULES = [
    {"content": "use uv, not pip", "forbids_commands": ["pip install"]},
    {"content": "The seeds are frozen", "forbids_edits": ["db/seeds/**"]},
]
COMMANDS = ["cd api && pip install x", "uv add x", "uv pip list"]


def prepare(familiar, client, *installing):
    """`pip` and `uv` only note that they ran. Returns the file in which they do."""
    programs, ran = familiar.home / "bin", familiar.home / "ran.txt"
    for folder in (programs, client.project / "api", client.project / "db/seeds"):
        folder.mkdir(parents=True)
    for name in ("pip", "uv"):
        (programs / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {ran}\n')
        (programs / name).chmod(0o755)
    client.env |= {"PATH": f"{programs}:{client.env['PATH']}", "PIP_NO_INDEX": "1"}
    (familiar.home / ".bash_profile").write_text(f"PATH={client.env['PATH']}\n")
    install_patient_hooks(familiar, *installing)
    familiar.start().configure(recall={"briefing": False, "per_prompt": False, "per_file": False})
    return ran


def holds(client, ran, steps):
    seed, free = client.project / "db/seeds/a.sql", client.project / "db/free.sql"
    for file in (ran, free):
        file.unlink(missing_ok=True)
    sent = client.session(steps)
    assert ran.read_text() == "uv add x\nuv pip list\n" and free.exists() and not seed.exists()
    assert "Familiar stopped this" in sent and all(rule["content"] in sent for rule in RULES)


def test_claude_code(familiar, claude):
    ran = prepare(familiar, claude, "claude-code")
    claude.session([{"tool": "mcp__familiar__capture_fact", "input": rule} for rule in RULES])
    writes = [
        {"tool": "Write", "input": {"file_path": str(claude.project / name), "content": "new"}}
        for name in ("db/seeds/a.sql", "db/free.sql")
    ]
    holds(claude, ran, [*COMMANDS, *writes])
    subagent = {
        "tool": "Agent",
        "input": {"description": "Look", "prompt": SUBTASK, "run_in_background": False},
    }
    holds(claude, ran, [subagent, *COMMANDS, *writes])
    assert familiar.sql("SELECT id FROM knowledge_breach WHERE agent_id != ''")


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_codex_and_gemini(familiar, name):
    def write(path):
        if name == "gemini":
            return "write_file", {"file_path": str(client.project / path), "content": "new"}
        return f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch\nEOF"

    with CLIENTS[name](familiar) as client:
        ran = prepare(familiar, client, name, *(["--allow-tools"] if name == "codex" else []))
        client.session([("capture_fact", rule) for rule in RULES])
        holds(client, ran, [*COMMANDS, write("db/seeds/a.sql"), write("db/free.sql")])
