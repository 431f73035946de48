import pytest
from django.db import OperationalError, connection, transaction

from config.accounts.grants import OWNER
from knowledge.language import terms
from knowledge.models import Event, Fact
from knowledge.search import health, index
from knowledge.search.engines import engine_for, sqlite
from knowledge.search.engines.base import Step, run
from knowledge.search.services import ranked_ids, search_knowledge
from tests.knowledge.search.rows import event, fact, facts, found, found_events
from tests.support.projects import project

pytestmark = pytest.mark.django_db


def rows_in_index(model):
    engine = engine_for(model)
    return [
        run(f"SELECT count(*) FROM {table}")[0][0] for table in (engine.terms, engine.vectors, engine.backlog)
    ]


def test_a_write_only_queues_and_the_next_search_indexes(endpoint):
    event("My dog barks")
    assert rows_in_index(Event) == [0, 0, 1]
    assert found_events("puppy") == ["My dog barks"]
    assert rows_in_index(Event) == [1, 1, 0]


def test_deleted_and_rewritten_records_leave_the_index(endpoint):
    gone, rewritten = fact("My dog barks"), event("My dog barks")
    assert found("dog") == found_events("dog") == ["My dog barks"]
    gone.delete()
    rewritten.content = "北京"
    rewritten.save()
    assert rows_in_index(Fact) == [0, 0, 0]
    assert found("dog") == found_events("dog") == []
    assert found_events("北京") == ["北京"]


def test_text_erased_while_it_is_being_indexed_stays_out(monkeypatch):
    said = event("my secret")
    read = terms.distinct_terms

    def erase_meanwhile(text):
        Event.objects.filter(pk=said.pk).update(content="[erased]")
        return read(text)

    monkeypatch.setattr(terms, "distinct_terms", erase_meanwhile)
    assert found_events("secret") == []


@pytest.mark.django_db(transaction=True)
def test_forgotten_words_are_in_none_of_the_indexes_pages():
    facts(f"Ordinary fact {number}" for number in range(50))
    secret = fact("The code word is zanzibarq")
    assert found("zanzibarq") == [secret.content]
    secret.delete()
    index.forget()
    table = engine_for(Fact).terms + ("_data" if connection.vendor == "sqlite" else "")
    stored = repr(run(f"SELECT * FROM {table}"))
    assert "rdinari" in stored and "nzibarq" not in stored


def test_records_that_bypassed_the_triggers_are_picked_up():
    fact("I keep bees")
    engine_for(Fact).clear()
    assert found("bees") == []
    index.install()
    assert found("bees") == ["I keep bees"]


def test_search_still_reads_when_the_index_cannot_be_written(monkeypatch):
    fact("I keep bees")
    found("bees")
    fact("I sell bees")

    def full_disk(*_):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(type(engine_for(Fact)), "add_terms", full_disk)
    answer = search_knowledge(OWNER, query="bees")
    assert len(answer["results"]) == 1 and "catching up" in answer["notice"]
    monkeypatch.undo()
    assert len(found("bees")) == 2


def test_vectors_of_retired_and_pruned_facts_crowd_nothing_out(endpoint, monkeypatch):
    monkeypatch.setattr(sqlite, "BLOCK_ROWS", 16)
    sqlite.matrix_of(engine_for(Fact).vectors).discard()
    try:
        fact("My dog is Rex")
        facts((f"My dog is number {number}" for number in range(150)), status="superseded")
        assert found("puppy") == ["My dog is Rex"]
        Fact.objects.filter(status="superseded").delete()
        facts(f"My car is number {number}" for number in range(20))
        assert found("puppy") == ["My dog is Rex"]
    finally:
        sqlite.matrix_of(engine_for(Fact).vectors).discard()


@pytest.mark.parametrize("others", [0, 3, 30])
def test_the_first_in_a_scope_are_found_behind_any_number_of_others(others):
    facts(map(str, range(others)), project=project("other"), importance=1)
    own = [fact(str(number), project=project("shop"), importance=number / 10).pk for number in (9, 8, 7, 6)]
    ordered, scope = Fact.objects.order_by("-importance"), Fact.objects.filter(project=project("shop"))
    assert engine_for(Fact).first_within(ordered, scope, 3).tolist() == own[:3]


def test_a_search_within_a_project_sees_every_kind_of_write():
    def count():
        return engine_for(Fact).count_within(Fact.objects.filter(project=project("shop")))

    assert count() == 0
    fact("I keep bees", project=project("shop"))
    assert count() == 1
    with transaction.atomic():
        Fact.objects.update(project=project("farm"))
        assert count() == 0
        transaction.set_rollback(True)
    assert count() == 1
    Fact.objects.all().delete()
    assert count() == 0


def test_the_admin_ranks_within_its_filters():
    retired, current = fact("I live in Berlin", status="superseded"), fact("Berlin is far from where I am")
    assert ranked_ids(Fact.objects.all(), "live in Berlin") == [retired.pk, current.pk]
    assert ranked_ids(Fact.objects.filter(status="active").order_by("-pk"), "Berlin") == [current.pk]
    assert (
        ranked_ids(Fact.objects.none(), "Berlin")
        == ranked_ids(Fact.objects.filter(pk__in=[]), "Berlin")
        == []
    )


def test_a_long_backlog_is_a_finding(monkeypatch):
    monkeypatch.setattr(health, "ORDINARY_BACKLOG", 2)
    facts("abc")
    assert [finding.level for finding in health.check_search()] == ["ok", "warning"]
    found("a")
    assert index.count_waiting(Step.TERMS) == 0
    assert [finding.level for finding in health.check_search()] == ["ok", "ok"]


def test_an_older_editions_terms_are_made_again_and_its_vectors_kept(endpoint):
    stored = fact("My dog runs scheduleInvoiceReminder")
    assert found("dog") == [stored.content]
    engine = engine_for(Fact)
    engine.add_terms({stored.pk: ["scheduleinvoiceremind"]})
    run(f"DROP TABLE {engine.notes}")
    index.install()
    assert found("invoice reminder") == [stored.content]
    assert endpoint.texts.count(stored.content) == 1
