import json
import os
import signal

from tests.support.familiar import Familiar
from tests.support.tools import wait_for


def doctor(familiar: Familiar, **options):
    done = familiar.run("doctor", "--json", check=False, **options)
    report = json.loads(done.stdout)
    assert report["ok"] == (done.returncode == 0)
    assert report["ok"] or done.stderr.count("\n") == 1
    return {finding["name"]: finding for finding in report["findings"]}


def doctor_once_hooks_are_in_time(familiar):
    """A busy machine can miss the 0.6 s of each of doctor's tries at a hook."""

    def attempt():
        found = doctor(familiar)
        return not any("a test event in time" in finding["detail"] for finding in found.values()) and found

    return wait_for(attempt, 180)


def memory(familiar):
    tables = ["knowledge_session", "knowledge_event", "knowledge_fact", "knowledge_capture"]
    return [familiar.sql(f"SELECT count(*) FROM {table}")[0][0] for table in tables]


def test_a_sound_installation_passes_and_remembers_nothing_of_it(familiar):
    others = {"codex": "Codex", "copilot": "Copilot CLI", "cursor": "Cursor", "opencode": "opencode"}
    for name in (".claude", ".codex", ".copilot", ".cursor", ".config/opencode"):
        (familiar.home / name).mkdir(parents=True)
    assert familiar.json("install", "--yes")["installed"] == ["claude-code", *others]
    found = doctor_once_hooks_are_in_time(familiar.start())
    assert {found[f"Hook of {title}"]["level"] for title in others.values()} == {"ok"}
    assert "trust" in found["Codex"]["cure"]
    assert {found[name]["level"] for name in ("Server", "Hook", "MCP", "Workers", "Claude Code")} == {"ok"}
    assert "fault" not in {finding["level"] for finding in found.values()}
    assert set(memory(familiar)) == {0}


def test_no_server_no_assistant_and_a_rival_program_each_get_a_cure(familiar):
    rival = familiar.home / "openmemory"
    rival.write_text("#!/usr/bin/env node\n")
    rival.chmod(0o755)
    familiar.env["PATH"] = f"/usr/bin:{familiar.home}"
    found = doctor(familiar)
    assert found["Server"]["level"] == "fault"
    assert "familiar serve" in found["Server"]["detail"]
    assert "familiar install" in found["Assistants"]["cure"]
    assert str(rival) in found["PATH"]["detail"]


def test_a_hung_server_is_a_fault(familiar):
    processes = familiar.start().processes()
    for process in processes:
        os.kill(process.pid, signal.SIGSTOP)
    try:
        assert doctor(familiar)["Hook"]["level"] == "fault"
    finally:
        for process in processes:
            os.kill(process.pid, signal.SIGCONT)


def test_broken_files_are_reported_together(familiar):
    familiar.data.mkdir()
    (familiar.data / "config.json").write_text("{")
    project = familiar.home / "app"
    (project / ".claude").mkdir(parents=True)
    (project / ".claude/settings.json").write_text('{"permissions": {},}')
    found = doctor(familiar, cwd=project)
    assert "config.json is not valid JSON" in found["Data"]["detail"]
    assert "settings.json is not valid JSON" in found[f"Claude Code ({project})"]["detail"]
