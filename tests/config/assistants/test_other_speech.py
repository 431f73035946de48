"""What a person says to the other assistants beside their prompts, in the shapes that their code writes."""

import json
import sqlite3
from contextlib import closing

import pytest

from config.accounts.grants import OWNER
from config.assistants import ASSISTANTS
from config.assistants.records import UNDATED
from config.assistants.transcripts import conversation_events
from config.hooks.events import Event, PromptSubmitted, ReplyFinished
from knowledge.models import Session

OPTIONS = [{"label": "Docker"}, {"label": "Podman"}]
ASKED = {
    "questions": [
        {"id": "tool", "question": "Which?", "options": OPTIONS},
        {"id": "place", "question": "Where?", "options": OPTIONS},
    ]
}
TYPED = "this laptop cannot run containers"


def codex(**payload):
    return {"type": "response_item", "payload": {"call_id": "c", **payload}}


NOTED = {"tool": {"answers": ["Podman"]}, "place": {"answers": [f"user_note: {TYPED}"]}}
NUMBERED = {"functionResponse": {"response": {"output": json.dumps({"answers": {0: "Podman", 1: TYPED}})}}}
SHOWN = [{"question": "Which?", "answer": "Podman"}, {"question": "Where?", "answer": TYPED}]
RECORDS = {
    "codex": [
        codex(type="function_call", name="request_user_input", arguments=json.dumps(ASKED)),
        codex(type="function_call_output", output=json.dumps({"answers": NOTED})),
    ],
    "gemini": [{"id": "m", "toolCalls": [{"name": "ask_user", "args": ASKED, "result": [NUMBERED]}]}],
    "qwen": [
        {"message": {"parts": [{"functionCall": {"id": "c", "name": "ask_user_question", "args": ASKED}}]}},
        {
            "message": {"parts": [{"functionResponse": {"id": "c"}}]},
            "toolCallResult": {"resultDisplay": {"answers": SHOWN}},
        },
    ],
    "opencode": [
        {
            "part": {
                "tool": "question",
                "state": {"input": ASKED, "metadata": {"answers": [["Podman"], [TYPED]]}},
            }
        }
    ],
}


@pytest.mark.parametrize("name", RECORDS)
def test_an_answer_is_picked_or_typed(name):
    heard = ASSISTANTS[name].read_transcript(RECORDS[name], Event(id="", occurred_at=UNDATED, grant=OWNER))
    said = [(one.occasion, one.text, one.about) for one in heard if isinstance(one, PromptSubmitted)]
    assert said == [("choice", "Podman", "Which?"), ("answer", TYPED, "Where?")]


@pytest.mark.parametrize(("originator", "is_scripted"), [("codex_exec", True), ("codex_vscode", False)])
def test_codex_exec_is_a_scripts_run(transcript, originator, is_scripted):
    path = transcript("codex")
    path.write_text(path.read_text().replace("codex_exec", originator))
    heard = conversation_events("codex", str(path), "")
    assert {one.scripted for one in heard if isinstance(one, PromptSubmitted | ReplyFinished)} == {
        is_scripted
    }


def test_opencodes_conversation_is_tied_to_its_database(transcript, send):
    path, parts = transcript("opencode"), [{"type": "text", "text": "go"}]
    send("opencode", {"hook_event_name": "chat.message", "session_id": "s", "parts": parts})
    assert Session.objects.get().transcript_path == str(path)


def scripted_prompts(name, path):
    heard = conversation_events(name, str(path), "")
    return [one.scripted for one in heard if isinstance(one, PromptSubmitted) and one.typed][:1]


@pytest.mark.parametrize(
    ("mode", "is_scripted"),
    [("You are running in non-interactive mode", True), ("You are an interactive tool", False)],
)
def test_copilots_system_prompt_tells_a_scripts_run(transcript, mode, is_scripted):
    path = transcript("copilot")
    lines = path.read_text().splitlines()
    system = {"type": "system.message", "data": {"content": f"You are the GitHub Copilot CLI. {mode}"}}
    path.write_text("\n".join([*lines[:2], json.dumps(system), *lines[2:]]))
    assert scripted_prompts("copilot", path) == [is_scripted]


@pytest.mark.parametrize(
    ("prompt", "is_scripted"),
    [("<hook_context>Hi</hook_context>\n\ngo", True), ("go\n\n<hook_context>Hi</hook_context>", False)],
)
def test_a_briefing_before_geminis_prompt_tells_a_scripts_run(transcript, send, prompt, is_scripted):
    send("gemini", {"hook_event_name": "BeforeAgent", "session_id": "s", "prompt": prompt})
    assert Session.objects.get().is_scripted is is_scripted
    path = transcript("gemini")
    path.write_text(path.read_text().replace('"go"', json.dumps(prompt)))
    assert scripted_prompts("gemini", path) == [is_scripted]


@pytest.mark.parametrize(
    ("denied", "is_scripted"), [("question plan_enter plan_exit", True), ("bash", False)]
)
def test_opencodes_rules_against_asking_tell_a_scripts_run(transcript, send, denied, is_scripted):
    rules = [{"permission": name, "pattern": "*", "action": "deny"} for name in denied.split()]
    payload = {"hook_event_name": "chat.message", "session_id": "s", "permission": rules}
    send("opencode", payload | {"parts": [{"type": "text", "text": "go"}]})
    assert Session.objects.get().is_scripted is is_scripted
    with closing(sqlite3.connect(path := transcript("opencode"))) as database, database:
        database.execute("ALTER TABLE session ADD permission")
        database.execute("UPDATE session SET permission = ?", [json.dumps(rules)])
    assert scripted_prompts("opencode", path) == [is_scripted]
