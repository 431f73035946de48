"""The memory that people already have in other tools."""

import os
import sys
from datetime import timedelta
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.utils import timezone

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from config.models import Project
from knowledge.memory.facts import add_fact, retract_fact
from knowledge.models import Capture, Conflict, Event, Fact
from knowledge.transfer.importer import import_knowledge
from tests.knowledge.transfer.samples import TEXTS
from tests.knowledge.transfer.test_archives import zipped
from tests.support.tools import ROOT

pytestmark = pytest.mark.django_db

EXPORTS = ROOT / "tests" / "data" / "exports"
PAGE = "/admin/knowledge/consolidation/transfer/"
FACTS_IN = {
    "chatgpt-memories.json": ["I am a nurse in Leeds.", "User: Is vegetarian.", "User keeps bees."],
    "claude-code-queued.jsonl": [],
    "claude-with-memories.zip": ["Work: Ada is a mathematician in Lisbon.", "The garden faces east."],
    "mem0-export-demo.md": ["Alex prefers vegetarian restaurants", "Alex lives in Paris", "Alex uses pnpm"],
    "mem0-node.json": ["User lives in Berlin"],
    "mem0-page1.json": ["Alex prefers vegetarian restaurants"],
}
FEEDBACK = """---
name: No mocks
description: tests: use the real database
type: feedback
---
Do not mock the database in tests.

**Why:** a mocked test once hid a broken migration.
"""
PERSON = """---
title: Ada Park
type: person
permalink: people/ada-park
created: 2024-05-01
---
# Ada Park

## Observations
- [preference] Takes her coffee black #coffee

## Relations
- works_at [[Acme]]
"""


def facts(*fields):
    return list(Fact.objects.order_by("pk").values_list("content", *fields, flat=not fields))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
@pytest.mark.parametrize("name", sorted(path.name for path in EXPORTS.iterdir()))
def test_each_export_gives_its_facts_once_however_it_is_saved(name, encoding, ending, load):
    original = (EXPORTS / name).read_bytes()
    load(
        name, original if name.endswith(".zip") else original.decode().replace("\n", ending).encode(encoding)
    )
    assert facts() == FACTS_IN[name]
    assert +load(name, original).added == {}
    assert facts() == FACTS_IN[name]


def test_memories_keep_their_dates_and_a_missing_page_is_named():
    for name in ("mem0-node.json", "mem0-export-demo.md", "chatgpt-memories.json"):
        assert import_knowledge(path=EXPORTS / name).skipped == 0
    days = {content: str(said.date()) for content, said in facts("occurred_at")}
    assert [days[text] for text in ("User lives in Berlin", "Alex uses pnpm", "User: Is vegetarian.")] == [
        "2023-01-05",
        "2024-07-03",
        "2025-01-02",
    ]
    assert "one page of a longer list" in import_knowledge(path=EXPORTS / "mem0-page1.json").as_text()


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("claude-with-memories.zip", ["My daughter is allergic to walnuts.", "Noted, walnuts."]),
        (
            "claude-code-queued.jsonl",
            ["Start the migration", "keep the old queue as a fallback", "Keeping the old queue."],
        ),
    ],
)
def test_a_conversation_is_what_stood_at_its_end(name, said):
    import_knowledge(path=EXPORTS / name)
    assert list(Event.objects.order_by("sequence").values_list("content", flat=True)) == said


def test_auto_memory_belongs_to_its_repository_unless_it_is_about_the_person(tmp_path):
    repository = write(tmp_path / "billing-api", {".git/HEAD": ""})
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(repository))
    notes = {
        "MEMORY.md": "# Memory index\n- [No mocks](feedback.md) — why\n- Releases are cut on Mondays\n",
        "feedback.md": FEEDBACK,
        "user.md": "---\nname: Role\nmetadata:\n  type: user\n---\nThe user is a data engineer.\n",
    }
    report = import_knowledge(path=write(tmp_path / "projects" / slug / "memory", notes))
    assert facts("project__name") == [
        ("Releases are cut on Mondays", "billing-api"),
        (
            "Do not mock the database in tests.\n**Why:** a mocked test once hid a broken migration.",
            "billing-api",
        ),
        ("The user is a data engineer.", None),
    ]
    assert sum(report.left_out.values()) == 1


def test_of_a_repository_only_the_instruction_files_are_read(tmp_path):
    files = {
        ".git/HEAD": "",
        "CLAUDE.md": "# CLAUDE.md\n- Run `make check` first",
        "web/AGENTS.md": "## Never\n- edit dist/",
        "README.md": "- no fact",
        "node_modules/x/AGENTS.md": "- not ours",
    }
    report = import_knowledge(path=write(tmp_path, files))
    assert facts("project__name") == [
        ("Run `make check` first", tmp_path.name),
        ("Never: edit dist/", tmp_path.name),
    ]
    assert "Left out: texts and tables that are no assistant's memory (1)" in report.as_text()


