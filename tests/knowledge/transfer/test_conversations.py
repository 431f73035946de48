import json
from datetime import UTC, datetime

import pytest
from django.conf import settings
from django.utils import timezone

from config.privacy.pause import set_paused
from knowledge.models import Event, Fact, Session
from tests.knowledge.transfer.samples import TEXTS, chatgpt_chat, claude_chat, lines, turn


def said():
    return list(Event.objects.order_by("session", "sequence").values_list("role", "content"))


@pytest.mark.parametrize("name", ["chatgpt.json", "claude.json", "transcript.jsonl"])
def test_only_what_the_two_sides_said_is_kept_with_its_time(name, load):
    load(name, TEXTS[name])
    assert said() == [("user", "I keep bees in 北京"), ("assistant", "Lovely café honey")]
    times = {event.occurred_at.replace(microsecond=0) for event in Event.objects.all()}
    assert times == {datetime(2024, 3, 1, 10, tzinfo=UTC)}
    assert Session.objects.get().last_activity_at.year == 2024
    assert not Fact.objects.exists()


def test_a_later_export_adds_only_the_new_messages(load):
    chat = claude_chat()
    load("a.json", json.dumps([chat]))
    chat["chat_messages"].append({"sender": "human", "text": "Thanks"})
    assert +load("b.json", json.dumps([chat])).added == {"events": 1}
    assert list(Event.objects.order_by("pk").values_list("sequence", flat=True)) == [1, 2, 3]


def test_extraction_is_asked_for_even_afterwards(load):
    export = TEXTS["claude.json"].replace("I keep bees in 北京", "I am allergic to peanuts")
    load("a.json", export)
    assert +load("a.json", export, extract=True).added == {"facts": 1}
    assert +load("a.json", export, extract=True).added == {}
    fact = Fact.objects.get(captures__citations__event__role="user")
    assert ("peanuts" in fact.content, fact.occurred_at.year, fact.source_count) == (True, 2024, 1)


@pytest.mark.parametrize(("entry_point", "facts"), [("cli", 1), ("sdk-cli", 0)])
def test_a_scripts_run_is_searchable_and_teaches_nothing(entry_point, facts, load):
    prompt = turn("1", "user", "Never edit the generated files.", entrypoint=entry_point)
    load("t.jsonl", lines(prompt), extract=True)
    assert (Event.objects.count(), Fact.objects.count()) == (1, facts)


def test_an_answer_that_was_only_picked_is_not_the_persons_own_sentence(load):
    picked = "Never edit the generated files."
    question = {"question": "How careful should I be?", "options": [{"label": picked}]}
    result = {"questions": [question], "answers": {question["question"]: picked}}
    answer = turn(
        "1", "user", [{"type": "tool_result", "tool_use_id": "t1", "content": ""}], toolUseResult=result
    )
    asking = {"type": "tool_use", "id": "t1", "name": "AskUserQuestion", "input": {"questions": [question]}}
    load("t.jsonl", lines(turn("0", "assistant", [asking]), answer), extract=True)
    assert Event.objects.get().metadata["picked"] and not Fact.objects.exists()


def test_what_the_hooks_recorded_is_not_doubled(load):
    session = Session.objects.create(uid="s1", last_sequence=1)
    Event.objects.create(session=session, sequence=1, content="I keep bees in 北京")
    load("t.jsonl", TEXTS["transcript.jsonl"])
    assert said() == [("user", "I keep bees in 北京"), ("assistant", "Lovely café honey")]


def test_ignored_folders_stay_out(load, set_options):
    set_options(recording={"ignored_folders": ["/work/secret"]})
    report = load("t.jsonl", lines(turn("1", "user", "shown"), turn("2", "user", "no", cwd="/work/secret/a")))
    load("begun-there.jsonl", lines(turn("3", "user", "no", cwd="/work/secret"), turn("4", "user", "no")))
    assert said() == [("user", "shown")] and +report.left_out == {"records from ignored folders": 1}


