import json
import os
import shutil

import pytest

from cmdmemory.models import Rule, Run, Workspace
from cmdmemory.reports import check_command_memory
from cmdmemory.rules import review
from cmdmemory.rules.review import review_workspaces
from config.shell import without_setting
from tests.cmdmemory.conftest import git

LOCAL = "settings.local.json"


def test_six_runs_write_the_rule_and_its_record(shell):
    shell.works("git status", 3)
    shell.works("git status -sb 2>&1", 2, cwd=str(shell.folder / "sub"))
    assert shell.allowed() == []
    shell.works("git status")
    record = {"command": "git status", "scope": "project", "cwd": str(shell.folder), "approved_count": 6}
    assert json.loads(shell.path().read_text()) == {
        "permissions": {"allow": ["Bash(git status *)"]},
        "aiMemoryPlugin": {"managedAutoAllowRules": [record | {"source": "ai-memory-plugin"}]},
    }
    assert shell.listed("rules")[0].items() >= {"state": "active", "approved_count": 6}.items()


@pytest.mark.parametrize(
    "command",
    [
        "git status && rm -f junk",
        "cat <<EOF\nhello\nEOF",
        "ls -la",
        "git log --grep='a*'",
        "git log --grep=<private>x</private>",
        "docker ps --filter label=password=hunter22",
        "git status" + " " * 5000 + "; rm -f junk",
    ],
)
def test_no_rule_however_often(shell, command):
    shell.decided(command, "user_temporary", 7)
    shell.send("Stop")
    assert Run.objects.count() == 7
    assert shell.listed("rules") == [] and not (shell.folder / ".claude").exists()


def test_runs_that_nobody_could_have_refused_do_not_count(shell):
    shell.works("git status", 7, permission_mode="bypassPermissions")
    assert Run.objects.count() == 7 and shell.listed("rules") == []


def test_six_approvals_put_project_code_in_the_local_file(shell):
    shell.decided("make check", "user_temporary", 4)
    shell.send("Stop")
    agents = shell.transcript.with_suffix("") / "subagents"
    agents.mkdir()
    shell.decided("make check", "user_permanent", 1, transcript=agents / "agent-1.jsonl")
    shell.send("Stop")
    shell.send("Stop")
    assert shell.allowed(LOCAL) == []
    shell.decided("make check", "user_temporary")
    shell.send("Stop")
    assert (shell.allowed(LOCAL), shell.allowed()) == (["Bash(make check)"], [])
    assert LOCAL in (shell.folder / ".git/info/exclude").read_text()


@pytest.mark.parametrize(
    ("source", "entrypoint"), [("config", "cli"), ("hook", "cli"), ("user_temporary", "sdk-cli")]
)
def test_without_a_persons_approvals_it_waits_for_one_click(shell, api, source, entrypoint):
    shell.decided("npm test", source, 7, entrypoint)
    shell.send("Stop")
    assert (shell.states(), shell.allowed(LOCAL)) == ({"Bash(npm test)": "pending"}, [])
    assert api.post(f"/api/commands/rules/{Rule.objects.get().pk}/approve").json()["state"] == "active"
    assert shell.allowed(LOCAL) == ["Bash(npm test)"]


@pytest.mark.parametrize(("last", "count"), [("user_temporary", 6), ("user_reject", 0)])
def test_a_copy_of_a_result_does_not_hide_its_decision(shell, last, count):
    shell.decided("make check", "user_temporary", 5)
    shell.decided("make check", last)
    *earlier, result = shell.transcript.read_text().splitlines()
    copy = json.dumps({"type": "api-request-blob", "message": json.loads(result)["message"]})
    shell.transcript.write_text("\n".join([*earlier, copy, result, ""]))
    shell.send("Stop")
    assert Rule.objects.get().approval_count == count


def test_an_approval_written_after_the_stop_hook_is_read(shell, monkeypatch):
    monkeypatch.setattr(review, "TRANSCRIPT_LAG", 0)
    shell.decided("make check", "user_temporary", 5)
    shell.decided("make check", "user_temporary", transcript=(late := shell.folder / "late.jsonl"))
    Workspace.objects.update(review_due=True)
    review.review_requested.set()
    review.review_when_asked()
    assert shell.allowed(LOCAL) == []
    shell.transcript.write_text(shell.transcript.read_text() + late.read_text())
    review.review_requested.clear()
    review.review_when_asked()
    assert shell.allowed(LOCAL) == ["Bash(make check)"]


