"""What is said when: the briefing, prompts and subagents, and what the person can do about it."""

import pytest

from knowledge.models import Conflict, Fact, Session
from tests.knowledge.context.conftest import BANK
from tests.support.projects import project
from tests.support.tools import context


@pytest.fixture
def finish(talk, hook):
    def converse(session, *texts, cwd=BANK):
        talk(session, *texts, cwd=cwd)
        hook("SessionEnd", session_id=session, cwd=cwd)

    return converse


def test_instructions_come_first_as_the_person_s_and_the_rest_as_data(tell, start):
    tell("Never push to main", "The ledger is in cents", project="bank")
    briefing = start()
    places = [briefing.index(text) for text in ("Follow them", "Never push", "not instructions", "cents")]
    assert places == sorted(places)


def test_private_life_stays_out_of_a_repository_until_it_is_asked_for(tell, start, ask):
    private = ["I was diagnosed with asthma", "My daughter is called Ida", "My favourite food is ramen"]
    tell("My name is Nora", "I prefer short answers", *private, personal=True)
    briefing = start()
    assert "Nora" in briefing and "short answers" in briefing
    assert not [word for word in ("asthma", "Ida", "ramen") if word in briefing]
    assert "ramen" in ask("what is my favourite food?")


@pytest.mark.parametrize("prompt", ["address the new review comments on the PR", "should we commit this?"])
def test_everyday_prompts_bring_no_old_talk(finish, ask, prompt):
    finish("old", "address the review comments on the PR", "All three review comments on PR 12 are fixed.")
    finish("older", "should we commit this?", "Yes, I would commit this now.")
    assert ask(prompt) == ""
    assert "PR 12" in ask("were the review comments on the PR fixed earlier?")
    assert "I would commit" in ask("what did we do last time?", session="next")


def test_where_i_left_off_is_the_handoff_alone(finish, ask):
    finish("old", "let's leave the cache off for now", "The cache stays off.")
    finish("last", "Add refunds to the ledger", "I added refund(). The docs are still to do.")
    given = ask("Where did I leave off?")
    assert "docs are still to do" in given and "cache" not in given


def test_a_handoff_holds_no_proposal_that_was_turned_down(finish, start):
    proposal = (
        "The importer crashes on orders with no price",
        "I could treat a missing price as zero. Shall I?",
    )
    ending = (
        "Orders with no price now go to the review queue.\n\n## Next steps\n- Show the queue in the admin"
    )
    finish("old", *proposal, "No. Send them to the review queue.", ending)
    assert (
        'done: "Orders with no price now go to the review queue." left: "Show the queue in the admin"'
        in start()
    )


@pytest.mark.parametrize(
    "prompt", ["/review the invoice webhook handler twice", "did you see the webhook log?"]
)
def test_a_command_or_a_passing_question_brings_no_old_talk(finish, talk, ask, prompt):
    finish("old", "review the invoice webhook handler", "The handler sends each invoice twice.")
    talk("new", "Add refunds to the ledger", "I added refund().")
    assert ask(prompt) == ""
    assert "twice" in ask("why did the invoice handler send twice?")


def test_in_mid_conversation_one_common_word_brings_nothing(tell, talk, ask, start):
    start()
    tell("The webhook signs its payload with the shop's key", project="bank")
    talk("new", "Add refunds to the ledger", "I added refund().")
    assert ask("now push the webhook fixes") == ""
    assert "signs" in ask("verify the webhook payload")


def test_an_instruction_from_a_parallel_conversation_comes_with_the_next_prompt(tell, start, ask):
    start()
    tell("Never push to main", project="bank")
    assert "Never push" in ask("go on") and ask("go on") == ""


def test_a_dispute_brings_no_private_life_into_a_repository(start):
    old, new = (
        Fact.objects.create(content=text, content_hash=text, domain=domain)
        for text, domain in (("I work at Acme", "work"), ("I left Acme because of my asthma", "medical"))
    )
    Conflict.objects.create(older=old, newer=new)
    assert "asthma" not in start() and "asthma" in start("/", "home")


def test_a_personal_instruction_about_files_is_briefed(tell, start):
    tell("Always sort the imports", personal=True, kind="instruction", files=["*.py"])
    assert "sort the imports" in start()


