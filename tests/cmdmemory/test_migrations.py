"""Rows as each release stored them, migrated and then used."""

from contextlib import contextmanager

import pytest
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from cmdmemory.lessons.recall import lessons_for_briefing
from cmdmemory.models import NeverAllow, Rule, Workspace, key_of
from cmdmemory.reports import check_command_memory, summarise
from cmdmemory.rules.review import review_workspaces
from cmdmemory.rules.settings_file import LOCAL, SHARED, project_files
from config.accounts.grants import OWNER
from config.database.archive import as_database
from config.database.engines import Schema
from config.models import Checkout, Project
from tests.cmdmemory.conftest import git

pytestmark = pytest.mark.long

FIRST_RELEASE = ("cmdmemory", "0001_initial")
SECOND_RELEASE = ("cmdmemory", "0002_evidence_and_outcomes")
NO_PYTEST = {"signature": "command not found: pytest", "kind": "missing_tool", "subject": "pytest"}


class OldStore:
    def __init__(self, database, migration):
        Schema(database).migrate([migration])
        self.alias, self.apps = database.alias, MigrationLoader(database).project_state(migration).apps

    def add(self, model, **fields):
        return self.apps.get_model("cmdmemory", model).objects.using(self.alias).create(**fields)

    def project(self, shell):
        return self.add("Project", key=key_of(shell.folder), path=str(shell.folder))

    def keyed(self, model, project, command, **fields):
        return self.add(model, key=key_of(project.pk, command), project=project, command=command, **fields)

    def lesson(self, project, command, signature, stem=None, **fields):
        stem_key = key_of(project.pk, stem or command)
        known = {"key": key_of(stem_key, signature), "stem_key": stem_key, "spellings": [command]}
        fields = {"kind": "other", "failure_count": 2} | known | fields
        return self.add("Lesson", project=project, command=command, signature=signature, **fields)

    def rule(self, project, command, text, risk="read_only"):
        name = SHARED if risk == "read_only" else LOCAL
        project_files(project.path)[name].add(command=command, rule=text, approved_count=6)
        counts = {"success_count": 6, "approval_count": 6}
        self.keyed("Rule", project, command, text=text, risk=risk, state="active", file_name=name, **counts)


@pytest.fixture
def stored_by(db, tmp_path):
    """What is added inside the block is migrated at its end, and becomes the test's own rows."""

    @contextmanager
    def store(migration):
        models = [Project, Checkout, *apps.get_app_config("cmdmemory").get_models()]
        with as_database(tmp_path / "old.sqlite3") as database:
            yield OldStore(database, migration)
            schema = Schema(database)
            schema.migrate(schema.loader.graph.leaf_nodes("cmdmemory"))
            for model in models:
                model.objects.bulk_create(model.objects.using(database.alias))
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
        review_workspaces()

    return store


@pytest.mark.parametrize("place", ["../tree", ".claude/worktrees/agent"])
def test_a_worktree_that_was_stored_as_a_project_joins_its_repository(stored_by, shell, make_shell, place):
    git(shell.folder, "init", "-q")
    git(shell.folder, "commit", "-q", "--allow-empty", "-m", "Start")
    git(shell.folder, "worktree", "add", "-q", place)
    tree = make_shell((shell.folder / place).resolve())
    with stored_by(FIRST_RELEASE) as old:
        repository, worktree = old.project(shell), old.project(tree)
        old.rule(repository, "docker ps", "Bash(docker ps)")
        old.lesson(repository, "pytest", failure_count=1, **NO_PYTEST)
        old.lesson(worktree, "pytest", failure_count=1, fix="uv run pytest", **NO_PYTEST)
        old.lesson(worktree, "npm test -- cart", "command not found: jest", "npm test", kind="missing_tool")
        old.rule(worktree, "git status", "Bash(git status *)")
        old.keyed("NeverAllow", worktree, "docker ps")
        assert git(tree.folder, "status", "--porcelain")
    assert [workspace.path for workspace in Workspace.objects.all()] == [str(shell.folder)]
    assert "uv run pytest" in shell.before("pytest") and "jest" in tree.before("npm test")
    assert shell.allowed() == ["Bash(git status *)"] and NeverAllow.objects.get().command == "docker ps"
    git(shell.folder, "worktree", "remove", tree.folder)