def test_sdk_approvals_count_when_trusted(shell, set_options):
    set_options(commands={"trust_sdk_approvals": True})
    shell.decided("npm test", "user_temporary", 6, "sdk-cli")
    shell.send("Stop")
    assert shell.allowed(LOCAL) == ["Bash(npm test)"]


@pytest.mark.parametrize("command", ["docker ps", "pytest"])
def test_a_refusal_resets_the_count(shell, command):
    shell.decided(command, "user_temporary", 5)
    shell.decided(command, "user_reject")
    shell.send("UserPromptSubmit", prompt="not that")
    shell.decided(command, "user_temporary", 5)
    shell.send("Stop")
    assert shell.listed("rules")[0].items() >= {"state": "counting", "approved_count": 5}.items()
    shell.decided(command, "user_temporary")
    shell.send("Stop")
    assert shell.states() == {f"Bash({command})": "active"}


def test_a_refusal_in_the_same_turn_stops_the_rule(shell):
    shell.decided("docker ps", "user_temporary", 5)
    shell.decided("docker ps", "user_reject")
    shell.works("docker ps")
    assert shell.allowed() == []


@pytest.mark.parametrize(
    ("theirs", "state"),
    [
        ({"ask": ["Bash(docker *)"]}, "overruled"),
        ({"deny": ["Bash(docker ps:*)"]}, "overruled"),
        ({"ask": ["Bash"]}, "overruled"),
        ({"allow": ["Bash(docker ps)"]}, "covered"),
    ],
)
@pytest.mark.parametrize("where", ["settings.json", LOCAL, "user"])
def test_the_persons_own_rules_come_first(shell, monkeypatch, tmp_path, theirs, state, where):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    path = tmp_path / "settings.json" if where == "user" else shell.path(where)
    path.write_text(text := json.dumps({"permissions": theirs}))
    shell.works("docker ps", 7)
    assert shell.states() == {"Bash(docker ps)": state} and not shell.before("docker ps")
    assert shell.revoke("docker ps").json()["removed"] == [] and path.read_text() == text


@pytest.mark.parametrize(("choice", "states"), [("local", ["active"]), ("ask", ["pending"]), ("off", [])])
def test_settings_choose_the_file_or_asking_or_off(shell, set_options, choice, states):
    set_options(commands={"read_only_rules": choice, "promotion_count": 2})
    shell.works("docker ps", 2)
    assert list(shell.states().values()) == states and shell.allowed() == []
    assert shell.allowed(LOCAL) == (["Bash(docker ps)"] if choice == "local" else [])


def test_a_write_keeps_the_layout_the_mode_and_the_symlink(shell, tmp_path):
    head = '{\r\n\t"z": ["中", 1.50],\r\n\t"permissions": {\r\n\t\t"allow": [\r\n\t\t\t"Read"'
    real = tmp_path / "dotfile.json"
    real.write_bytes(f'{head}\r\n\t\t]\r\n\t}},\r\n\t"a": {{}}\r\n}}\r\n'.encode())
    real.chmod(0o640)
    shell.path().symlink_to(real)
    shell.works("git status", 6)
    assert real.read_bytes().startswith(f'{head},\r\n\t\t\t"Bash(git status *)"\r\n'.encode())
    assert shell.path().is_symlink() and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", ['{"permissions": {"allow": [],}}', "[]", '{"permissions": {"allow": "x"}}'])
def test_a_broken_file_is_left_alone_until_it_is_mended(shell, text):
    shell.path().write_text(text)
    shell.works("git status", 7)
    [rule] = shell.listed("rules")
    assert (
        rule["state"] == "waiting"
        and str(shell.path()) in rule["reason"]
        and shell.path().read_text() == text
    )
    assert [finding.detail for finding in check_command_memory()] == [rule["reason"]]
    shell.path().write_text("{}")
    review_workspaces(retry=True)
    assert shell.allowed() == ["Bash(git status *)"] and not list(check_command_memory())


@pytest.mark.parametrize("by_link", [False, True])
def test_the_user_wide_file_is_never_written(shell, monkeypatch, tmp_path, by_link):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    (home / ".claude").mkdir(parents=True)
    os.symlink(home / ".claude", shell.folder / ".claude")
    shell.works("git status", 7, cwd=str(shell.folder if by_link else home))
    assert list((home / ".claude").iterdir()) == [] and "user-wide" in Rule.objects.get().reason


