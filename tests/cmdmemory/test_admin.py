import itertools
import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from cmdmemory.models import Lesson, NeverAllow, Rule
from cmdmemory.rules.decisions import never_allow
from config.models import Project
from tests.support.browser import log_in
from tests.support.tools import wait_for

SCRIPT = "<script>alert(1)</script>"
LISTS = ["/admin/cmdmemory/lesson/", "/admin/cmdmemory/rule/", "/admin/cmdmemory/neverallow/"]


def fill(shell):
    shell.fails(f"make '{SCRIPT}'", 2, f"error: {SCRIPT}")
    shell.works("npm test", 6)
    shell.revoke(f"echo '{SCRIPT}'")


@pytest.mark.long
def test_lists_keep_their_number_of_queries_and_text_stays_text(make_shell, admin_client):
    def queries(url):
        with CaptureQueriesContext(connection) as captured:
            response = admin_client.get(url)
        assert response.status_code == 200 and SCRIPT not in response.text
        return len(captured)

    for name in "ab":
        fill(make_shell(name))
    urls = [*LISTS, *(f"{LISTS[0]}{pk}/change/" for pk in Lesson.objects.values_list("pk", flat=True))]
    few = list(map(queries, urls))
    for name in "cde":
        fill(make_shell(name))
    assert list(map(queries, urls)) == few
    assert all(escape(SCRIPT) in admin_client.get(url).text for url in (LISTS[0], LISTS[2], urls[-1]))
    queries("/admin/")
    assert "5 allow rules to approve" in admin_client.get("/admin/").text
    assert "#id_commands.guard" in admin_client.get(LISTS[0]).text
    assert 'id="id_commands.guard"' in admin_client.get("/admin/settings/").text


def test_adding_editing_muting_and_forgetting_a_lesson(shell, admin_client):
    new = {"folder": str(shell.folder), "command": "npm install"}
    assert "Give advice or a fix" in admin_client.post(f"{LISTS[0]}add/", new).text
    page = admin_client.post(f"{LISTS[0]}add/", new | {"advice": "We use pnpm"}).url
    admin_client.post(page, {"advice": "We use pnpm, token=abc123def456", "fix": "pnpm install"})
    assert "token=[REDACTED]" in (text := shell.before("npm install")) and "`pnpm install`" in text
    mute = page.replace("change/", "do/mute/")
    assert admin_client.get(mute).status_code == 405
    admin_client.post(mute)
    assert not shell.before("npm install", session_id="next")
    question = admin_client.get(page.replace("change", "delete")).text
    assert "Forget this lesson?" in question and "The commands that were run stay" in question
    admin_client.post(
        LISTS[0], {"action": "forget", "_selected_action": page.split("/")[-3], "confirmed": ""}
    )
    assert not Lesson.objects.exists()


def test_never_allowing_everywhere_removes_every_projects_rule(make_shell, admin_client):
    shells = [make_shell(name) for name in "ab"]
    for shell in shells:
        shell.works("docker ps", 6)
    assert [shell.allowed() for shell in shells] == [["Bash(docker ps)"]] * 2
    admin_client.post(f"{LISTS[2]}add/", {"command": "docker ps"})
    assert [shell.allowed() for shell in shells] == [[], []]


def test_the_admin_says_why_a_rule_waits(shell, admin_client):
    shell.path().write_text("{,}")
    shell.works("git status", 6)
    assert all("is not valid JSON" in admin_client.get(url).text for url in ("/admin/", LISTS[1]))


def test_a_lesson_needs_a_real_project(shell, admin_client, api):
    shell.works("true")
    assert f'<option value="{shell.folder}">' in admin_client.get(f"{LISTS[0]}add/").text
    for folder in (shell.folder.name, f"{shell.folder}-typo"):
        new = {"folder": folder, "command": "npm install", "advice": "Use pnpm"}
        assert "Pick a project from the list" in admin_client.post(f"{LISTS[0]}add/", new).text
    assert api.post("/api/commands/lessons", new | {"project": "nowhere"}).status_code == 400
    assert not Lesson.objects.exists()


