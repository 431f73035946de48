import json
import re
import shutil
from datetime import timedelta
from io import StringIO

import pytest
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from cmdmemory.imports.importing import import_commands, imported_mark
from cmdmemory.models import Lesson, NeverAllow, Rule, Run, Tally, Workspace
from cmdmemory.reports import check_command_memory
from cmdmemory.runs.recording import prune_runs
from config.errors import FamiliarError
from config.importing import IN_IGNORED_FOLDERS, WHILE_PAUSED
from config.privacy.pause import set_paused
from tests.support.tools import HOOK_PAYLOADS, ROOT

TRANSCRIPT = HOOK_PAYLOADS / "transcript-sample.jsonl"


@pytest.fixture
def folder(shell, tmp_path, monkeypatch):
    """As ai-memory-plugin writes it, with paths in lower case."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (project := tmp_path / "Shop").mkdir()
    cwd = str(project).lower()
    common = {"ts": (timezone.now() - timedelta(days=200)).isoformat(), "cwd": cwd, "session_id": "s"}
    failure = {"command": "npm test", "ok": False, "return_code": 1, "stderr": "jest: command not found"}
    pattern = {"command_prefix": "npm test", "error_signature": "no jest"}
    events = [failure | pattern] * 3 + [{"command": "git status", "ok": True, "return_code": 0}] * 7
    events.append({"command": "mysql -phunter22", "ok": True, "return_code": None})
    lost = {"command_prefix": "make docs", "error_signature": "command not found: sphinx-build"}
    lessons = [{"cwd": cwd, "pattern": found, "failure_count": 3} for found in (pattern, lost)]
    (made := tmp_path / ".ai-memory").mkdir()
    (made / "events.jsonl").write_text("".join(json.dumps(common | event) + "\n" for event in events))
    (made / "lessons.json").write_text(json.dumps(lessons))
    (made / "preferences.json").write_text(
        json.dumps({"never_allow": ["docker ps", {"command": "pip list", "cwd": cwd}]})
    )
    yield made
    imported_mark().unlink(missing_ok=True)


def test_an_ai_memory_folder(folder, shell, tmp_path):
    assert [finding.level for finding in check_command_memory()] == ["offer"]
    expected = {"runs": 11, "lessons": 2, "never_allowed": 2}
    assert import_commands(dry_run=True).added == expected and not Workspace.objects.exists()
    assert import_commands().added == expected and not list(check_command_memory())
    assert "repeated_failures: 3" in shell.before("npm test", cwd=str(tmp_path / "Shop"))
    assert "sphinx-build" in shell.before("make docs", cwd=str(tmp_path / "Shop"))
    assert Run.objects.get(outcome="unknown").command == "mysql -p[REDACTED]"
    assert not Rule.objects.exists() and NeverAllow.objects.count() == 2
    shell.works("docker ps", 7)
    assert shell.allowed() == []


def test_repeating_adds_nothing_even_after_pruning(folder):
    for _ in range(3):
        import_commands(path=folder)
        assert Tally.objects.get(command="npm test").failure_count == 3
        assert not +import_commands(path=folder).added
        prune_runs()
    assert not Run.objects.exists() and Lesson.objects.count() == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_transcript_however_it_was_saved(db, tmp_path, encoding):
    text = TRANSCRIPT.read_text().replace("\n", "\r\n\r\n") + '{"type": "user", "mess'
    (path := tmp_path / "t.jsonl").write_bytes(text.encode(encoding))
    report = import_commands(path=path)
    assert list(Run.objects.order_by("pk").values_list("command", "outcome")) == [
        ("make check", "success"),
        ("make fail", "failure"),
        ("grep zzz a.txt", "success"),
        ("git status", "success"),
    ]
    assert report.skipped == 1 and "line" in report.problems[0]["position"] and not Rule.objects.exists()


def test_a_fork_and_a_call_seen_by_the_hooks_are_not_doubled(shell, tmp_path):
    session = json.loads(TRANSCRIPT.read_text().splitlines()[0])["sessionId"]
    shell.works("make check", session_id=session, tool_use_id="toolu_0001")
    shutil.copy(TRANSCRIPT, tmp_path / "a.jsonl")
    (tmp_path / "b.jsonl").write_text(TRANSCRIPT.read_text().replace(session, "fork"))
    for name in ("a.jsonl", "b.jsonl"):
        import_commands(path=tmp_path / name)
    assert Run.objects.filter(command="make fail").count() == 1
    assert Run.objects.filter(command="make check", conversation__runs__counts_for_rules=True).count() == 1


def test_ignored_folders_are_not_imported(db, set_options):
    set_options(recording={"ignored_folders": ["/home/user"]})
    report = import_commands(path=TRANSCRIPT)
    assert report.left_out == {IN_IGNORED_FOLDERS: 4} and not Run.objects.exists()


def test_what_ran_while_recording_was_paused_is_not_imported(db, tmp_path):
    set_paused(settings.DATA_DIR, True)
    now = timezone.now().isoformat()
    (path := tmp_path / "t.jsonl").write_text(
        re.sub(r'(?<="timestamp":)\s*"[^"]+"', f'"{now}"', TRANSCRIPT.read_text())
    )
    assert import_commands(path=path).left_out == {WHILE_PAUSED: 4} and not Run.objects.exists()


def test_an_unknown_format_names_the_supported_ones(db):
    for path in (ROOT / "LICENSE", ROOT / "missing"):
        with pytest.raises(FamiliarError, match=r"ai-memory folder.*transcripts"):
            import_commands(path=path)


def test_import_summary_explain_and_revoke_from_the_command_line(folder, shell, tmp_path, monkeypatch):
    monkeypatch.setattr("config.database.upgrades.prepare_store", lambda: None)

    def run(*arguments):
        call_command(*arguments, stdout=(out := StringIO()))
        return out.getvalue()

    assert "Added: runs 11" in run("import_commands", str(folder))
    shell.fails("pytest", 2, "pytest: command not found")
    shell.before("pytest")
    shell.works("uv run pytest")
    shell.works("git status", 6)
    here = json.loads(run("summary", "--project", str(shell.folder), "--json"))
    assert (
        here["reminders"] == {"given": 1, "followed_by_success": 1, "followed_by_same_failure": 0}
        and here["habits"] == []
    )
    everywhere = run("summary")
    assert all(
        text in everywhere
        for text in ("pytest → uv run pytest", "git status ×7", "Bash(git status *) (Active)")
    )
    assert "risk: risky" in run("explain", "git push")
    assert "Removed Bash(git status *)" in run(
        "revoke_auto_allow", "--command", "git status", "--cwd", str(shell.folder)
    )
