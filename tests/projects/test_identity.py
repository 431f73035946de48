"""A project keeps its memory wherever its repository goes, and no other repository gets it."""

import shutil

import pytest

from config.models import Checkout, Project
from config.projects import identity
from config.projects.directory import look_at_checkouts
from tests.cmdmemory.conftest import Shell
from tests.projects.conftest import begin, clone, git
from tests.support.tools import context

TIDES = "Tide heights are in metres"
REMOTE = "git@example.org:ada/tides.git"


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org/ada/tides",
        "https://www.Example.org/Ada/Tides.git/",
        "https://ada:hunter2@example.org:8443/ada/tides.git?token=hunter2",
        "https://ada:hun/t@er2@example.org/ada/tides.git",
        "ssh://git@ssh.example.org:443/ada/tides.git",
        "git+ssh://git@example.org/ada/tides",
        "git://example.org/ada/tides.git",
        "git@example.org:ada/tides.git",
        "example.org:/ada/tides",
    ],
)
def test_a_remote_has_one_spelling_and_no_credentials(url):
    assert identity.normalised(url) == "example.org/ada/tides"


@pytest.mark.long
@pytest.mark.parametrize("remote", [REMOTE, ""])
def test_memory_follows_a_move_and_a_namesake_gets_none(teach, briefing, tmp_path, remote):
    old = teach(begin(tmp_path / "tide-tables", remote), TIDES)
    old.rename(tmp_path / "tides")
    assert TIDES in briefing(tmp_path / "tides")
    assert briefing(begin(tmp_path / "other" / "tides")) == briefing(begin(old)) == ""
    assert TIDES in briefing(tmp_path / "tides")


def test_a_folder_that_another_repository_has_taken_no_longer_stands_for_the_first(teach, briefing, tmp_path):
    folder = teach(begin(tmp_path / "tides"), TIDES)
    moved = folder.rename(tmp_path / "charts")
    assert briefing(begin(folder)) == "" and TIDES in briefing(moved)
    project = Project.objects.get(name="tides")
    assert project.path == str(moved)
    assert {one.path: one.place for one in project.checkouts.all()} == {
        str(folder): "gone",
        str(moved): "here",
    }


@pytest.mark.parametrize(
    ("first", "second", "name", "options"),
    [
        (REMOTE, "https://ada:hunter2@example.org/ada/tides", "copy", []),
        (REMOTE, "git@work-alias:ada/tides.git", "copy", []),
        (REMOTE, REMOTE, "copy", ["--depth", "1"]),
        (REMOTE, None, "copy", []),
        ("", None, "copy", []),
        ("", "", "tides", []),
    ],
)
def test_a_second_clone_is_the_same_project(teach, briefing, tmp_path, first, second, name, options):
    source = teach(begin(tmp_path / "tides", first), TIDES)
    assert TIDES in briefing(clone(source, tmp_path / "elsewhere" / name, second, *options))
    assert Project.objects.count() == 1 and "hunter2" not in str(list(Checkout.objects.values_list()))


@pytest.mark.parametrize("remote", ["git@example.org:ada/{}.git", ""])
def test_projects_from_one_template_stay_apart(teach, briefing, tmp_path, remote):
    template = begin(tmp_path / "template")
    teach(clone(template, tmp_path / "tides", remote.format("tides")), TIDES)
    (tmp_path / "tides").rename(tmp_path / "moved")
    assert TIDES in briefing(tmp_path / "moved")
    assert briefing(clone(template, tmp_path / "winds", remote.format("winds"))) == ""


def test_a_clone_of_a_template_leaves_it_once_it_has_its_own_remote(teach, briefing, tmp_path):
    template = teach(begin(tmp_path / "template", REMOTE), TIDES)
    winds = clone(template, tmp_path / "winds", REMOTE)
    assert TIDES in briefing(winds)
    git(winds, "remote", "set-url", "origin", "git@example.org:ada/winds.git")
    assert briefing(winds) == "" and TIDES in briefing(template)


@pytest.mark.long
def test_a_plain_folder_keeps_its_memory_as_it_becomes_a_repository(teach, briefing, tmp_path):
    (folder := tmp_path / "tides").mkdir()
    teach(folder, TIDES)
    for step in (
        ["init"],
        ["commit", "--allow-empty", "-m", "Begin"],
        ["remote", "add", "origin", "git@example.org:ada/first.git"],
        ["remote", "set-url", "origin", REMOTE],
    ):
        git(folder, *step)
        assert TIDES in briefing(folder), step
    copy = clone(folder, tmp_path / "copy", REMOTE)
    shutil.rmtree(folder)
    assert TIDES in briefing(copy)


def test_a_checkout_from_before_an_upgrade_is_known_again_after_a_move(tell, briefing, tmp_path):
    folder = begin(tmp_path / "tide-tables")
    tell(TIDES, project=str(folder))
    Checkout.objects.update(first_commit="")
    look_at_checkouts()
    assert TIDES in briefing(folder.rename(tmp_path / "tides"))


@pytest.mark.long
def test_a_submodule_also_gets_its_parent_s_memory(teach, briefing, tmp_path):
    library = teach(begin(tmp_path / "map-widgets"), "Widgets draw on a canvas")
    app = teach(begin(tmp_path / "trail-app"), "Trails are stored as GPX")
    git(app, "submodule", "add", library.as_uri(), "vendor/map-widgets")
    inside = briefing(app / "vendor" / "map-widgets")
    assert "canvas" in inside and "GPX" in inside
    assert "GPX" not in briefing(library) and "canvas" not in briefing(app)
    assert briefing(begin(app / "vendor" / "stranger")) == ""


