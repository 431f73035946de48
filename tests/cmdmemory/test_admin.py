import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from cmdmemory.models import Lesson
from tests.support.browser import log_in
from tests.support.tools import wait_for

SCRIPT = "<script>alert(1)</script>"
LISTS = ["/admin/cmdmemory/lesson/", "/admin/cmdmemory/rule/", "/admin/cmdmemory/neverallow/"]


def fill(shell):
    shell.fails(f"make '{SCRIPT}'", 2, f"error: {SCRIPT}")
    shell.works("npm test", 6)
    shell.revoke(f"echo '{SCRIPT}'")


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
    assert queries("/admin/") and "5 allow rules to approve" in admin_client.get("/admin/").text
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
    admin_client.post(page.replace("change", "delete"), {"post": "yes"})
    assert not Lesson.objects.exists()


def test_never_allowing_everywhere_removes_every_projects_rule(make_shell, admin_client):
    shells = [make_shell(name) for name in "ab"]
    for shell in shells:
        shell.works("docker ps", 6)
    admin_client.post(f"{LISTS[2]}add/", {"command": "docker ps"})
    assert [shell.allowed() for shell in shells] == [[], []]


def test_the_admin_says_why_a_rule_waits(shell, admin_client):
    shell.path().write_text("{,}")
    shell.works("git status", 6)
    assert all("is not valid JSON" in admin_client.get(url).text for url in ("/admin/", LISTS[1]))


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