def test_saving_keeps_a_fix_that_was_learned_meanwhile_and_can_clear_one_that_was_shown(shell, admin_client):
    shell.fails("pytest", 2, "pytest: command not found")
    page = f"{LISTS[0]}{Lesson.objects.get().pk}/change/"
    shell.works("uv run pytest")
    admin_client.post(page, {"advice": "Mind the path", "fix": "", "initial-fix": ""})
    assert Lesson.objects.values_list("own_advice", "fix").get() == ("Mind the path", "uv run pytest")
    assert 'name="initial-fix" value="uv run pytest"' in admin_client.get(page).text
    admin_client.post(page, {"fix": "", "initial-fix": "uv run pytest"})
    assert Lesson.objects.get().fix == ""


def test_never_allowing_two_commands_at_once_and_undoing_it(make_shell, admin_client):
    def undo(command):
        pk = NeverAllow.objects.get(command=command).pk
        return admin_client.post(f"{LISTS[2]}{pk}/do/undo/", follow=True).text

    old, new = make_shell("old"), make_shell("new")
    old.works("docker ps && pip list", 6)
    both = ["Bash(docker ps)", "Bash(pip list)"]
    assert old.allowed() == both
    for command in ("docker ps && pip list", "pip"):
        admin_client.post(f"{LISTS[2]}add/", {"command": command})
    new.works("docker ps", 6)
    assert old.allowed() == new.allowed() == []
    assert "other entries still hold" in undo("docker ps && pip list")
    assert "can earn a rule again" in undo("pip")
    old.works("docker ps && pip list", 6)
    assert old.allowed() == both


def test_a_revocation_that_cannot_be_written_is_not_called_done(shell, admin_client):
    shell.works("git status", 6)
    shell.path().write_text(shell.path().read_text() + ",")
    text = admin_client.post(f"{LISTS[1]}{Rule.objects.get().pk}/do/revoke/", follow=True).text
    assert "not removed yet" in text and "is not valid JSON" in text and "is now never allowed" not in text


def test_a_lessons_page_says_what_happens_under_the_lesson_for_all_projects(make_shell, admin_client):
    shell, other = make_shell("shop"), make_shell("blog")
    for one in (shell, other):
        one.fails("npm test", 2)
    own, shared = (f"{LISTS[0]}{row['id']}/change/" for row in shell.listed("lessons"))
    admin_client.post(own, {"advice": "Ask Ann"})
    admin_client.post(shared, {"advice": "Ask Bo"})
    for text in (admin_client.get(own).text, shell.before("npm test"), str(shell.listed("lessons"))):
        assert "Ask Bo" in text and "Ask Ann" not in text
    admin_client.post(own, {"advice": "Ask Cy"})
    assert "Ask Cy" in shell.before("npm test", session_id="second") and "Ask Bo" in other.before("npm test")
    assert "In shop, the advice or fix that you wrote there is used" in admin_client.get(shared).text
    admin_client.post(shared.replace("change/", "do/mute/"))
    assert "Unmute in all projects" in admin_client.get(own).text
    assert (
        "Unmuted in all projects" in admin_client.post(own.replace("change/", "do/unmute/"), follow=True).text
    )
    assert "Ask Cy" in shell.before("npm test", session_id="third")


def test_revoking_says_which_other_rules_go(shell, admin_client):
    shell.works("git diff && git diff --stat && docker ps", 6)
    pk = Rule.objects.get(command="git diff").pk
    question = admin_client.post(f"{LISTS[1]}{pk}/do/revoke/").text
    assert "Bash(git diff --stat)" in question and "docker ps" not in question and len(shell.allowed()) == 3
    answer = {"action": "revoke", "_selected_action": pk, "confirmed": ""}
    assert "Bash(git diff --stat) is removed" in admin_client.post(LISTS[1], answer, follow=True).text
    assert shell.allowed() == ["Bash(docker ps)"]


