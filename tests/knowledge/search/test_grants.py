import json

import pytest

from config.accounts.grants import Scope
from knowledge.models import Alias, Citation
from knowledge.search.services import find_facts, get_context, get_entity, search_events, search_knowledge
from tests.knowledge.search.rows import (
    capture,
    entity,
    event,
    fact,
    facts,
    found,
    found_events,
    limited,
    relate,
)
from tests.support.projects import project

pytestmark = pytest.mark.django_db


def everything_seen_by(grant):
    answers = [
        [
            search_knowledge(grant, query=words, explain=True),
            get_entity(grant, name=words),
            get_context(grant, topic=words),
            [match.record.content for match in find_facts(grant, words, wait=False)],
        ]
        for words in ("Nora", "insulin", "Nora reviews insulin today", "Clinic", "Patient Zero", "physician")
    ]
    return json.dumps(answers)


@pytest.mark.long
@pytest.mark.parametrize(
    ("limits", "hidden"),
    [
        ({"domains": ["work"]}, {"domain": "medical", "project": "shop"}),
        ({"projects": ["shop"]}, {"domain": "work"}),
    ],
)
def test_hidden_facts_change_nothing_that_a_token_sees(endpoint, set_options, limits, hidden):
    grant, hidden = limited(**limits), hidden | {"project": project(hidden.get("project"))}
    set_options(search={"half_life_days": 0})  # so that scores do not drift between the two looks
    nora = entity("Nora")
    fact("Nora reviews the code", about=[nora], domain="work", project=project("shop"))
    before = everything_seen_by(grant)
    assert "Nora reviews the code" in before

    secret = relate(
        nora, "treated_at", entity("Clinic", type="place"), "Nora gets insulin at Clinic", **hidden
    )
    Alias.objects.create(entity=nora, name="Patient Zero", key="patient zero", fact=secret)
    facts((f"Nora saw her doctor {number}" for number in range(30)), **hidden)
    capture("Nora needs more insulin", **hidden)
    assert everything_seen_by(grant) == before


@pytest.mark.long
def test_a_token_finds_its_few_facts_among_many_hidden_ones(endpoint):
    fact("The office dog is called Rex", domain="work")
    facts((f"My dog walk {number}" for number in range(500)), domain="people")
    assert (
        found("dog", limited(["work"]))
        == found("puppy", limited(["work"]))
        == ["The office dog is called Rex"]
    )


def test_events_need_their_own_scope_and_hide_with_their_facts():
    event("What about the insulin?")
    Citation.objects.create(event=event("I take insulin"), capture=capture("Takes insulin", domain="medical"))
    assert search_events(limited(), query="insulin")["results"] == []
    assert found_events("insulin", limited(["work"], scopes=[Scope.EVENTS])) == ["What about the insulin?"]