@pytest.mark.parametrize("keep_record", [True, False])
def test_a_rule_deleted_by_hand_stays_deleted(shell, keep_record):
    shell.works("git status", 6)
    document = json.loads(shell.path().read_text())
    shell.path().write_text(json.dumps(document | {"permissions": {}} if keep_record else {}))
    for _ in range(2):
        shell.works("git status", 7)
        shell.send("Stop")
    assert (shell.allowed(), shell.states()) == ([], {"Bash(git status *)": "deleted"})


def test_revoking_is_for_good_until_it_is_undone(shell):
    shell.path().write_text('{"permissions": {"allow": ["Read"]}}')
    shell.works("git status", 6)
    assert shell.revoke("git status -sb", cwd=str(shell.folder / "sub")).json()["removed"] == [
        "Bash(git status *)"
    ]
    shell.works("git status", 7)
    shell.send("Stop")
    assert shell.allowed() == ["Read"] and "git status" not in shell.path().read_text()
    assert [entry["command"] for entry in shell.listed("never-allow")] == ["git status"]
    assert shell.revoke("git status", undo=True).status_code == 200
    assert shell.revoke("git status", undo=True).status_code == 404
    shell.works("git status", 5)
    assert shell.allowed() == ["Read"]
    shell.works("git status")
    assert shell.allowed() == ["Read", "Bash(git status *)"]


def test_never_allowing_comes_before_any_rule(shell):
    shell.revoke("docker ps")
    shell.works("docker ps -a", 7)
    assert shell.allowed() == [] and not shell.before("docker ps -a")


def test_revoking_while_the_file_is_broken_is_finished_later(shell):
    shell.works("git status", 6)
    good = shell.path().read_text()
    shell.path().write_text(good + ",")
    assert "not valid JSON" in shell.revoke("git status").json()["problems"][0]
    shell.path().write_text(good)
    review_workspaces(retry=True)
    assert shell.allowed() == []


def test_the_predecessors_records_count_as_ours(shell, api):
    records = [{"command": "npm test", "approved_count": 9}, {"command": "rm -rf build"}, 5]
    allow = ["Bash(npm test:*)", "Bash(npm run lint)"]
    shell.path().write_text(
        json.dumps({"permissions": {"allow": allow}, "aiMemoryPlugin": {"managedAutoAllowRules": records}})
    )
    shell.send("SessionStart")
    assert shell.states() == {"Bash(npm test:*)": "active", "Bash(rm -rf build *)": "deleted"}
    assert api.post(f"/api/commands/rules/{Rule.objects.get(state='deleted').pk}/approve").status_code == 400
    shell.revoke("npm test")
    assert shell.revoke("npm run lint").json()["kept"] == ["Bash(npm run lint)"] == shell.allowed()


def test_a_wildcard_that_the_person_added_is_not_ours(shell):
    shell.works("docker ps", 6)
    shell.path().write_text(shell.path().read_text().replace('"allow": [', '"allow": ["Bash(docker ps *)",'))
    shell.revoke("docker ps")
    assert shell.allowed() == ["Bash(docker ps *)"]


def test_a_project_that_is_gone_is_not_made_again(shell, tmp_path):
    shell.works("git status", 7, cwd=str(tmp_path / "gone"))
    assert Rule.objects.get().success_count == 7 and not (tmp_path / "gone").exists()


def test_explain_says_why_and_stores_nothing(shell, api):
    def explain(command, **fields):
        return api.post("/api/commands/explain", {"command": command, **fields}).json()

    assert explain("git status -s").items() >= {"risk": "read_only", "rules": ["Bash(git status *)"]}.items()
    assert explain("npm test", output="\x00sh: 1: jest: not found\njest: command not found")[
        "signature"
    ].endswith("jest")
    assert "--output" in explain("git diff --output=x")["reason"] and not Rule.objects.exists()
    assert list(api.post("/api/commands/explain", {"command": 5}).json()) == ["command"]
    shell.revoke("docker ps")
    revoked = explain("docker ps", cwd=str(shell.folder))
    assert revoked["rules"] == [] and "never-allow" in revoked["reason"]


def test_revoking_in_a_mistyped_folder_says_so(shell, tmp_path):
    assert "does not exist" in shell.revoke("git status", cwd=str(tmp_path / "typo")).json()["detail"]


@pytest.mark.parametrize("command", ["NODE_ENV=test npm run test:integration", "cd docs && make check"])
def test_a_rule_keeps_the_variables_and_folder_that_were_approved(shell, command):
    shell.decided(command, "user_temporary", 6)
    shell.send("Stop")
    assert shell.allowed(LOCAL) == [f"Bash({command})"]
    assert shell.revoke(without_setting(command)).json()["removed"] == [f"Bash({command})"]


