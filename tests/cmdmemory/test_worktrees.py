"""One project across worktrees, and what the first release stored."""

from unittest.mock import patch

import pytest

from cmdmemory.models import Lesson, NeverAllow, Project, Rule, key_of
from cmdmemory.reports import check_command_memory
from cmdmemory.rules.review import review_projects
from cmdmemory.rules.settings_file import project_files
from cmdmemory.upgrading import upgrade_projects
from tests.cmdmemory.conftest import git

LOCAL = "settings.local.json"


@pytest.fixture(params=["../tree", ".claude/worktrees/agent"])
def tree(request, shell, make_shell):
    git(shell.folder, "init", "-q")
    git(shell.folder, "commit", "-q", "--allow-empty", "-m", "Start")
    git(shell.folder, "worktree", "add", "-q", request.param)
    return make_shell((shell.folder / request.param).resolve())


def upgrade():
    Project.objects.update(outdated=True, may_be_worktree=True)
    Lesson.objects.update(ordinary=None)
    upgrade_projects()
    review_projects()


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
    assert Project.objects.count() == 1
    git(shell.folder, "worktree", "remove", tree.folder)


def test_a_committed_copy_of_a_revoked_rule_is_pointed_out(shell, tree):
    shell.works("docker ps", 6)
    tree.path().write_text(shell.path().read_text())
    assert shell.revoke("docker ps").json()["in_worktrees"] == [str(tree.folder)]


def test_a_worktree_that_was_stored_as_a_project_joins_its_repository(shell, tree):
    with patch("cmdmemory.projects.project_of", lambda checkout, local: checkout):
        shell.works("docker ps", 6)
        shell.fails("pytest", 1, "pytest: command not found")
        tree.fails("pytest", 1, "pytest: command not found")
        tree.works("uv run pytest")
        tree.fails("npm test", 2)
        tree.works("git status", 6)
        tree.revoke("docker ps")
    assert git(tree.folder, "status", "--porcelain")
    upgrade()
    assert [project.path for project in Project.objects.all()] == [str(shell.folder)]
    assert "uv run pytest" in shell.before("pytest") and "jest" in tree.before("npm test")
    assert shell.allowed() == ["Bash(git status *)"] and NeverAllow.objects.get().command == "docker ps"
    git(shell.folder, "worktree", "remove", tree.folder)


def test_earlier_lessons_about_looking_around_fall_silent(shell, make_shell):
    for one in (shell, make_shell("other")):
        with patch("cmdmemory.lessons.learning.is_ordinary", return_value=False):
            one.fails("ls docs", 2, "ls: cannot access 'docs': No such file or directory")
    assert len(shell.listed("lessons")) == 2
    upgrade()
    assert not shell.before("ls docs") and shell.listed("lessons") == []


def test_rules_that_were_written_too_wide_are_put_to_the_person(shell, admin_client):
    earned = {"make check": "cd docs && make check", "npm test": "NODE_ENV=test npm test", "pytest": "pytest"}
    for typed in earned.values():
        shell.works(typed, 6)
    Rule.objects.all().delete()
    project = Project.objects.get()
    for command in [*earned, "tsc --noEmit=false"]:
        rule = f"Bash({command})"
        project_files(project.path)[LOCAL].add(command=command, rule=rule, approved_count=6)
        stored = {
            "risk": "project_code",
            "state": "active",
            "file_name": LOCAL,
            "success_count": 6,
            "approval_count": 6,
        }
        Rule.objects.create(
            key=key_of(project.pk, command), project=project, command=command, text=rule, **stored
        )
    upgrade()
    wide = dict(Rule.objects.filter(too_wide=True).values_list("command", "pk"))
    assert (
        sorted(wide) == ["make check", "npm test", "tsc --noEmit=false"]
        and len(list(check_command_memory())) == 3
    )
    assert "3 allow rules allow more than you approved" in admin_client.get("/admin/").text
    assert admin_client.get("/admin/cmdmemory/rule/?too_wide__exact=1").text.count(">Keep<") == 3
    for command, action in zip(sorted(wide), ["remove", "approve", "remove"], strict=True):
        admin_client.post(f"/admin/cmdmemory/rule/{wide[command]}/do/{action}/")
    assert shell.allowed(LOCAL) == ["Bash(npm test)", "Bash(pytest)"] and not list(check_command_memory())


def test_a_refusal_counts_behind_a_cd_to_the_worktree(tree):
    command = f"cd '{tree.folder}' && make check"
    tree.decided(command, "user_temporary", 5)
    tree.decided(command, "user_reject")
    tree.send("Stop")
    assert Rule.objects.get().approval_count == 0