def test_lessons_about_looking_around_fall_silent(stored_by, shell):
    with stored_by(FIRST_RELEASE) as old:
        project = old.project(shell)
        old.lesson(project, "ls docs", "no such file: docs", "ls", kind="missing_path")
        old.add("Lesson", key="g", command="ls docs", signature="no such file: docs", failure_count=4)
        old.lesson(project, "pytest", **NO_PYTEST)
    assert not shell.before("ls docs")
    assert [lesson["command"] for lesson in shell.listed("lessons")] == ["pytest"]


def test_rules_that_were_written_too_wide_are_put_to_the_person(stored_by, shell, admin_client):
    earned = {"make check": "cd docs && make check", "npm test": "NODE_ENV=test npm test"}
    earned |= {command: command for command in ("jest --watch=false", "tsc --noEmit=false")}
    with stored_by(FIRST_RELEASE) as old:
        project = old.project(shell)
        for command, typed in earned.items():
            old.keyed("Tally", project, typed, success_count=6, could_have_rule=True)
            old.rule(project, command, f"Bash({command})", "project_code")
    wide = dict(Rule.objects.filter(too_wide=True).values_list("command", "pk"))
    assert sorted(wide) == ["make check", "npm test", "tsc --noEmit=false"]
    assert len(list(check_command_memory())) == 3
    assert "3 allow rules allow more than you approved" in admin_client.get("/admin/").text
    assert admin_client.get("/admin/cmdmemory/rule/?too_wide__exact=1").text.count(">Keep<") == 3
    for command, action in zip(sorted(wide), ["remove", "approve", "remove"], strict=True):
        admin_client.post(f"/admin/cmdmemory/rule/{wide[command]}/do/{action}/")
    assert shell.allowed(LOCAL) == ["Bash(npm test)", "Bash(jest --watch=false)"]
    assert not list(check_command_memory())


def test_lessons_keep_their_advice_mutes_and_fixes_unless_a_fix_is_harmful(stored_by, shell):
    fixed = {"fixed_at": timezone.now(), "ordinary": False}
    proven = fixed | {"fix_trust": 2}
    no_jest = {"signature": "command not found: jest", "kind": "missing_tool"}
    with stored_by(SECOND_RELEASE) as old:
        project = old.project(shell)
        old.lesson(project, "pytest -q", stem="pytest", fix="uv run pytest -q", **NO_PYTEST, **proven)
        old.lesson(project, "make", "no makefile", fix="cd src && make", **fixed)
        old.lesson(project, "npm test", own_advice="Ask Ann", advised_at=timezone.now(), **no_jest, **fixed)
        old.lesson(project, "npm run unit", muted=True, ordinary=False, **no_jest)
        old.lesson(project, "sed -n 1p a", "illegal option", "sed", fix="sed -i '' 1s/a/b/ a", **proven)
        old.lesson(
            project, "git stash pop", "local changes", fix="git checkout a.py && git stash pop", **proven
        )
    briefing = "\n".join(
        memory.text for memory in lessons_for_briefing(OWNER, Project.objects.get(path=shell.folder))
    )
    assert briefing.count("If `") == 2 and "uv run pytest" in briefing and "Ask Ann" in briefing
    assert "uv run pytest tests" in shell.before("pytest tests") and "cd src" in shell.before("make")
    assert "Ask Ann" in shell.before("npm test")
    assert not any(map(shell.before, ["npm run unit", "sed -n 1p a", "git stash pop"]))
    assert shell.fails("npm run unit") == shell.fails("git stash pop", 1, "local changes") == {}
    assert sorted(fix["command"] for fix in summarise()["fixes"]) == ["make", "pytest -q"]
    assert len(shell.listed("lessons")) == 6