def test_a_dry_run_foretells_a_new_repositorys_facts_and_stores_no_project(tmp_path):
    repository = write(tmp_path, {".git/HEAD": "", "CLAUDE.md": "- Never edit db/schema.sql by hand"})
    assert import_knowledge(path=repository, dry_run=True).added["facts"] == 1
    assert not Project.objects.exists() and not Fact.objects.exists()


def test_a_repository_without_instructions_gives_no_facts(tmp_path):
    write(tmp_path, {".git/HEAD": "", "README.md": "- no fact", "notes/me.md": "- I keep bees"})
    with pytest.raises(FamiliarError, match=r"a repository with no CLAUDE\.md"):
        import_knowledge(path=tmp_path)
    import_knowledge(path=tmp_path / "notes")
    assert facts() == ["I keep bees"]


def test_a_line_that_takes_in_another_file_is_no_fact(tmp_path):
    files = {"CLAUDE.md": "@AGENTS.md\n@docs/style.md", "AGENTS.md": "- Run `make check` first"}
    (problem,) = import_knowledge(path=write(tmp_path, files)).problems
    assert facts() == ["Run `make check` first"] and "docs/style.md" in problem["reason"]


@pytest.mark.parametrize("is_known", [True, False])
def test_an_imported_fact_meets_those_told_in_its_repository(tmp_path, hook, call, is_known):
    shop = write(tmp_path / "shop", {".git/HEAD": "", "CLAUDE.md": "- Releases are cut on Mondays"})
    if is_known:
        hook("SessionStart", cwd=str(shop))
    import_knowledge(path=shop)
    hook("SessionStart", cwd=str(shop))
    call("capture_fact", content="Releases are cut on Mondays", session_id="session-1")
    call("consolidate")
    assert facts("project__name", "source_count") == [("Releases are cut on Mondays", "shop", 2)]


def test_one_list_can_go_into_several_projects(tmp_path, monkeypatch):
    write(tmp_path, {"rules.md": "- Squash each merge", "shop/.git/HEAD": "", "shop/src/x": ""})
    monkeypatch.chdir(tmp_path / "shop" / "src")
    for project in ("bank", ".", "Bank", ".", "shop"):
        call_command("import_knowledge", tmp_path / "rules.md", "--project", project, stdout=StringIO())
    assert facts("project__name") == [("Squash each merge", "bank"), ("Squash each merge", "shop")]


def test_nothing_is_imported_as_said_in_the_future(load):
    later = timezone.now() + timedelta(days=400)
    load("plans.md", f"- [{later:%F}] Conference in Rome")
    load("mem0.json", f'[{{"memory": "User lives in Berlin", "created_at": "{later.isoformat()}"}}]')
    assert facts() == [f"[{later:%F}] Conference in Rome", "User lives in Berlin"]
    assert not Fact.objects.filter(occurred_at__gt=timezone.now()).exists()


def test_a_damaged_zip_among_other_files_costs_only_itself(tmp_path):
    write(tmp_path, {"fixture.zip": "PK"})
    with pytest.raises(FamiliarError, match=r"fixture\.zip is a damaged"):
        import_knowledge(path=tmp_path)
    report = import_knowledge(path=write(tmp_path, {"AGENTS.md": "- Run `make check` first"}))
    assert (report.added["facts"], report.skipped) == (1, 1)


def test_basic_memorys_notes_are_said_of_their_titles(tmp_path):
    import_knowledge(path=write(tmp_path, {"people/ada.md": PERSON}))
    assert [(content, said.year) for content, said in facts("occurred_at")] == [
        ("Ada Park: Takes her coffee black (preference)", 2024),
        ("Ada Park works at Acme", 2024),
    ]


def test_zips_inside_zips_and_folders_are_read_within_the_limits(load, tmp_path, monkeypatch):
    inner = zipped({"conversations.json": TEXTS["claude.json"]})
    assert load("outer.zip", zipped({"part-1.zip": inner}), dry_run=True).added["events"] == 2
    assert import_knowledge(path=tmp_path).added["events"] == 2
    monkeypatch.setattr("knowledge.transfer.sources.ARCHIVE_BYTES", 1_000_000)
    with pytest.raises(FamiliarError, match="would expand"):
        load("bomb.zip", zipped({"a.zip": zipped({"big.json": " " * 2_000_000})}))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("我對花生過敏", "big5"), ("私は東京に住んでいます", "cp932"), ("Моя сестра живёт в Казани", "cp1251")],
)
def test_a_list_in_an_older_encoding_is_read(text, encoding, load):
    load("list.txt", f"- {text}\r\n".encode(encoding))
    assert facts() == [text]


