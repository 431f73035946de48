"""A project is a repository, however it is named."""

import subprocess

import pytest

from knowledge.models import Capture, Session


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", "-C", folder, *settings, *arguments], check=True, capture_output=True)


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "billing-api"
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    git(folder, "worktree", "add", tmp_path / "hotfix")
    return folder


def found(call, query, **arguments):
    answer = call("search_knowledge", query=query, **arguments)
    return {hit["fact"]["content"] for hit in answer["results"]} | {
        row["content"] for row in answer["pending"]
    }


def test_subfolders_and_worktrees_are_one_project(hook, repository):
    for number, folder in enumerate([repository, repository / "src", repository.parent / "hotfix"]):
        hook("SessionStart", session_id=f"s{number}", cwd=str(folder))
    assert list(Session.objects.values_list("project__name", flat=True)) == ["billing-api"] * 3


@pytest.mark.parametrize("stored", ["billing-api", "Billing_API", "{path}", "{path}/src"])
def test_a_project_that_was_only_named_is_found_by_every_spelling(hook, call, repository, stored):
    call("capture_fact", content="The queue is Celery", project=stored.format(path=repository))
    call("capture_fact", content="The queue is SQS", project="shop")
    hook("SessionStart", cwd=str(repository))
    for spelled in (
        "billing-api",
        "Billing API",
        repository,
        repository / "src",
        repository.parent / "hotfix",
    ):
        assert found(call, "queue", project=str(spelled)) == {"The queue is Celery"}
    assert Session.objects.get(uid="session-1").project == Capture.objects.first().project


def test_repositories_of_one_name_stay_apart(hook, call):
    for owner in ("work", "play"):
        hook("SessionStart", session_id=owner, cwd=f"/{owner}/api")
        call("capture_fact", content=f"The port is for {owner}", project="API", session_id=owner)
    call("consolidate")
    assert found(call, "port", project="/work/api") == {"The port is for work"}
    assert found(call, "port", project="/play/api/src") == {"The port is for play"}


@pytest.mark.parametrize(
    ("content", "arguments", "project"),
    [
        ("The job queue is Celery on Redis", {}, "demo"),
        ("I use tabs in this repo", {}, "demo"),
        ("We prefer squash merges", {}, "demo"),
        ("The user needs to finish the migration", {}, "demo"),
        ("这个仓库用 tab 缩进", {}, "demo"),
        ("My client Globex is acquiring Initech, under NDA", {}, "demo"),
        ("User decided to keep invoice PDFs in S3", {}, "demo"),
        ("我搬到了余杭", {"personal": True}, ""),
        ("Kim runs marathons", {"personal": True}, ""),
        ("I prefer tabs", {"personal": False}, "demo"),
        ("I prefer tabs", {"project": "."}, "demo"),
        ("The port is 80", {"project": "other"}, "other"),
    ],
)
def test_a_fact_belongs_where_it_was_told_unless_it_is_about_the_person(
    hook, call, content, arguments, project
):
    hook("SessionStart")
    call("capture_fact", content=content, session_id="session-1", **arguments)
    assert Capture.objects.get().project_name == project


def test_the_bridge_s_folder_stands_in_for_a_hook(call):
    call("capture_fact", content="The port is 80", headers={"Familiar-Project": "/work/%E8%AE%A2%E5%8D%95"})
    assert Capture.objects.get().project_name == "订单"


def test_a_script_s_folder_does_not_stick_to_its_later_calls(call):
    for folder in ("/work/bank", "/work/shop", ""):
        call("capture_fact", content="The port is 80", headers={"Familiar-Project": folder})
    assert [capture.project_name for capture in Capture.objects.order_by("pk")] == ["bank", "shop", ""]


def test_a_token_s_project_is_its_repository_and_no_other(hook, call, token_client):
    for folder in ("/work/api", "/play/api"):
        hook("UserPromptSubmit", session_id=folder, cwd=folder, prompt=f"the port of {folder}")
        call("capture_fact", content=f"The port of {folder}", project=folder)
    for limit in ("API", "/work/api"):
        client = token_client(["read", "events"], projects=[limit])
        assert found(call, "port", by=client) == {"The port of /work/api"}
        assert call("get_events", by=client)["session_id"] == "/work/api"
    assert not found(call, "port", by=token_client(["read"], projects=["/work/api/docs"]))
