import json

import pytest
from django.apps import apps

from config.errors import FamiliarError
from knowledge.models import Conflict, Fact
from knowledge.transfer.exporter import export_json_lines, export_markdown
from knowledge.transfer.importer import import_knowledge
from knowledge.transfer.tables import TABLES
from tests.knowledge.transfer.samples import NAMES, lines, write_sample
from tests.support.projects import project

HEADER = {"record": "familiar", "version": 1}


def test_export_then_import_into_an_empty_folder_gives_the_same_knowledge(make_familiar, tmp_path):
    old, new = make_familiar("old"), make_familiar("new")
    (samples := tmp_path / "samples").mkdir()
    for name in NAMES:
        write_sample(samples, name)
    (samples / "more.jsonl").write_text(
        lines(
            {"record": "repository", "path": "/work/演示", "name": "演示"},
            {"record": "fact", "id": "p", "content": "Line one\nline\u2028two", "project": "/work/演示"},
            {"record": "conflict", "id": "x", "older": "f2", "newer": "f3", "reason": "Unsure"},
            {"record": "session", "id": "edits"},
            {"record": "changed_file", "session": "edits", "path": "src/cart.py"},
            {"record": "breach", "fact": "p", "session": "edits", "outcome": "stopped"},
            {"record": "unwanted", "kind": "fact", "record_id": "p"},
        )
    )
    assert old.json("import-knowledge", samples)["skipped"] == 0
    export = old.run("export-knowledge", env={"LANG": "C", "PYTHONIOENCODING": "ascii"}).stdout
    assert {json.loads(line)["record"] for line in export.splitlines()} == {"familiar", *TABLES, "end"}

    assert new.json("import-knowledge", "-", input=export)["skipped"] == 0
    new.run("export-knowledge", "--output", copy := tmp_path / "copy.jsonl")
    assert copy.read_text() == export
    assert copy.stat().st_mode & 0o777 == 0o600
    assert "exists" in new.run("export-knowledge", "--output", copy, check=False).stderr


def test_every_table_is_exported_unless_it_is_bookkeeping():
    exported = {table.model for table in TABLES.values()}
    models = {model for model in apps.get_app_config("knowledge").get_models() if not model._meta.proxy}
    left = {model.__name__ for model in models - exported if model.__module__.startswith("knowledge.models")}
    read_again_from_elsewhere = {"CheckKey", "CommitReason", "FactFile", "FollowedCheckout", "SharedFile"}
    assert left == read_again_from_elsewhere | {"AnnouncedCall", "Handover", "Lease", "MatchKey", "ModelCall"}


def test_an_export_cut_short_says_so(load):
    report = load("e.jsonl", lines(HEADER, {"record": "fact", "id": "1", "content": "Kept"}))
    assert "cut short" in report.problems[0]["reason"]
    assert Fact.objects.get().content == "Kept"


def test_an_export_from_a_newer_release_is_refused(load):
    with pytest.raises(FamiliarError, match="newer Familiar"):
        load("e.jsonl", lines(HEADER | {"version": 2}, {"record": "fact", "id": "1", "content": "Unread"}))
    assert not Fact.objects.exists()


def test_a_broken_record_names_its_field_and_takes_its_dependants_along(load):
    good, bad = ({"record": "fact", "id": uid, "content": uid} for uid in ("good", "bad"))
    conflict = {"record": "conflict", "older": "good", "newer": "bad"}
    report = load("e.jsonl", lines(good, bad | {"confidence": 7}, conflict))
    assert report.problems == [
        {"position": "e.jsonl, line 2", "reason": "confidence: expected a number from 0 to 1"},
        {"position": "e.jsonl, line 3", "reason": "newer: no such record was imported"},
    ]
    assert (Fact.objects.count(), Conflict.objects.count()) == (1, 0)


def test_markdown_is_readable(db, tmp_path):
    import_knowledge(path=write_sample(tmp_path, "memory.db"))
    Fact.objects.create(content="<script>\n![x](y)", project=project("demo"))
    text = "\n".join(export_markdown())
    assert "## preferences\n\n- [2024-03-02] I no longer like tea\n" in text
    assert "- ~~[2024-03-01] I like tea~~" in text
    assert "\\<script> !\\[x](y)" in text.partition("## demo: general")[2]


@pytest.mark.parametrize("unsorted_heading", ["## shop: Not sorted yet", "## Not sorted yet"])
def test_importing_our_own_markdown_adds_nothing(unsorted_heading, load, tell, call):
    tell("Invoices are kept in <S3>", "Orders ship daily", project="shop", domain_hint="work")
    tell("I keep bees", personal=True)
    call("capture_fact", content="Prices are in cents", project="shop")
    text = "\n".join(export_markdown())
    report = load("back.md", text.replace("## shop: Not sorted yet", unsorted_heading))
    assert (+report.added, +report.already_known) == ({}, {"facts": 4})


def test_our_own_markdown_keeps_projects_and_domains_in_a_new_store(load):
    text = (
        "# What Familiar knows\n\n## shop: work\n\n- [2024-03-02] Use \\<b>\n\n## No longer true\n\n- ~~x~~\n"
    )
    assert +load("k.md", text).left_out == {"items that are struck out": 1}
    fact = Fact.objects.get()
    assert (fact.content, fact.project_name, fact.domain, fact.occurred_at.year) == (
        "Use <b>",
        "shop",
        "work",
        2024,
    )


def test_an_export_brings_in_nothing_of_an_ignored_folder(load, set_options):
    set_options(recording={"ignored_folders": ["/work/secret"]})
    records = [
        {"record": "repository", "path": "/work/secret", "name": "secret"},
        {"record": "session", "id": "s", "project": "secret"},
        {"record": "event", "id": "e", "session": "s", "content": "Globex is buying"},
        {"record": "fact", "id": "own", "content": "Globex is buying", "project": "secret"},
        {"record": "fact", "id": "told", "content": "I advise Globex", "session": "s"},
        {"record": "fact", "id": "kept", "content": "I keep bees"},
        {"record": "entity", "id": "g", "name": "Globex"},
        {"record": "mention", "fact": "own", "entity": "g"},
    ]
    report = load("e.jsonl", lines(*records))
    assert (+report.added, report.skipped) == ({"facts": 1}, 0)
    assert "lobex" not in "".join(export_json_lines())