def test_a_repositorys_memory_is_its_own_and_dated_by_name(tmp_path):
    files = {
        ".git/HEAD": "",
        "MEMORY.md": "- Releases are cut on Mondays\n",
        "README.md": "# Shop\n- Always run the installer first\n",
        "CONTRIBUTING.md": "- Never push to main\n",
        "prices.csv": "text,price\nTea,3\n",
        "memory/README.md": "- Notes go here\n",
        "memory/2026-03-18.md": "# 2026-03-18\n- The importer skips empty prices\n",
    }
    report = import_knowledge(path=write(tmp_path / "shop", files))
    assert facts("project__name") == [
        ("Releases are cut on Mondays", "shop"),
        ("The importer skips empty prices", "shop"),
    ]
    assert Fact.objects.last().occurred_at.isoformat() == "2026-03-18T12:00:00+00:00"
    assert +report.left_out == {"texts and tables that are no assistant's memory": 4}


@pytest.mark.parametrize("exists", [True, False])
def test_nothing_is_read_in_or_about_an_ignored_folder(exists, tmp_path, set_options):
    set_options(recording={"ignored_folders": [str(tmp_path / "client")]})
    if exists:
        import_knowledge(path=write(tmp_path / "client", {"CLAUDE.md": "- Globex buys Initech\n"}))
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(tmp_path / "client"))
    note = "---\nname: Role\ntype: user\n---\nThe user advises Globex.\n"
    report = import_knowledge(path=write(tmp_path / "projects" / slug / "memory", {"user.md": note}))
    assert facts() == [] and +report.left_out == {"records from ignored folders": 1}


def test_a_type_named_private_is_kept_and_an_open_tag_is_reported(load):
    report = load("CLAUDE.md", "- Keys are `PKey<Private>`\n- Use tabs\n\n<private>\n- I earn 90\n")
    assert list(Fact.objects.values_list("content", flat=True)) == ["Keys are `PKey<Private>`", "Use tabs"]
    assert [problem["position"] for problem in report.problems] == ["CLAUDE.md, line 4"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_folder_name_that_is_not_utf8(tmp_path):
    folder = write(tmp_path / os.fsdecode(b"caf\xe9"), {".git/HEAD": "", "CLAUDE.md": "- Use tabs\n"})
    report = import_knowledge(path=folder)
    assert report.added["facts"] == 1 and Fact.objects.get().project_name.endswith("caf\ufffd")


def upload(client, text, **more):
    return client.post(PAGE, {"file": SimpleUploadedFile("list.md", text.encode()), **more})


def test_an_undated_list_neither_replaces_nor_revives(admin_client):
    add_fact(content="I live in Lisbon")
    retract_fact(OWNER, fact_id=add_fact(content="I work at Acme").uid)
    page = upload(admin_client, "- I live in Berlin\n- I work at Acme")
    active = set(Fact.objects.filter(status="active").values_list("content", flat=True))
    assert active == {"I live in Lisbon", "I live in Berlin"}
    assert Conflict.objects.filter(settled_at=None).count() == 1
    assert page.context["report"].changes[0] == {"fact": "I live in Berlin", "disputes": "I live in Lisbon"}


def test_the_preview_foretells_and_its_button_goes_ahead_once(admin_client, load):
    load("old.md", "[2020-01-01] I live in Berlin\nI keep bees")
    before = list(Capture.objects.values_list("pk")), facts("status")
    preview = upload(
        admin_client, "[2024-01-01] I moved to Lisbon\n[2024-01-01] I keep bees\nI own a café", dry_run="on"
    )
    assert preview.context["report"].changes == [
        {"fact": "I moved to Lisbon", "disputes": "I live in Berlin"},
        {"fact": "I own a café"},
    ]
    assert (list(Capture.objects.values_list("pk")), facts("status")) == before

    done = admin_client.post(PAGE, {"previewed": preview.context["previewed"]})
    assert vars(done.context["report"]) | {"dry_run": True} == vars(preview.context["report"])
    assert "preview is over" in admin_client.post(PAGE, {"previewed": preview.context["previewed"]}).text


def test_an_upload_past_the_stated_limit_is_refused(admin_client, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2048
    assert "larger than 2.0" in upload(admin_client, "- I keep bees\n" * 200).text
    assert facts() == []


@pytest.mark.parametrize(
    ("other", "expected"),
    [("bob", ["ada: Keeps bees", "bob: Lives in Paris"]), ("ada", ["Keeps bees", "Lives in Paris"])],
)
def test_the_users_of_a_mem0_markdown_export_stay_apart(load, other, expected):
    note = "---\nid: {0}\ncreated_at: 2024-07-0{0}T12:00:00Z\nuser_id: {1}\n---\n{2}\n\n"
    load("export.md", note.format(1, "ada", "Keeps bees") + note.format(2, other, "Lives in Paris"))
    assert facts() == expected
