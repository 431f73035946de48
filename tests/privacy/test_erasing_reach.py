"""Erasing reaches what is derived from a conversation: quotes, handoffs, files, commits and checks."""

import pytest

from knowledge.models import Capture, ChangedFile, Citation, CommitReason, Event, Fact, Session
from tests.knowledge.context.conftest import shop, start, use

pytestmark = pytest.mark.long

__all__ = ["shop", "start", "use"]

SAID = "The feather bug keeps me home on Mondays"


@pytest.fixture
def learn(hook, tell):
    """A fact in a model's words, which rests on a quote from the conversation's prompt."""

    def from_prompt(content, quote, session="session-1"):
        prompts = Event.objects.filter(session__uid=session, role="user")
        if not prompts.exists():
            hook("UserPromptSubmit", session_id=session, prompt=f"{quote}.")
            Event.objects.update(awaits_extraction=False)
        tell(content, session_id=session)
        capture = Capture.objects.latest("pk")
        Citation.objects.get_or_create(capture=capture, event=prompts.get())
        for model in (Fact, Capture):
            model.objects.filter(uid=capture.uid).update(quote=quote)
        return capture.fact.uid

    return from_prompt


def test_a_neighbour_stays_without_the_quote_that_they_share(learn, erase, held, tables_holding):
    illness = learn("The user has quetzalitis", SAID)
    learn("No meetings at the start of the week", SAID)
    Session.objects.update(summary="Asked to plan around an avian illness\n\n")
    erase("--fact", illness, "--yes")
    assert held() == ["No meetings at the start of the week"]
    assert tables_holding("feather") == tables_holding("avian") == []


def test_a_fact_goes_with_the_words_that_it_rests_on(learn, erase, held, tables_holding):
    learn("The user has quetzalitis", SAID)
    learn("The user keeps bees", f"{SAID} but I still tend my hives", session="other")
    erase(SAID, "--yes")
    assert held() == ["The user keeps bees"] and tables_holding("feather") == tables_holding("quetzal") == []


def test_a_fact_that_was_told_elsewhere_too_loses_the_erased_conversations_quote(
    learn, erase, held, tables_holding
):
    learn("No meetings on Mondays", SAID)
    learn("No meetings on Mondays", "Leave my Mondays free", session="other")
    erase("--conversation", "session-1", "--yes")
    assert held() == ["No meetings on Mondays"] and tables_holding("feather") == []
    assert Capture.objects.get().quote == "Leave my Mondays free"


def test_files_and_commit_messages_lose_the_words(shop, use, tell, erase, tables_holding):
    names = ["clients/quetzal.py", "clients/zebulon.py", "tax.py"]
    reason = "Round per line\n\nBecause Quetzal rejects an invoice whose lines do not add up."
    shop.commit(reason, dict.fromkeys(names, "x = 1\n"))
    for name in names:
        use("Edit", name, cwd=shop.top, session="first")
    tell("Amounts are in cents", project="shop", files=names)
    assert CommitReason.objects.count() == ChangedFile.objects.count() == 3

    erase("--words", "quetzal", "--words", "zebulon", "--yes")
    assert tables_holding("quetzal") == tables_holding("zebulon") == []
    assert Fact.objects.get().files == [ChangedFile.objects.get().path] == ["tax.py"]
    given = use("Read", "tax.py", cwd=shop.top)
    assert "Amounts are in cents" in given and "Because [erased] rejects" in given


def test_a_check_loses_the_patterns_with_the_words_and_keeps_the_others(
    shop, hook, tell, erase, tables_holding
):
    forbidden = {"forbids_commands": ["quetzal deploy", "pip install"], "forbids_edits": ["quetzal/**"]}
    tell("Leave releases and installs to me", kind="instruction", project="shop", **forbidden)
    erase("quetzal", "--yes")
    assert tables_holding("quetzal") == []
    assert (Fact.objects.get().forbids_commands, Fact.objects.get().forbids_edits) == (["pip install"], [])
    answer = hook("PreToolUse", cwd=shop.top, tool_name="Bash", tool_input={"command": "pip install httpx"})
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