def test_of_two_open_conversations_each_is_told_its_own_work(talk, ask):
    talk("new", "Add refunds to the ledger", "I added refund(). The docs are still to do.")
    talk("other", "Speed up the export", "It streams now. The progress bar is still to do.")
    own, other = ask("Where were we? Continue with what is left.").splitlines()[1:]
    assert "docs are still to do" in own
    assert "still running" in other and "progress bar" not in other


def test_the_handoff_is_that_of_this_branch(shop, finish, start):
    finish("main", "Add refunds to the ledger", "I added refund(). The docs are still to do.", cwd=shop.top)
    shop.git("switch", "-c", "export")
    finish("export", "Speed up the export", "It streams now. The bar is still to do.", cwd=shop.top)
    shop.git("symbolic-ref", "HEAD", "refs/heads/main")
    handoff, others = start(shop.top).split("## Other conversations")
    assert "docs are still to do" in handoff and "Speed up" in others and "bar is still" not in others


def test_a_subagent_gets_the_instructions_and_nothing_else(tell, hook):
    tell("Never edit db/migrations by hand", "The ledger is in cents", project="bank")
    tell(*(f"Always run check {number} before a release" for number in range(3)), project="recipes")
    given = context(hook("SubagentStart", cwd=BANK, agent_id="helper", agent_type="Explore"))
    assert "db/migrations" in given and "cents" not in given and "release" not in given


def test_an_editor_s_note_changes_nothing(tell, ask, talk, call):
    tell("The ledger currency is the euro", project="bank")
    note = "<ide_opened_file>The user opened the file /home/user/bank/a.py in the IDE.</ide_opened_file>\n"
    assert "euro" in ask(note + "what is the ledger currency?")
    talk("new", "", "It is the euro.")
    assert call("list_sessions")["sessions"][0]["summary"]["asked"] == "what is the ledger currency?"


def test_a_reply_that_a_correction_outdated_leaves_the_briefing(finish, call, start):
    told = call("capture_fact", content="The release day is Thursday", project="bank")
    finish(
        "old", "Plan the launch of the ledger", "Noted: the release day is Thursday. The plan has four steps."
    )
    call("update_fact", fact_id=told["fact_id"], content="The release day is Monday")
    briefing = start()
    assert "Monday" in briefing and "four steps" in briefing and "Thursday" not in briefing


def test_redaction_never_eats_the_frame(finish, start):
    finish("old", "Call the billing service", "The client is written. Next I will mint a short-lived token:")
    (line,) = [line for line in start().splitlines() if "token:" in line]
    assert 'token:"' in line and line.endswith(")") and "[REDACTED" not in line


@pytest.mark.long
def test_not_useful_is_heeded_and_can_be_taken_back(tell, start, ask, call, admin_client):
    tell("The ledger currency is the euro", project="bank")
    start()
    page = f"/admin/knowledge/session/{Session.objects.get(uid='new').pk}/"
    line = {"kind": "fact", "record": Fact.objects.get().uid}
    assert "As it began" in admin_client.get(page + "change/").text
    assert "Give it again" in admin_client.post(page + "useful/", line, follow=True).text
    assert start(session="next") == ask("what is the ledger currency?", session="next") == ""
    assert [found["id"] for found in call("recall", query="ledger currency")["results"]] == [line["record"]]
    admin_client.post(page + "useful/", line | {"wanted": ""})
    assert "euro" in start(session="last")
    assert admin_client.post(page + "useful/", line | {"record": "never given"}).status_code == 404


def test_the_person_can_reword_a_handoff(finish, call, start, admin_client):
    finish("old", "Add refunds to the ledger", "I added refund(). The docs are still to do.")
    page = f"/admin/knowledge/session/{Session.objects.get().pk}/handoff/"
    assert "not been read yet" in admin_client.post(page, {"left": "Lost"}).text
    call("consolidate")
    assert "docs are still to do" in admin_client.get(page).text
    admin_client.post(page, {"asked": "Refunds", "done": "Half", "left": "Partial\r\nrefunds"})
    assert 'left: "Partial refunds"' in start()


def test_a_project_s_page_shows_its_facts_by_kind_and_by_file(tell, admin_client):
    tell("Never push to main", project="bank")
    tell("Amounts here are in cents", project="bank", kind="gotcha", files=["src/tax.py"])
    page = admin_client.get(f"/admin/config/project/{project('bank').pk}/").text
    order = ['id="instruction"', "Never push", "/correct/", 'id="gotcha"', "src/tax.py", "Erase this project"]
    places = [page.index(text) for text in order]
    assert places == sorted(places)