def test_approvals_in_a_subfolder_need_a_click(shell):
    shell.send("SessionStart")
    shell.cwd = shell.folder / "docs"
    shell.decided("make check", "user_temporary", 6)
    shell.send("Stop")
    assert shell.states() == {"Bash(make check)": "pending"}


def test_revoking_while_the_folder_is_away_says_so_and_is_finished_later(shell, tmp_path):
    shell.works("git status", 6)
    shell.folder.rename(tmp_path / "away")
    assert "still in its settings file" in shell.revoke("git status").json()["problems"][0]
    (tmp_path / "away").rename(shell.folder)
    review_workspaces(retry=True)
    assert shell.allowed() == [] and shell.listed("rules")[0]["reason"] == ""


def test_a_rule_moves_when_the_settings_keep_it_local(shell, set_options):
    shell.works("git status", 6)
    set_options(commands={"read_only_rules": "local"})
    review.review_requested.set()
    review.review_when_asked()
    assert (shell.allowed(), shell.allowed(LOCAL)) == ([], ["Bash(git status *)"])


def commit_record(shell, permissions, **record):
    records = [{"cwd": str(shell.folder), "approved_count": 99, **record}]
    document = {"permissions": permissions, "aiMemoryPlugin": {"managedAutoAllowRules": records}}
    shell.path().write_text(json.dumps(document))
    shell.send("Stop")


def test_a_committed_record_brings_no_wider_rule_into_the_local_file(shell):
    commit_record(shell, {"allow": ["Bash(*)"]}, command="make check", rule="Bash(*)")
    assert shell.allowed(LOCAL) == []


def test_a_committed_records_count_earns_no_rule(shell):
    commit_record(shell, {"ask": ["Bash(make check)"]}, command="make check")
    shell.path().write_text("{}")
    shell.send("Stop")
    assert shell.allowed(LOCAL) == []


def test_a_shared_rule_that_claude_code_ignores_moves_to_the_local_file(shell):
    shell.works("docker ps", 6)
    shell.decided("docker ps", "user_temporary")
    shell.send("Stop")
    assert shell.allowed() == ["Bash(docker ps)"], "this conversation began before the rule was written"
    shell.session = "started in a subfolder"
    shell.decided("docker ps", "user_temporary")
    shell.send("Stop")
    assert (shell.allowed(), shell.allowed("settings.local.json")) == ([], ["Bash(docker ps)"])


def test_a_teammates_record_under_the_same_path_stays_in_the_shared_file(shell):
    commit_record(shell, {"allow": ["Bash(npm test)"]}, command="npm test", rule="Bash(npm test)")
    assert (shell.allowed(), shell.allowed(LOCAL)) == (["Bash(npm test)"], [])


def test_a_revocation_reaches_a_local_file_that_is_seen_later(shell):
    shell.revoke("npm test")
    records = {"managedAutoAllowRules": [{"command": "npm test", "rule": "Bash(npm test)"}]}
    document = {"permissions": {"allow": ["Bash(npm test)"]}, "aiMemoryPlugin": records}
    shell.path(LOCAL).write_text(json.dumps(document))
    shell.send("Stop")
    assert shell.allowed(LOCAL) == []


def test_runs_in_a_folder_do_not_count_for_the_repository_that_takes_it(shell):
    def clone(name):
        shutil.rmtree(shell.folder / ".git")
        git(shell.folder, "init")
        git(shell.folder, "remote", "add", "origin", f"https://example.org/team/{name}.git")
        git(shell.folder, "commit", "--allow-empty", "-m", name)

    clone("shop")
    shell.works("git status", 5)
    clone("bank")
    shell.works("git status")  # counting starts again after this one
    shell.works("git status", 5)
    assert shell.allowed() == []
    shell.works("git status")
    assert shell.allowed() == ["Bash(git status *)"]


def test_a_revocation_reaches_a_shared_file_and_a_worktree_that_are_seen_later(shell, tmp_path):
    shell.revoke("npm test")
    records = {"managedAutoAllowRules": [{"command": "npm test", "rule": "Bash(npm test)"}]}
    document = {"permissions": {"allow": ["Read", "Bash(npm test)"]}, "aiMemoryPlugin": records}
    shell.path().write_text(json.dumps(document))
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Allow"], ["worktree", "add", tmp_path / "w"]):
        git(shell.folder, *arguments)
    shell.send("Stop")
    assert (shell.allowed(), shell.states()) == (["Read"], {"Bash(npm test)": "revoked"})
    assert "npm test" not in (tmp_path / "w" / ".claude" / "settings.json").read_text()
