"""Listing, renaming and merging projects, and what becomes of tokens, exports and erasing."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from config.errors import FamiliarError
from config.models import Checkout, Project
from config.privacy.erasing import Target, erase
from knowledge.models import Conflict, Fact
from knowledge.transfer.exporter import export_json_lines
from knowledge.transfer.importer import import_knowledge
from tests.cmdmemory.conftest import Shell
from tests.projects.conftest import begin, clone


def familiar_project(*arguments):
    call_command("project", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue()


def facts_seen_by(client):
    return [fact["content"] for fact in client.get("/api/knowledge/facts").json()["results"]]


def test_a_renamed_project_keeps_its_tokens_and_answers_to_its_old_name(teach, call, token_client, tmp_path):
    folder = teach(begin(tmp_path / "shop", "git@example.org:ada/shop.git"), "Prices are in cents")
    limited = token_client(["read"], projects=["shop"])
    familiar_project("rename", "shop", "商店")
    assert familiar_project("list").splitlines() == [
        "商店",
        "  remote    example.org/ada/shop",
        f"  checkout  {folder}",
        "  formerly  shop",
    ]
    assert facts_seen_by(limited) == ["Prices are in cents"]
    assert [one["project"] for one in call("recall", query="prices", project="Shop")["results"]] == ["商店"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rename", "shop", "Bank"], "merge them"),
        (["rename", "shop", " "], "not a path"),
        (["rename", "shop", "/work/shop"], "not a path"),
        (["rename", "shpo", "store"], "shpo"),
        (["merge", "shop", "SHOP"], "one project already"),
        (["merge", "shop"], "merge PROJECT INTO_PROJECT"),
    ],
)
def test_a_mistake_is_named(tell, arguments, cause):
    for name in ("shop", "bank"):
        tell("Prices are in cents", project=name)
    with pytest.raises(FamiliarError, match=cause):
        familiar_project(*arguments)
    assert [row["name"] for row in json.loads(familiar_project("list", "--json"))] == ["bank", "shop"]


@pytest.mark.long
def test_a_merge_brings_everything_along(teach, tell, briefing, hook, api, token_client, tmp_path):
    old = Shell(hook, api, teach(begin(tmp_path / "old"), "Standup is at 9:30"))
    new = Shell(hook, api, teach(begin(tmp_path / "new"), "Prices are in cents"))
    old.fails("npm test", 3)
    for shell, command in ((old, "git log"), (old, "git diff"), (new, "git log")):
        shell.revoke(command)
    limited = token_client(["read"], projects=["old"])

    familiar_project("merge", "old", "new")

    assert "9:30" in briefing(new.folder) and "cents" in briefing(old.folder)
    assert "jest" in new.before("npm test") and len(facts_seen_by(limited)) == 2
    assert new.revoke("git diff", undo=True).status_code == 200
    assert [entry["command"] for entry in new.listed("never-allow")] == ["git log"]
    tell("Standup is at 10:00", project="old")
    assert Conflict.objects.get().older.content == "Standup is at 9:30"


@pytest.mark.long
def test_the_admin_renames_and_merges(teach, admin_client, tmp_path):
    for name in ("old", "new"):
        teach(begin(tmp_path / name, f"git@example.org:ada/{name}.git"), f"The {name} till is green")
    old, new = (Project.objects.get(name=name).pk for name in ("old", "new"))
    assert "example.org/ada/old" in admin_client.get("/admin/config/project/").text
    assert "merge them" in admin_client.post(f"/admin/config/project/{new}/rename/", {"name": "old"}).text
    admin_client.post(f"/admin/config/project/{new}/rename/", {"name": "<b>till"})
    page = admin_client.post(f"/admin/config/project/{old}/merge/", {"into": new}, follow=True).text
    assert all(
        text in page for text in ("The old till", "The new till", "&lt;b&gt;till", "example.org/ada/old")
    )
    assert "<b>till" not in page


def test_erasing_a_project_does_not_widen_its_token(tell, token_client):
    tell("Prices are in cents", project="shop")
    tell("The vault opens at nine", project="bank")
    limited = token_client(["read"], projects=["shop"])
    erase(target=Target(project="shop"))
    assert facts_seen_by(limited) == [] and Project.objects.get().name == "bank"
    tell("Orders ship daily", project="shop")
    assert facts_seen_by(limited) == ["Orders ship daily"]


def test_an_export_takes_each_project_s_identity_along(teach, briefing, tmp_path):
    remote = "git@example.org:ada/shop.git"
    source = teach(begin(tmp_path / "shop", remote), "Prices are in cents")
    (export := tmp_path / "export.jsonl").write_text("\n".join(export_json_lines()))
    Fact.objects.update(project=None)
    Fact.objects.all().delete()
    Checkout.objects.update(
        path=str(tmp_path / "other" / "shop"), remote="example.org/bo/shop", first_commit=""
    )

    import_knowledge(path=export)

    assert Fact.objects.get().project.remotes == ["example.org/ada/shop"]
    assert "cents" in briefing(clone(source, tmp_path / "copy", remote))
