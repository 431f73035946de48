"""What holds whatever the format."""

import json
import re
import sqlite3
from contextlib import closing, suppress
from copy import deepcopy

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from config.errors import FamiliarError
from config.importing import decode
from knowledge.models import Capture, Event, Fact, ModelCall, Session
from knowledge.transfer import writer
from knowledge.transfer.exporter import export_json_lines
from knowledge.transfer.importer import FORMATS, import_knowledge
from tests.knowledge.transfer.samples import NAMES, TEXTS, lines, write_sample
from tests.support.endpoint import Endpoint

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("batch", [1, 400])
@pytest.mark.parametrize("name", NAMES)
def test_a_dry_run_foretells_and_a_repeat_changes_nothing(name, batch, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "BATCH_RECORDS", batch)
    path = write_sample(tmp_path, name)
    original, empty = path.read_bytes(), list(export_json_lines())

    foretold = import_knowledge(path=path, dry_run=True)
    assert list(export_json_lines()) == empty
    done = import_knowledge(path=path)
    assert +done.added == +foretold.added != {}
    assert done.problems == foretold.problems == []

    stored = list(export_json_lines())
    assert +import_knowledge(path=path).added == {}
    assert list(export_json_lines()) == stored
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (original, [path])


@pytest.mark.parametrize("name", NAMES)
def test_nothing_is_left_for_a_model(name, tmp_path, use_provider):
    with Endpoint(lambda request: (500, "not to be asked")) as model:
        use_provider("api", api={"base_url": model.url, "model": "small"})
        assert +import_knowledge(path=write_sample(tmp_path, name)).added != {}
    assert model.requests == [] and not ModelCall.objects.exists()
    assert not Event.objects.filter(awaits_extraction=True).exists()
    assert not Capture.objects.filter(use_model=True).exists()
    assert not Fact.objects.filter(awaits_model=True).exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("name", TEXTS)
def test_a_file_saved_on_windows_is_the_same_file(name, encoding, load):
    first = load(name, ("\r\n" + TEXTS[name].replace("\n", "\r\n\r\n")).encode(encoding))
    again = load(name, TEXTS[name])
    assert (first.skipped, first.format) == (0, again.format)
    assert +again.added == {}
    assert "北京" in "".join(export_json_lines())


@pytest.mark.parametrize("name", TEXTS)
def test_secrets_are_stored_nowhere(name, load):
    load(name, TEXTS[name].replace("北京", "https://me:hunter2secret@host <private>my diary</private>"))
    stored = "".join(export_json_lines())
    assert "bees in https://me:" in stored
    assert not re.search("hunter2|diary", stored)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("other.json", '{"name": "demo", "memory": "512Mi"}'),
        ("page.txt", "<!DOCTYPE html><p>hello"),
        ("picture", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x02\x08"),
        ("empty.md", ""),
    ],
)
def test_an_unknown_format_names_the_supported_ones(name, content, load):
    with pytest.raises(FamiliarError) as refusal:
        load(name, content)
    assert all(format.NAME in str(refusal.value) for format in FORMATS)


ODD_VALUES = st.sampled_from(
    [
        None,
        True,
        -1,
        0,
        1e400,
        10**30,
        "",
        " ",
        "\x00",
        "\ud83d",
        "x" * 300,
        "0001-01-01",
        [],
        [[]],
        {},
        {"a": {}},
    ]
)
FUZZ = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


COUNTED = {"conversations": Session, "events": Event, "facts": Fact}
REFUSALS = "is in no supported format|is empty|newer Familiar|is a table"


def outcome(path):
    """The report, or None if the file was refused. Either way, the store holds just what is said."""
    with transaction.atomic():
        try:
            report = import_knowledge(path=path)
        except FamiliarError as refusal:
            assert re.search(f"{re.escape(path.name)}.*({REFUSALS})", str(refusal))
            report = None
        stored = {noun: model.objects.count() for noun, model in COUNTED.items()}
        assert stored == {noun: report.added[noun] if report else 0 for noun in COUNTED}
        assert not report or len(report.problems) == min(report.skipped, 100)
        assert all(json.loads(line.encode()) for line in export_json_lines())
        transaction.set_rollback(True)
    return report


def is_json(text):
    def parses(part):
        with suppress(ValueError):
            json.loads(part, strict=False)
            return True

    return parses(text) or all(
        map(parses, filter(None, (line.strip("\0\x1a \r") for line in text.split("\n"))))
    )


def spoil(value, data):
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 5)) == 0:
        return deepcopy(data.draw(ODD_VALUES))
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = spoil(value[key], data)
    return value


@pytest.fixture
def texts(tmp_path):
    with transaction.atomic():
        import_knowledge(path=write_sample(tmp_path, "memory.db"))
        export = lines(*map(json.loads, export_json_lines()))
        transaction.set_rollback(True)
    return TEXTS | {"export.jsonl": export}


@pytest.mark.long
@pytest.mark.parametrize("name", [*sorted(TEXTS.keys() - {"notes.md"}), "export.jsonl"])
@FUZZ
@given(data=st.data())
def test_any_value_anywhere(name, texts, tmp_path, data):
    one_to_a_line = texts[name].startswith('{"')
    records = [json.loads(part) for part in (texts[name].splitlines() if one_to_a_line else [texts[name]])]
    for _ in range(3):
        index = data.draw(st.integers(0, len(records) - 1))
        records[index] = spoil(records[index], data)
    (path := tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    outcome(path)


@pytest.mark.long
@pytest.mark.parametrize("name", TEXTS)
@FUZZ
@given(start=st.integers(0, 1500), length=st.integers(0, 500), junk=st.binary(max_size=8))
def test_any_damage_anywhere(name, tmp_path, start, length, junk):
    content = TEXTS[name].encode()
    start %= len(content)
    (path := tmp_path / name).write_bytes(content[:start] + junk + content[start + length :])
    report = outcome(path)
    if report and not report.skipped and not name.endswith(".md"):
        with path.open("rb") as file:
            assert is_json(decode(file).read()), "the damage was passed over in silence"


@pytest.mark.long
@settings(FUZZ, max_examples=60)
@given(data=st.data(), value=st.sampled_from([None, -1, 1e300, "", "x" * 300, "[[", b"\xff", "a\x00b"]))
def test_any_value_in_a_database(tmp_path, data, value):
    (tmp_path / "memory.db").unlink(missing_ok=True)
    path = write_sample(tmp_path, "memory.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        table, column = data.draw(st.sampled_from(database.execute(query).fetchall()))
        database.execute(f"UPDATE {table} SET {column} = ?", [value])
    assert outcome(path), "one bad column must not cost the whole database"
