import os
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cmdmemory.lessons.actions import Command
from cmdmemory.models import Lesson, Rule, Run, Tally, Workspace
from cmdmemory.rules.review import review_workspaces
from cmdmemory.runs.outcome import read_clean_exit
from cmdmemory.runs.recording import prune_runs
from tests.support.tools import captured


@pytest.mark.parametrize(
    ("names", "outcomes"),
    [
        ("PostToolUse-success PostToolUse-success", ["success"]),
        ("PostToolUse-grep-no-match PostToolUse-diff-differs PostToolUse-test-false", ["success"] * 3),
        (
            "PostToolUseFailure-nonzero-exit PostToolUseFailure-no-output PostToolUseFailure-big-output",
            ["failure"] * 3,
        ),
        ("PostToolUse-failure-masked-by-pipe", ["failure"]),
        ("PostToolUse-failure-masked-by-grep PostToolUse-false-pipe-tail", ["unknown"] * 2),
        ("PostToolUse-timeout-backgrounded PostToolUseFailure-timeout-killed", ["unknown"] * 2),
        ("PostToolUse-timeout-backgrounded UserPromptSubmit-background-completed", ["unknown"]),
        ("PostToolUse-run-in-background UserPromptSubmit-background-failed", ["failure"]),
        ("PreToolUse-then-interrupted PermissionDenied-auto-mode PostToolUse-mcp PostToolUseFailure-mcp", []),
    ],
)
def test_each_captured_event_gives_its_outcome(hook, names, outcomes):
    for name, payload in map(captured, names.split()):
        assert hook(name, **payload) == {}
    assert [run.outcome for run in Run.objects.order_by("pk")] == outcomes


@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        ("cd web && npm test", "", "success"),
        ("export CI=1; npm test", "", "success"),
        ("npm test || true", "", "unknown"),
        ("npm test; echo done", "done", "unknown"),
        ("npm test 2>&1 | tail", "sh: 1: jest: not found", "failure"),
        ("pytest | tail -3", "== 12 passed in 0.3s ==", "success"),
        ("pytest | tail -3", "== 1 failed, 12 passed in 0.3s ==", "unknown"),
        ("cat build.log | tail", "sh: 1: jest: not found", "unknown"),
        ("lean make | tail", "error: unrecognized subcommand 'make'", "failure"),
        ("git commit -m \"$(cat <<'EOF'\nOne; two\nEOF\n)\" && git push", "", "success"),
        ("make > log 2>&1 &", "", "unknown"),
    ],
)
def test_an_exit_status_of_zero_may_hide_a_failure(command, output, outcome):
    assert read_clean_exit(Command(command), output).outcome == outcome


def test_a_background_failure_is_counted_once_with_its_output(shell, tmp_path):
    (log := tmp_path / "b1.output").write_text("PGPASSWORD=hunter22\nsh: 1: vite: not found\n")
    response = {"backgroundTaskId": "b1", "backgroundOutputPath": str(log)}
    shell.send("PostToolUse", "npm run dev", tool_response=response)
    summary = '<summary>Background command "check exit code 0" failed with exit code 127</summary>'
    for _ in range(2):
        shell.send(
            "UserPromptSubmit",
            prompt=f"<task-notification><tool-use-id>{shell.last_id}</tool-use-id>{summary}",
        )
    assert Lesson.objects.values_list("signature", "failure_count").get() == ("command not found: vite", 1)
    assert "hunter22" not in Run.objects.get().excerpt


def test_the_project_is_the_git_root_else_the_launch_folder(shell, tmp_path):
    shell.works("true", cwd=str(shell.folder / "a" / "b"), project_dir=shell.folder / "a")
    shell.works("true", cwd="/usr", project_dir=shell.folder)
    plain = tmp_path / "plain"
    shell.send("SessionStart", cwd=str(plain), session_id="second")
    shell.works("true", cwd=str(plain / "sub"), session_id="second")
    assert {tally.workspace.path: tally.success_count for tally in Tally.objects.all()} == {
        str(shell.folder): 2,
        str(plain): 1,
    }


def test_output_is_redacted_and_bounded(shell):
    shell.fails("curl -H 'Authorization: Bearer abc123def456ghi' x", output="\x00\x1b[31m" + "é" * 300_000)
    shell.works("pip install flask-cors", stdout="AWS_SECRET_ACCESS_KEY=abc123def456ghi\n" * 9000)
    stored = [*Run.objects.values(), *Tally.objects.values(), *Lesson.objects.values()]
    assert "abc123def456ghi" not in str(stored) and "pip install flask-cors" in str(stored)
    assert max(len(run.excerpt) for run in Run.objects.all()) < 2100