def test_what_was_said_during_a_pause_stays_out(load):
    set_paused(settings.DATA_DIR, True)
    during = timezone.now().isoformat()
    set_paused(settings.DATA_DIR, False)
    report = load("t.jsonl", lines(turn("1", "user", "shown"), turn("2", "user", "no", timestamp=during)))
    assert said() == [("user", "shown")]
    assert +report.left_out == {"records from while recording was paused": 1}


def test_what_redaction_leaves_out_is_counted(load):
    said = ["DB_PASSWORD=Zq7hunter2Xy <private>a</private>", "and <private>b", "a [private] from before"]
    report = load("t.jsonl", lines(*(turn(text, "user", text) for text in said)))
    assert +report.left_out == {
        "secrets": 1,
        "private parts": 1,
        "all that follows a <private> tag which is never closed": 1,
    }


def test_a_half_written_last_line_is_reported(load):
    report = load("t.jsonl", TEXTS["transcript.jsonl"] + '{"type": "user", "mess')
    assert [problem["position"] for problem in report.problems] == ["t.jsonl, line 9"]
    assert len(said()) == 2


def test_a_broken_message_costs_only_itself(load):
    chat = claude_chat()
    chat["chat_messages"].insert(1, {"sender": "human", "text": "x", "created_at": "soon"})
    report = load("c.json", json.dumps([7, chat]))
    assert [problem["position"] for problem in report.problems] == [
        "c.json, item 1",
        "c.json, item 2, message 2",
    ]
    assert "created_at" in report.problems[1]["reason"]
    assert len(said()) == 2


@pytest.mark.parametrize("fault", ["syntax", "cut short"])
def test_the_conversations_before_broken_json_are_kept_and_the_loss_is_named(fault, load):
    first, second = (json.dumps(chatgpt_chat(title)) for title in ("first", "second"))
    broken = {"syntax": f"{first.replace(': null', ': oops', 1)}, {first}]", "cut short": first[:200]}
    [problem] = load("c.json", f"[{first}, {second}, {broken[fault]}").problems
    assert problem["position"] == "c.json, item 3"
    assert "nothing after it was read" in problem["reason"]
    assert Session.objects.count() == 2


def test_half_an_emoji_and_a_loop_of_parents(load):
    chat = chatgpt_chat(said="cut \ud83d here")
    chat["mapping"]["root"]["parent"] = "last"
    assert load("c.json", json.dumps([chat])).skipped == 0
    assert said()[0] == ("user", "cut \ufffd here")


def test_chatgpts_citation_markup_is_removed(load):
    marked = 'Ask \ue200entity\ue202["people","Ada Lovelace",0]\ue201 \ue200cite\ue202turn0search1\ue201.'
    marked += "【4:0†source】"
    load("c.json", json.dumps([chatgpt_chat(said=marked)]))
    assert said()[0] == ("user", "Ask Ada Lovelace.")


def test_an_attachment_can_be_searched_and_is_nobodys_fact(load, api):
    chat = claude_chat()
    chat["chat_messages"][0]["text"] = "I am allergic to peanuts"
    chat["chat_messages"][0]["attachments"] = [
        {"file_name": "cv.txt", "extracted_content": "I work at Fjordline"}
    ]
    load("c.json", json.dumps([chat]), extract=True)
    found = api.post("/api/knowledge/search_events", {"query": "Fjordline"}).content.decode()
    assert "cv.txt" in found
    assert [fact.content for fact in Fact.objects.all()] == ["I am allergic to peanuts"]


@pytest.mark.parametrize("name", ["chatgpt.json", "claude.json"])
def test_a_role_is_read_in_any_letter_case(name, load):
    load(
        name,
        TEXTS[name]
        .replace('"user"', '"User"')
        .replace('"human"', '"HUMAN"')
        .replace('"assistant"', '"Assistant"'),
    )
    assert said() == [("user", "I keep bees in 北京"), ("assistant", "Lovely café honey")]
