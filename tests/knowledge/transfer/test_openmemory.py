import sqlite3
from contextlib import closing

import pytest

from config.errors import FamiliarError
from config.health.findings import Level
from knowledge.models import Capture, Entity, Event, Fact, OpenThread, Relationship
from knowledge.text import content_hash
from knowledge.transfer.importer import import_knowledge
from knowledge.transfer.predecessors import offer_import
from tests.knowledge.transfer.samples import fill_openmemory, write_sample

pytestmark = pytest.mark.django_db


@pytest.fixture
def database(tmp_path):
    return write_sample(tmp_path, "memory.db")


def test_history_provenance_and_the_graph_arrive_intact(database):
    assert import_knowledge(path=database.parent).problems == []
    assert list(Fact.objects.order_by("uid").values_list("status", "superseded_by__uid", "source_count")) == [
        ("superseded", "f2", 1),
        ("active", None, 2),
        ("active", None, 1),
        ("retracted", None, 1),
    ]
    old = Fact.objects.get(uid="f1")
    assert (old.domain, old.confidence, old.origin, old.valid_until.day) == (
        "preferences",
        0.9,
        "inferred",
        2,
    )
    assert Event.objects.get(citations__capture__fact=old).content == "Tea, please. TOKEN=[REDACTED]"
    assert Event.objects.get(citations__capture__fact__uid="f2").session.uid == "hook"
    assert Event.objects.get(uid="e3").metadata == {"value": "not JSON"}
    assert Capture.objects.get(consolidated_at=None).content == "The dentist is on Tuesday"
    assert Entity.objects.get(mentions__relationship="sibling_of").name == "Ada"
    assert Relationship.strength(Relationship.objects.get().weight) == 0.51
    assert OpenThread.objects.get().text == "Find a new drink"


@pytest.mark.parametrize("status", ["active", "retracted"])
def test_a_fact_that_we_hold_gains_a_source_and_keeps_its_status(status, database):
    text = "I no longer like tea"
    ours = Fact.objects.create(content=text, content_hash=content_hash(text), status=status)
    for _ in range(2):
        import_knowledge(path=database)
    assert Fact.objects.filter(content=text).values_list("status", "source_count").get() == (status, 3)
    assert Fact.objects.get(uid="f1").superseded_by == ours


def test_a_database_in_use_is_read_whole_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "memory.db")) as running:
        running.execute("PRAGMA journal_mode=WAL")
        fill_openmemory(running)
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        assert import_knowledge(path=tmp_path / "memory.db").added["facts"] == 4
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_link_that_leads_nowhere_is_reported(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as theirs:
        theirs.execute("DELETE FROM entities WHERE id = 'n2'")
    positions = [problem["position"] for problem in import_knowledge(path=database).problems]
    assert positions == ["memory.db, fact_entities row 2", "memory.db, entity_edges row 1"]


def test_a_damaged_or_foreign_database_is_refused(database, load):
    with pytest.raises(FamiliarError, match="cannot be read"):
        load("cut.db", database.read_bytes()[:6000])
    with closing(sqlite3.connect(database.with_name("other.db"))) as other:
        other.execute("CREATE TABLE facts(id)")
    with pytest.raises(FamiliarError, match="supported formats"):
        import_knowledge(path=database.with_name("other.db"))


def test_it_is_offered_until_it_is_imported(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert list(offer_import()) == []
    (tmp_path / ".openmemory").mkdir()
    path = write_sample(tmp_path / ".openmemory", "memory.db")
    [offer] = offer_import()
    assert offer.level is Level.OFFER
    assert f"import-knowledge {path}" in offer.cure
    import_knowledge(path=path)
    assert list(offer_import()) == []
