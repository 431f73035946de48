"""With the real Claude Code client, a real server and the installed hooks."""

import json

import pytest

from tests.cmdmemory.conftest import git
from tests.support.patience import install_patient_hooks
from tests.support.tools import wait_for

MAKEFILE = (
    "test:\n\t@echo ran >> runs.txt; cat generated.txt\ngenerate:\n\t@touch generated.txt\ncheck:\n\t@true\n"
)


@pytest.fixture
def installed(claude, familiar):
    install_patient_hooks(familiar)
    familiar.start()
    claude.write("Makefile", MAKEFILE)
    return claude


def allowed(claude, name="settings.json"):
    path = claude.project / ".claude" / name
    return json.loads(path.read_text())["permissions"]["allow"] if path.exists() else []


def test_the_fix_reaches_the_model_and_the_guard_stops_the_repeat(installed, familiar):
    installed.session(["make test"] * 3 + ["make generate", "make test", "rm generated.txt", "make test"])
    sent = installed.session(["make test"])
    assert "repeated_failures: 4" in sent and "fix: run `make generate` first" in sent

    familiar.configure(commands={"guard": True})
    runs = installed.project / "runs.txt"
    runs.unlink()
    assert "fix: run `make generate` first" in installed.session(["make test"]) and not runs.exists()
    installed.session(["make test", "make test"])
    assert runs.read_text() == "ran\n"


def test_a_promoted_command_stops_prompting_until_it_is_revoked(installed, familiar):
    command = "git count-objects -H && perl --version"
    installed.session(["git status"] * 6 + [command] * 6)
    assert [request["input"]["command"] for request in installed.asked] == [command] * 6
    wait_for(lambda: len(allowed(installed)) == 3)
    assert allowed(installed)[0] == "Bash(git status *)"
    installed.session([command])
    assert not installed.asked

    familiar.run("revoke-auto-allow", "--command", command, "--cwd", installed.project)
    installed.session([command] * 7)
    assert len(installed.asked) == 7 and allowed(installed) == ["Bash(git status *)"]


def test_approvals_and_a_refusal_are_read_from_the_real_transcript(installed, familiar):
    familiar.configure(commands={"trust_sdk_approvals": True})
    installed.session(["make check"] * 5, approve=lambda request: len(installed.asked) != 4)
    wait_for(lambda: familiar.sql("SELECT approval_count FROM cmdmemory_rule") == [(1,)])
    installed.session(["make check"] * 5)
    wait_for(lambda: allowed(installed, "settings.local.json") == ["Bash(make check)"])
    installed.session(["make check"])
    assert not installed.asked


def test_a_person_at_the_terminal_counts(installed, familiar):
    familiar.configure(commands={"promotion_count": 1})
    installed.model.steps = ["make check"]
    installed.open_terminal("--permission-mode", "manual", "go")
    installed.wait_on_screen("Do you want to proceed?")
    wait_for(lambda: installed.tmux("send-keys", "Enter") or allowed(installed, "settings.local.json"))
    assert allowed(installed, "settings.local.json") == ["Bash(make check)"]


def test_a_subagent_in_a_worktree_has_the_projects_lessons_and_revocations(installed, familiar):
    git(installed.project, "add", "-A")
    git(installed.project, "commit", "-qm", "Start")
    installed.session(["make test"] * 2 + ["make generate", "make test", "rm generated.txt runs.txt"])
    familiar.run("revoke-auto-allow", "--command", "perl --version", "--cwd", installed.project)
    tree = installed.home / "tree"
    git(installed.project, "worktree", "add", "-q", tree)

    task = {"description": "Test", "prompt": "Run the tests", "subagent_type": "general-purpose"}
    steps = [{"tool": "Agent", "input": task | {"run_in_background": False}}, "make test", "rm runs.txt"]
    installed.session([*steps, *["perl --version && git count-objects -H"] * 7], cwd=tree)
    heard = [json.dumps(body["messages"]) for body in installed.model.requests]
    assert any(
        "Run the tests" in text and "subagent_type" not in text and "run `make generate` first" in text
        for text in heard
    )
    assert sum("perl" in request["input"].get("command", "") for request in installed.asked) == 7
    wait_for(lambda: allowed(installed) == ["Bash(git count-objects -H)"])
    git(installed.project, "worktree", "remove", tree)


def test_a_rule_with_a_variable_or_a_folder_allows_only_that(installed, familiar):
    familiar.configure(commands={"trust_sdk_approvals": True, "promotion_count": 1})
    installed.write("docs/Makefile", MAKEFILE)
    approved = ["NODE_ENV=test make check", "cd docs && make check"]
    installed.session(approved)
    wait_for(
        lambda: allowed(installed, "settings.local.json") == [f"Bash({command})" for command in approved]
    )
    installed.session(["make check", *approved])
    assert [request["input"]["command"] for request in installed.asked] == ["make check"]
