"""One project across worktrees."""

import pytest

from cmdmemory.models import Rule, Workspace
from tests.cmdmemory.conftest import git

LOCAL = "settings.local.json"


@pytest.fixture(params=["../tree", ".claude/worktrees/agent"])
def tree(request, shell, make_shell):
    git(shell.folder, "init", "-q")
    git(shell.folder, "commit", "-q", "--allow-empty", "-m", "Start")
    git(shell.folder, "worktree", "add", "-q", request.param)
    return make_shell((shell.folder / request.param).resolve())


def test_lessons_approvals_and_revocations_are_the_repositorys(shell, tree):
    shell.fails("pytest", 2, "pytest: command not found")
    shell.works("uv run pytest")
    assert "uv run pytest" in tree.before(f"cd '{tree.folder}' && pytest", project_dir=shell.folder)
    shell.revoke("docker ps")
    tree.works("docker ps", 7)
    for one in (shell, tree):
        one.decided("make check", "user_temporary", 3)
        one.send("Stop")
    assert (shell.allowed(), shell.allowed(LOCAL)) == ([], ["Bash(make check)"])
    assert tree.revoke("make check").json()["removed"] == ["Bash(make check)"]
    assert Workspace.objects.count() == 1
    git(shell.folder, "worktree", "remove", tree.folder)


def test_revoking_takes_the_rule_out_of_a_worktrees_copy_too(shell, tree):
    shell.works("docker ps && git status", 6)
    tree.path().write_text(shell.path().read_text())
    assert shell.revoke("docker ps").json()["in_worktrees"] == [str(tree.folder)]
    assert tree.allowed() == shell.allowed() == ["Bash(git status *)"]


def test_a_refusal_counts_behind_a_cd_to_the_worktree(tree):
    command = f"cd '{tree.folder}' && make check"
    tree.decided(command, "user_temporary", 5)
    tree.decided(command, "user_reject")
    tree.send("Stop")
    assert Rule.objects.get().approval_count == 0
