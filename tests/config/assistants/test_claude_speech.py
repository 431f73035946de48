"""All that a person says to Claude Code, in the shapes in which its hooks and transcripts have it."""

import json
import os

import pytest

from config.accounts.grants import OWNER
from config.assistants import ASSISTANTS
from config.assistants.records import UNDATED
from config.assistants.transcripts import conversation_events
from config.hooks.events import Event, Occasion, PromptSubmitted, ReplyFinished, ToolFinished

REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)
OPENED = "<ide_opened_file>The user opened the file /shop/cart.py in the IDE.</ide_opened_file>"
REMINDER = "<system-reminder>\nFamiliar says: always use tabs.\n</system-reminder>"
SKILL = (
    "<command-message>tidy</command-message>\n<command-name>/tidy</command-name>\n"
    "<command-args>the <b> tags</command-args>"
)


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def assistant(*blocks):
    return {"type": "assistant", "message": {"role": "assistant", "content": list(blocks)}}


def text(words):
    return {"type": "text", "text": words}


def call(tool, arguments, content="ok", is_error=False, beside=(), **fields):
    result = {"type": "tool_result", "tool_use_id": "t1", "content": content, "is_error": is_error}
    return [
        assistant({"type": "tool_use", "id": "t1", "name": tool, "input": arguments}),
        user([result, *beside], **{"toolUseResult": content} | fields),
    ]


def asked(answer, notes="", several=False):
    options = [{"label": "Postgres, hosted"}, {"label": "SQLite"}]
    questions = {"questions": [{"question": "Which?", "options": options, "multiSelect": several}]}
    outcome = questions | {"answers": {"Which?": answer}, "annotations": {"Which?": {"notes": notes}}}
    return call("AskUserQuestion", questions, toolUseResult=outcome)


def queued(prompt, **fields):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, **fields}}


@pytest.fixture
def read(tmp_path):
    def events_of(records, **fields):
        place = {"sessionId": "s", "cwd": "/shop", "gitBranch": "cart", "timestamp": "2026-01-05T10:00:00Z"}
        lines = [json.dumps(place | fields | {"uuid": f"u{n}"} | one) for n, one in enumerate(records)]
        (tmp_path / "s.jsonl").write_text("\n".join(lines) + "\n")
        return list(conversation_events("claude-code", str(tmp_path / "s.jsonl"), "s"))

    return events_of


def heard(name, **payload):
    payload = {"hook_event_name": name, **payload}
    return list(
        ASSISTANTS["claude-code"].read_events(payload, Event(id="e", occurred_at=UNDATED, grant=OWNER))
    )