def test_pruning_keeps_lessons_and_counts(shell, set_options):
    shell.fails("npm test", 3)
    Run.objects.update(occurred_at=timezone.now() - timedelta(days=100))
    shell.works("git status")
    set_options(commands={"keep_days": 0})
    prune_runs()
    assert Run.objects.count() == 4
    set_options(commands={"keep_days": 90})
    prune_runs()
    assert (
        Run.objects.get().command == "git status" and Tally.objects.get(command="npm test").failure_count == 3
    )
    assert "repeated_failures: 3" in shell.before("npm test")


def test_a_remote_event_touches_no_path(shell, token_client, monkeypatch):
    remote, touched = token_client(["hooks", "commands", "write"]), []
    shell.decided("make check", "config")
    for name in ("stat", "lstat", "scandir"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda path, *a, real=real, **k: touched.append(str(path)) or real(path, *a, **k)
        )
    folder = str(shell.folder / "sub")
    common = {
        "session_id": "far",
        "cwd": folder,
        "transcript_path": str(shell.transcript),
        "tool_name": "Bash",
    }
    events = (
        [("PostToolUse", "git status")] * 7
        + [("PostToolUseFailure", "x")] * 2
        + [("Stop", ""), ("PreToolUse", "x")]
    )
    for name, command in events:
        payload = {"hook_event_name": name, "tool_input": {"command": command}, "tool_response": {}, **common}
        output = remote.post("/api/hooks/claude-code", payload).json()
        review_workspaces()
    assert "repeated_failures: 2" in output["systemMessage"]
    assert remote.get("/api/commands/lessons", {"project": folder}).json()["count"] == 1
    assert remote.post("/api/commands/explain", {"command": "git status", "cwd": folder}).status_code == 200
    assert remote.post("/api/commands/revoke", {"command": "x", "cwd": folder}).status_code == 403
    assert remote.post(f"/api/commands/rules/{Rule.objects.get().pk}/approve").status_code == 403
    assert touched and not [path for path in touched if shell.folder.name in path]


def test_a_token_learns_only_what_it_may_read(shell, make_shell, token_client):
    other = make_shell("other")
    shell.fails("npm test", 2)
    shell.works("pnpm test")
    other.fails("make", 2, "boom")
    other.api = token_client(["hooks", "commands"], projects=[str(other.folder)])
    assert [row["command"] for row in other.api.get("/api/commands/lessons").json()["results"]] == ["make"]
    assert other.api.get("/api/commands/lessons", {"project": str(shell.folder)}).status_code == 403
    assert other.api.patch(f"/api/commands/lessons/{other.listed('lessons')[0]['id']}", {}).status_code == 403
    call = {"tool_name": "Bash", "tool_input": {"command": "npm test"}, "error": "jest: command not found"}
    failure = {"hook_event_name": "PostToolUseFailure", "cwd": str(other.folder), **call}
    assert other.api.post("/api/hooks/claude-code", failure).json() == {}
    before = {"hook_event_name": "PreToolUse", "cwd": str(shell.folder), **call}
    assert token_client(["hooks"]).post("/api/hooks/claude-code", before).json() == {}


_WORDS = st.sampled_from(
    ["Bash", "git status", "Exit code 9\nx: not found", "/", "<task-notification>", "a\x00", ""]
)
_KEYS = st.sampled_from(["command", "stdout", "backgroundTaskId", "backgroundOutputPath", "exitMeaning"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | _WORDS | st.text(max_size=30),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=4,
)
_FIELDS = ["cwd", "session_id", "transcript_path", "prompt", "error"]
_FIELDS += ["tool_use_id", "tool_name", "tool_input", "tool_response"]


@pytest.mark.long
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    name=st.sampled_from(
        ["PreToolUse", "PostToolUse", "PostToolUseFailure", "UserPromptSubmit", "Stop", "New"]
    ),
    command=st.text(max_size=40) | _WORDS,
    odd=st.dictionaries(st.sampled_from(_FIELDS), _JSON, max_size=4),
)
def test_no_payload_is_refused(hook, caplog, name, command, odd):
    hook(name, **{"tool_name": "Bash", "tool_input": {"command": command}} | odd)
    review_workspaces()
    assert not caplog.records and not Workspace.objects.filter(review_due=True).exists()


def test_a_call_that_was_cancelled_is_no_failure(shell):
    shell.send("PostToolUseFailure", "npm test", error="<tool_use_error>Cancelled</tool_use_error>")
    assert Run.objects.get().outcome == "unknown"
