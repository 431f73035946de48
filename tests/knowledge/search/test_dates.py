"""Time words in a question, and filters by time and project."""

from datetime import UTC, datetime, timedelta

import pytest

from config.accounts.grants import OWNER
from knowledge.models import Session
from knowledge.search.services import find_facts, find_messages
from tests.knowledge.search.rows import capture, day, event, fact, found, found_events
from tests.support.projects import project as named

pytestmark = pytest.mark.django_db

SATURDAY = datetime(2026, 12, 26, 3, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _in_tokyo(settings, monkeypatch):
    monkeypatch.setitem(settings.ENV.ENVIRON, "TZ", "Asia/Tokyo")


def contents(matches):
    return [match.record.content for match in matches]


@pytest.mark.parametrize("query", ["last Tuesday", "周二", "December 22", "4 days ago", "12月22日"])
def test_a_day_is_the_persons_day(query):
    event("Upgraded to node 22", session="a", said="2026-12-10")
    event("Fixed the export", session="b", said="2026-12-21T14:00")
    event("Worked on proration", session="c", said="2026-12-21T22:30")
    event("Renamed the queue", session="d", said="2026-12-22T16:00")
    assert contents(find_messages(OWNER, query, now=SATURDAY))[0] == "Worked on proration"


@pytest.mark.parametrize("query", ["What is on tomorrow?", "明天有什么安排"])
def test_a_plan_is_found_by_its_own_day(query):
    fact("Dentist at ten", occurred_at=day("2026-12-01"), valid_from=day("2026-12-27"), date_precision="day")
    fact("Bought stamps", said="2026-12-26T01:00")
    assert contents(find_facts(OWNER, query, now=SATURDAY))[0] == "Dentist at ten"


@pytest.mark.model
def test_each_day_has_its_own_meal(real_model):
    meals = [
        "I ate ramen",
        "Lunch was a salad",
        "I had tacos",
        "We ate pizza",
        "Dinner was curry",
        "I ate sushi",
    ]
    for number, meal in enumerate(meals):
        fact(meal, said=f"2026-06-1{number}T03:00")
    assert [found(f"What did I eat on 2026-06-1{number}?")[0] for number in range(6)] == meals


def test_filters_keep_to_a_project_and_a_time():
    for project, said in (("shop", "2026-01-05"), ("shop", "2026-03-05"), ("bank", "2026-03-05")):
        event(f"deploy {project} {said}", session=project + said, said=said)
        Session.objects.filter(uid=project + said).update(project=named(project))
        fact(f"deploy {project} {said}", said=said, project=named(project))
    for limits, wanted in (({"since": day("2026-02-01")}, "03"), ({"until": day("2026-02-01")}, "01")):
        answer = [f"deploy shop 2026-{wanted}-05"]
        assert found_events("deploy", project=named("shop"), **limits) == answer
        for find in (find_facts, find_messages):
            assert contents(find(OWNER, "deploy", project=named("shop"), **limits)) == answer


def test_a_pending_capture_is_as_confident_as_a_fact():
    fact("The staging port is 8443")
    capture("The staging port is 9443")
    first, second = find_facts(OWNER, "staging port")
    assert first.confidence == second.confidence > 0.5


@pytest.mark.long
def test_tool_output_crowds_no_message_out():
    event("The invoice job is flaky", session="earlier")
    for number in range(420):
        event(f"invoice job {number}", role="tool", event_type="tool_result")
    assert contents(find_messages(OWNER, "invoice job")) == ["The invoice job is flaky"]
    assert find_messages(OWNER, "invoice job", without_session="earlier") == []


def test_the_prompt_just_typed_is_no_answer_to_itself():
    event("The cart test was flaky because of real timers", session="earlier")
    typed = event("why was the cart test flaky?", session="now")
    Session.objects.update(client="claude-code")
    assert found_events(typed.content) == ["The cart test was flaky because of real timers"]
    assert typed.content in found_events("cart")
    typed.occurred_at -= timedelta(days=1)
    typed.save()
    assert typed.content in found_events(typed.content)