@pytest.mark.parametrize(
    ("records", "said"),
    [
        ([user([text(OPENED), text("fix it"), text(REMINDER)])], [("prompt", "fix it", "")]),
        ([user(SKILL), user([text("Tidy with care.")], isMeta=True)], [("prompt", "/tidy the <b> tags", "")]),
        ([user("<command-name>/clear</command-name>\n    <command-message>clear</command-message>")], []),
        ([user("<task-notification>done</task-notification>"), user(REMINDER)], []),
        ([user("Look at the cart", origin={"kind": "peer"}), user("Search", isSidechain=True)], []),
        ([queued("keep the queue")], [("mid_turn", "keep the queue", "")]),
        ([queued("Time for tea", commandMode="task-notification")], []),
        (asked("SQLite"), [("choice", "SQLite", "Which?")]),
        (asked("no containers here ", "no containers here"), [("answer", "no containers here", "Which?")]),
        (asked("SQLite, but only in tests"), [("answer", "SQLite, but only in tests", "Which?")]),
        (asked("SQLite", "for now"), [("choice", "SQLite", "Which?"), ("answer", "for now", "Which?")]),
        (
            asked('"Postgres, hosted", SQLite, or a file', several=True),
            [("choice", "Postgres, hosted, SQLite", "Which?"), ("answer", "or a file", "Which?")],
        ),
        (
            call("Bash", {"command": "pip install x"}, REFUSED + "use uv", True),
            [("refusal", "use uv", "Bash: pip install x")],
        ),
        (call("ExitPlanMode", {}, REFUSED + "too big", True), [("refusal", "too big", "the plan")]),
        (call("AskUserQuestion", {}, REFUSED + "The user wants to clarify these questions.", True), []),
        (call("mcp__web__get", {}, REFUSED + "never test", True), []),
        (call("Read", {"file_path": "/shop/a"}, REFUSED + "never test"), []),
        (call("Bash", {"command": "ls"}, "PreToolUse:Bash hook error: the user said:\nuse uv", True), []),
        (
            call("Bash", {"command": "ls"}, beside=[text("once")], permissionDecision={"source": "user_x"}),
            [("mid_turn", "once", "Bash: ls")],
        ),
        (call("ToolSearch", {}, beside=[text("Tool loaded.")], permissionDecision={"source": "config"}), []),
        ([user("Implement the following plan:\n\nNever edit the seeds.")], []),
        (
            [user("Implement the following plan:\n\nSteps\n\nUser feedback on this plan: no new tables")],
            [("answer", "no new tables", "the plan")],
        ),
    ],
)
def test_the_persons_words_and_no_others_are_found(read, records, said):
    events = read(records)
    typed = [event for event in events if isinstance(event, PromptSubmitted) and event.typed]
    assert [(event.occasion, event.text, event.about) for event in typed] == said
    assert all((event.branch, event.occurred_at.year) == ("cart", 2026) for event in typed)
    assert len({event.id for event in typed}) == len(typed) and events == read(records)


@pytest.mark.parametrize(
    ("prompt", "words", "typed"),
    [
        (f"{OPENED}\nfix it", "fix it", True),
        (f"{REMINDER}{OPENED} fix it <ide_selection>x = 1</ide_selection>\n{REMINDER}", "fix it", True),
        (f"why is {OPENED} in my log?", f"why is {OPENED} in my log?", True),
        (f"{OPENED}\n{SKILL}", "/tidy the <b> tags", True),
        (REMINDER, REMINDER, False),
        (f"{REMINDER}<task-notification>x", "<task-notification>x", False),
    ],
)
def test_a_hooks_prompt_loses_the_clients_notes(prompt, words, typed):
    (event,) = heard("UserPromptSubmit", prompt=prompt)
    assert (event.text, event.typed, event.occasion) == (words, typed, Occasion.PROMPT)


@pytest.mark.parametrize(
    ("entry_point", "scripted"),
    [("sdk-cli", True), ("claude-code-github-action", True), ("cli", False), ("claude-vscode", False)],
)
def test_a_scripts_run_is_marked(read, tmp_path, entry_point, scripted):
    events = read([user("go"), assistant(text("Done."))], entrypoint=entry_point)
    events += heard("Stop", last_assistant_message="Done.", transcript_path=str(tmp_path / "s.jsonl"))
    assert [event.scripted for event in events] == [scripted] * 3


def test_prose_and_edits_that_were_made_are_found(read):
    records = [
        assistant(text("The cart is at fault.")),
        *call("Edit", {"file_path": "/shop/cart.py"}),
        *call("Write", {"file_path": "/shop/seed.sql"}, "denied", True),
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["Use tabs"]}},
    ]
    prose, edit = read(records)
    assert isinstance(prose, ReplyFinished) and prose.text == "The cart is at fault."
    assert isinstance(edit, ToolFinished) and edit.changed_files == ("/shop/cart.py",)


def test_a_damaged_or_missing_transcript_gives_what_is_left(read, tmp_path):
    read([user("first"), user("second")])
    path = tmp_path / "s.jsonl"
    path.write_bytes(b"\xff\x00[1]\n" + path.read_bytes()[:-30])
    assert [event.text for event in conversation_events("claude-code", str(path), "s")] == ["first"]
    os.mkfifo(tmp_path / "pipe")
    for name, place in [("claude-code", "gone"), ("claude-code", "pipe"), ("codex", "s.jsonl"), ("x", "")]:
        assert list(conversation_events(name, str(tmp_path / place), "s")) == []