def test_the_pages_speak_the_products_words_in_chinese_too(shell, admin_client, set_options):
    shell.fails("python app.py", 2, "ModuleNotFoundError: No module named 'yaml'")
    set_options(language="zh-hans")
    page = f"{LISTS[0]}{Lesson.objects.get().pk}/change/"
    for url in ("/admin/", LISTS[0], page):
        text = admin_client.get(url).text
        assert "缺少 Python 模块: yaml" in text and "missing Python" not in text and "---------" not in text
    assert "Claude Code" in text and "claude-code" not in text


def test_advice_edited_on_a_phone_is_in_the_next_reminder(page, familiar, tmp_path):
    def send(event, project, **payload):
        call = {"tool_name": "Bash", "tool_input": {"command": "npm test"}, "tool_response": {}}
        payload |= call | {
            "hook_event_name": event,
            "cwd": str(tmp_path / project),
            "session_id": next(sessions),
        }
        return familiar.api.post("/api/hooks/claude-code", json=payload).text

    sessions = map(str, itertools.count())
    familiar.start()
    for project in "aabb":
        send("PostToolUseFailure", project, error="Exit code 127\nsh: 1: jest: not found")
    send("PostToolUse", "a")
    log_in(page, familiar)
    page.set_viewport_size({"width": 390, "height": 800})
    for row, mutes, project in (
        ("Retired", False, "a"),
        ("All projects", False, "b"),
        ("All projects", True, "a"),
    ):
        page.goto(familiar.url + LISTS[0])
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.locator("#result_list tbody tr", has_text=row).get_by_role("link").click()
        if mutes:
            page.get_by_role("button", name="Mute").click()
            page.get_by_text("Muted.").wait_for()
            assert send("PreToolUse", project) == "{}"
        page.get_by_label("Your advice").fill(advice := f"Advice for {row} in {project}")
        page.get_by_role("button", name="Save").click()
        page.get_by_text("The lesson is saved").wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert advice in send("PreToolUse", project)


def test_approving_revoking_and_undoing_in_a_browser(page, familiar, tmp_path):
    familiar.start()
    for _ in range(6):
        call = {"tool_name": "Bash", "tool_input": {"command": "npm test"}, "tool_response": {}}
        familiar.api.post(
            "/api/hooks/claude-code", json={"hook_event_name": "PostToolUse", "cwd": str(tmp_path), **call}
        )
    wait_for(lambda: familiar.sql("SELECT state FROM cmdmemory_rule") == [("pending",)])

    def allowed():
        return json.loads((tmp_path / ".claude/settings.local.json").read_text())["permissions"]["allow"]

    log_in(page, familiar)
    page.get_by_role("link", name="1 allow rule to approve").click()
    page.get_by_role("button", name="Approve").click()
    page.get_by_text("is now allowed").wait_for()
    assert allowed() == ["Bash(npm test)"]
    page.goto(familiar.url + LISTS[1])
    page.get_by_role("button", name="Revoke").click()
    page.get_by_text("is now never allowed").wait_for()
    assert allowed() == []
    page.goto(familiar.url + LISTS[2])
    page.get_by_role("button", name="Undo").click()
    page.get_by_text("can earn a rule again").wait_for()
    assert familiar.sql("SELECT state, success_count FROM cmdmemory_rule") == [("counting", 0)]


def test_undoing_the_entry_of_a_project_without_a_folder_spares_the_one_for_all(admin_client):
    for owner in (None, Project.objects.create(name="gone")):
        never_allow(command="git status", project=owner)
    chosen = {"action": "undo", "_selected_action": NeverAllow.objects.get(project__name="gone").pk}
    admin_client.post("/admin/cmdmemory/neverallow/", chosen)
    assert NeverAllow.objects.get().project is None