@pytest.mark.long
def test_lessons_and_revocations_follow_and_allow_rules_stay(hook, api, tmp_path):
    first = Shell(hook, api, begin(tmp_path / "tides", REMOTE))
    second = Shell(hook, api, clone(first.folder, tmp_path / "copy", REMOTE))
    first.fails("npm test", 3)
    first.works("git status", 6)
    first.revoke("git log")
    assert "jest" in second.before("npm test")
    assert first.allowed() + first.allowed("settings.local.json") == ["Bash(git status *)"]
    assert not (second.folder / ".claude").exists()
    second.works("git log", 6)
    second.works("git status", 6)
    assert sorted(rule["state"] for rule in second.listed("rules")) == ["active", "active", "revoked"]
    second.revoke("git status")
    assert first.allowed() + first.allowed("settings.local.json") == []


def test_another_machine_s_repository_at_the_same_path_is_its_own_project(teach, token_client, tmp_path):
    folder = teach(begin(tmp_path / "tides", REMOTE), TIDES)
    laptop = token_client(["hooks", "read"])

    def start(path, remote):
        header = identity.as_header(identity.Repository(path, path, True, remote))
        payload = {"hook_event_name": "SessionStart", "session_id": path + remote, "cwd": path}
        return context(
            laptop.post("/api/hooks/claude-code", payload, headers={identity.HEADER: header}).json()
        )

    assert start(str(folder), "ada:hunter2@example.org/ada/winds") == ""
    assert TIDES in start("C:\\code\\charts", "example.org/ada/tides")
    assert Project.objects.get(name="tides").remotes == ["example.org/ada/tides"]
    assert Project.objects.exclude(name="tides").get().remotes == ["example.org/ada/winds"]


@pytest.mark.parametrize("header", ["%5B", "7", "{}", "[[1,2,3,4]]", '[["a"]]'])
def test_a_malformed_report_is_refused_by_name(token_client, header):
    payload = {"hook_event_name": "SessionStart"}
    answer = token_client(["hooks"]).post(
        "/api/hooks/claude-code", payload, headers={identity.HEADER: header}
    )
    assert answer.status_code == 400 and identity.HEADER in answer.json()


@pytest.mark.both_engines
def test_another_machine_gets_the_same_briefing_and_reminders(make_familiar):
    server, laptop = make_familiar("server").start(), make_familiar("laptop")
    here = begin(server.home / "code" / "tide-tables", REMOTE)
    there = clone(here, laptop.home / "work" / "tides", "https://ada:hunter2@example.org/ada/tides")
    (there / "src").mkdir()
    command = {"tool_name": "Bash", "tool_input": {"command": "npm test"}}
    for number in range(3):
        failure = {"hook_event_name": "PostToolUseFailure", "error": "Exit code 1\nsh: 1: jest: not found"}
        failure |= {"session_id": "old", "cwd": str(here), "tool_use_id": str(number), **command}
        server.api.post("/api/hooks/claude-code", json=failure).raise_for_status()
    server.tool("capture_fact", content=TIDES, project=str(here))
    lesson = {"project": "tide-tables", "command": "npm install", "fix": "pnpm install"}
    server.api.post("/api/commands/lessons", json=lesson).raise_for_status()
    scopes = [word for scope in ("read", "write", "events", "hooks") for word in ("--scope", scope)]
    token = server.run("token", "create", "laptop", *scopes, "--project", "tide-tables").stdout.strip()
    laptop.run("install", "claude-code", "--url", server.url, env={"FAMILIAR_TOKEN": token})

    for name, fields in (("SessionStart", {}), ("PreToolUse", command)):
        payload = {"hook_event_name": name, **fields}
        own = server.api.post("/api/hooks/claude-code", json=payload | {"session_id": "a", "cwd": str(here)})
        # A hook gives up after 0.6 s, which a busy machine may take. Each try is a conversation of its own.
        tries = (laptop.hook(payload | {"session_id": f"b{n}", "cwd": str(there / "src")}) for n in range(20))
        assert context(own.json()) in map(context, tries)
        assert all(text in context(own.json()) for text in (["jest"] if fields else [TIDES, "pnpm install"]))
    (project,) = server.json("project", "list")
    assert project["remotes"] == ["example.org/ada/tides"]
    assert {one["path"]: one["place"] for one in project["checkouts"]} == {
        str(here): "here",
        str(there): "elsewhere",
    }


def report(client, path, remote):
    header = identity.as_header(identity.Repository(str(path), str(path), True, remote))
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": remote, "cwd": str(path), "prompt": "Hi"}
    assert (
        client.post("/api/hooks/claude-code", payload, headers={identity.HEADER: header}).status_code == 200
    )


@pytest.mark.parametrize(
    ("scopes", "projects", "joins"),
    [(["hooks"], [], False), (["hooks", "write"], ["tides"], False), (["hooks", "write"], [], True)],
)
def test_only_a_token_that_may_write_anywhere_adds_a_remote(
    teach, briefing, token_client, tmp_path, scopes, projects, joins
):
    folder, other = teach(begin(tmp_path / "tides", REMOTE), TIDES), "example.org/bank/tides"
    report(token_client(scopes, projects=projects), folder, other)
    assert (other in Project.objects.get(name="tides").remotes) is joins
    assert (TIDES in briefing(begin(tmp_path / "bank", f"https://{other}"))) is joins


def test_a_reported_path_does_not_take_a_folder_of_this_machine(teach, briefing, token_client, tmp_path):
    teach(begin(tmp_path / "tides", REMOTE), TIDES)
    (diary := tmp_path / "diary").mkdir()
    report(token_client(["hooks"]), diary, "example.org/ada/tides")
    assert briefing(diary) == ""
