"""The commands here are only text, and are never run."""

import pytest

from benchmarks.command_stories import STORIES, score_stories
from cmdmemory.lessons import fixes
from cmdmemory.lessons.causes import find_cause
from cmdmemory.lessons.episode import Episode, Ran

JEST, PYTEST = "sh: 1: jest: not found", "bash: pytest: command not found"
YAML = "ModuleNotFoundError: No module named 'yaml'"
REFUSED = "psql: error: connection to server at localhost, port 5432 failed: Connection refused"
DENIED = "bash: ./run.sh: Permission denied"


def find_fix(failed, output, between, worked, edited=()):
    steps = [step if isinstance(step, Ran) else Ran(step) for step in between]
    episode = Episode(Ran(failed, output, "failed", edited), find_cause(failed, output), steps, Ran(worked))
    return fixes.find_fix(episode)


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


@pytest.mark.long
@pytest.mark.parametrize("name", ["first-half", "second-half", "look-arounds", "harder"])
def test_the_stories(api, name):
    def post(payload):
        return api.post("/api/hooks/claude-code", payload).json()

    assert [
        str(score) for score in score_stories((STORIES / f"{name}.txt").read_text(), post) if not score.passed
    ] == []
