import json

import pytest

from config.accounts.grants import OWNER
from knowledge.models import Mention
from knowledge.search.entities import MAX_FACTS
from knowledge.search.services import get_context, get_entity, search_knowledge
from tests.knowledge.search.rows import entity, fact, facts, found, relate

pytestmark = pytest.mark.django_db


@pytest.fixture
def robert():
    person, firm = entity("Róbert", "Bob", "小罗"), entity("Acme", type="organisation")
    relate(person, "works_at", firm, "Róbert works at Acme")
    Mention.objects.filter(entity=person).update(relationship="brother")
    fact("Róbert is my brother", about=[person], importance=0.9).mentions.update(relationship="brother")
    fact("Róbert lived in Pécs", about=[person], status="superseded")
    fact("Acme makes anvils", about=[firm])
    fact("The sky is blue")
    return person


@pytest.mark.parametrize("name", ["róbert", " ROBERT ", "bob", "小罗", "my brother"])
def test_an_entity_by_any_of_its_names(robert, name):
    answer = get_entity(OWNER, name=name)
    assert answer["entity"] == {
        "id": robert.uid,
        "name": "Róbert",
        "type": "person",
        "aliases": ["Bob", "小罗"],
    }
    assert [one["content"] for one in answer["facts"]] == ["Róbert is my brother", "Róbert works at Acme"]
    (link,) = answer["relationships"]
    assert (link["entity_name"], link["relationship"], link["strength"]) == ("Acme", "works_at", 0.3)


def test_first_words_find_an_entity_unless_two_share_them():
    for name in ("Acme Corp", "New York", "New Delhi"):
        entity(name)
    assert get_entity(OWNER, name="acme")["entity"]["name"] == "Acme Corp"
    assert not any(get_entity(OWNER, name=name)["found"] for name in ("new", "acm", "%"))


def test_type_tells_namesakes_apart():
    fact("Jordan is a colleague", about=[entity("Jordan")])
    entity("Jordan", type="place")
    assert get_entity(OWNER, name="jordan")["entity"]["type"] == "person"
    assert get_entity(OWNER, name="jordan", type="Place")["entity"]["type"] == "place"
    assert get_entity(OWNER, name="jordan", type="product")["found"] is False


@pytest.mark.parametrize("topic", ["bob", "news from Bob's office", "小罗最近怎么样"])
def test_context_follows_aliases_and_relationships(robert, topic):
    context = get_context(OWNER, topic=topic)
    assert context["entity"]["name"] == "Róbert"
    (connected,) = context["connected"]
    assert "Acme makes anvils" in [one["content"] for one in connected["facts"]]
    contents = [result["fact"]["content"] for result in context["search"]["results"]]
    assert contents[2:] == ["Acme makes anvils"]


def test_search_knows_whom_a_role_means(robert):
    assert "Róbert works at Acme" in found("Who employs my brother?")


def test_results_name_their_entities(robert):
    (result,) = search_knowledge(OWNER, query="anvils")["results"]
    assert [one["name"] for one in result["entities"]] == ["Acme"]


@pytest.mark.long
def test_a_huge_entity_gives_a_small_answer(robert, django_assert_max_num_queries):
    many = facts(f"Róbert ran lap {number}" for number in range(3000))
    Mention.objects.bulk_create(Mention(fact=one, entity=robert) for one in many)
    with django_assert_max_num_queries(10):
        answer = get_entity(OWNER, name="Bob")
    assert (len(answer["facts"]), answer["total_facts"]) == (MAX_FACTS, 3002)
    assert answer["facts"][0]["content"] == "Róbert is my brother"
    assert len(json.dumps(get_context(OWNER, topic="Bob"))) < 15_000
