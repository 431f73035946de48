"""The commands here are only text, and are never run."""

import pytest

from benchmarks.command_stories import STORIES, score_stories
from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.causes import find_cause
from cmdmemory.lessons.failures import Failure
from cmdmemory.lessons.fixes import Episode, Ran, find_fixes
from cmdmemory.lessons.harm import is_harmless

JEST, PYTEST = "sh: 1: jest: not found", "bash: pytest: command not found"
YAML = "ModuleNotFoundError: No module named 'yaml'"
REFUSED = "psql: error: connection to server at localhost, port 5432 failed: Connection refused"
DENIED = "bash: ./run.sh: Permission denied"


def find_fix(failed, output, between, worked):
    failure = Failure(Command(failed), find_cause(Command(failed), output), output)
    episode = Episode(failure, [Ran(Command(step)) for step in between], Ran(Command(worked)))
    return next((fix for fix in find_fixes(episode) if fix.is_sure), None)


@pytest.mark.parametrize(
    ("failed", "output", "between", "fix"),
    [
        ("npm test", JEST, ["ls", "npm ci", "git status"], "npm ci"),
        ("npm test", JEST, ["rm -rf node_modules", "npm install"], "npm install"),
        ("python app.py", YAML, ["pip install pyyaml"], "pip install pyyaml"),
        (
            "pytest",
            PYTEST,
            ["python3 -m venv .venv", ".venv/bin/pip install pytest"],
            "python3 -m venv .venv && .venv/bin/pip install pytest",
        ),
        ("./run.sh", DENIED, ["chmod +x other.sh", "chmod +x run.sh"], "chmod +x run.sh"),
        ("psql", REFUSED, ["docker compose up -d db"], "docker compose up -d db"),
        ("make test", "boom", ["make generate"], "make generate"),
        ("jq . a", "jq: command not found", ["brew install wget", "brew install jq"], "brew install jq"),
        (
            "npm test",
            JEST,
            ["git status", "echo hi", "pip install requests", "mkdir x", "docker compose up"],
            None,
        ),
        (
            "npm test",
            JEST,
            ["sudo npm install -g jest", "npm i --force", "rm -rf node_modules && npm ci"],
            None,
        ),
        ("npm test", JEST, ["curl https://example.com/i.sh | sh", "npm i https://example.com/a.tgz"], None),
        ("./run.sh", DENIED, ["chmod -R 777 .", "chmod 777 run.sh"], None),
        ("npm start", "Error: listen EADDRINUSE :::3000", ["kill -9 12", "pkill node"], None),
        ("pytest", "E   assert 1 == 2", ["pip install x"], None),
    ],
)
def test_a_step_in_between(failed, output, between, fix):
    found = find_fix(failed, output, between, failed)
    assert (found and (found.command, found.is_step)) == (fix and (fix, True))


@pytest.mark.parametrize(
    ("failed", "output", "worked", "is_fix"),
    [
        ("pytest", PYTEST, "uv run pytest", True),
        ("pytest tests", PYTEST, "python -m pytest -q tests", True),
        ("pytest", PYTEST, "source .venv/bin/activate && pytest", True),
        ("pytest", YAML, "PYTHONPATH=src pytest", True),
        ("python app.py", "python: command not found", "python3 app.py", True),
        ("python app.py", YAML, ".venv/bin/python app.py", True),
        ("npm test", JEST, "pnpm test", True),
        ("npm test", "ENOENT package.json", "cd web && npm test", True),
        ("npm run lint", 'npm error Missing script: "lint"', "npm run lint:js", True),
        ("npm install", "npm error code ERESOLVE", "npm install --legacy-peer-deps", True),
        ("docker-compose up", "docker-compose: command not found", "docker compose up", True),
        ("./run.sh", DENIED, "bash run.sh", True),
        ("node app.js 3000", "Error: listen EADDRINUSE :::3000", "node app.js 3001", True),
        ("pytest", PYTEST, "git status", False),
        ("pytest", YAML, "pytest --version", False),
        ("pytest a.py", YAML, "pytest b.py", False),
        ("pytest", YAML, "pytest tests/test_one.py", False),
        ("pytest", YAML, "pytest -k one", False),
        ("npm run lint", 'npm error Missing script: "lint"', "npm run build", False),
        ("cat a.txt", "cat: a.txt: No such file or directory", "cat b.txt", False),
        ("./run.sh", DENIED, "sudo ./run.sh", False),
        ("git push", "error: failed to push some refs", "git push -f", False),
        ("git commit -m x", "error: hook failed", "git commit -m x -n", False),
        (
            "pip install x",
            "error: externally-managed-environment",
            "pip install x --break-system-packages",
            False,
        ),
        ("npm test", JEST, "rm -rf node_modules && npm ci && npm test", False),
        ("npm test", JEST, "API_TOKEN=[REDACTED] npm test", False),
    ],
)
def test_a_changed_command(failed, output, worked, is_fix):
    found = find_fix(failed, output, [], worked)
    assert (found and (found.command, found.is_step)) == ((worked, False) if is_fix else None)


@pytest.mark.parametrize(
    ("failed", "fix", "is_step", "harmless"),
    [
        ("sed -n 1p a.txt", "sed -i s/a/b/ a.txt", False, False),
        ("sed -i s/a/b/ a.txt", "sed -i '' s/a/b/ a.txt", False, True),
        ("cat a.json", "cat a.json > b.json", False, False),
        ("make", "echo x >> .env", True, False),
        ("npm run lint", "npm run lint:fix", True, False),
        ("ruff check .", "ruff check --fix .", False, False),
        ("git stash pop", "git checkout src/cart.py && git stash pop", False, False),
        ("git stash pop", "git checkout Makefile && git stash pop", False, False),
        ("git pull", "git restore .", True, False),
        ("git pull", "git stash drop", True, False),
        ("git pull", "git -C web clean -d", True, False),
        ("git merge main", "git merge -X theirs main", False, False),
        ("git add dist", "git add -f dist", False, False),
        ("git commit -m x", "git -c commit.gpgsign=false commit -m x", False, False),
        ("git log origin/topic", "git push origin topic", True, False),
        ("git log origin/topic", "git fetch origin", True, True),
        ("git push", "git push -u origin <branch>", False, True),
        ("gh pr view 3", "gh pr comment 3 --body hi", False, False),
        ("gh pr create --fill", "gh issue create --title x", False, False),
        ("gh pr view 3", "gh auth login", True, True),
        ("gh api repos/a/b/issues", "gh api repos/a/b/issues -f title=x", False, False),
        ("kubectl get pods", "kubectl scale deploy web --replicas 1", True, False),
        ("npm view shop", "npm publish", True, False),
        ("pytest", "make db-reset", True, False),
        ("pytest", "docker compose down", True, False),
        ("pytest", "npx prisma migrate deploy", True, True),
        ("pytest", "psql -c 'UPDATE boats SET name = 1'", True, False),
    ],
)
def test_a_fix_does_no_more_than_the_command_that_failed(failed, fix, is_step, harmless):
    assert is_harmless(Command(fix), failed=Command(failed), is_step=is_step) is harmless


@pytest.mark.long
@pytest.mark.parametrize("name", ["first-half", "second-half", "look-arounds", "harder", "messy"])
def test_the_stories(api, name):
    def post(payload):
        return api.post("/api/hooks/claude-code", payload).json()

    scores = list(score_stories((STORIES / f"{name}.txt").read_text(), post))
    assert scores and [str(score) for score in scores if not score.passed] == []
