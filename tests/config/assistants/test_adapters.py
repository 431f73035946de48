"""Payloads that the real clients sent, as events; and Familiar's replies, as each client takes them."""

import json
import os
import subprocess
import sys
import time
from datetime import datetime
from unittest.mock import Mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from config.accounts.grants import OWNER
from config.assistants import ASSISTANTS
from config.assistants.calls import OWN_TOOLS
from config.assistants.records import UNDATED
from config.extending import additions
from config.health.assistants import check_clients
from config.hooks import events
from config.hooks.events import Ending, Reply
from config.hooks.spool import clean_payload
from knowledge.tools.catalogue import TOOLS
from tests.config.hooks.test_route import ANY_JSON
from tests.support.tools import ASSISTANT_DATA, ROOT, captured_payloads

CURSOR = {"conversation_id": "c", "workspace_roots": ["/home/user/demo"], "cursor_version": "3.1"}
SHELL = {"tool_name": "Shell", "tool_input": {"command": "make fail"}}
BASH = {
    "session_id": "s",
    "cwd": "/home/user/demo",
    "tool_name": "bash",
    "tool_input": {"command": "make fail"},
}
PAYLOADS = {name: captured_payloads(name) for name in ("codex", "gemini", "qwen", "copilot")} | {
    "cursor": {
        "before": CURSOR | SHELL | {"hook_event_name": "preToolUse"},
        "after": CURSOR
        | SHELL
        | {"hook_event_name": "postToolUse", "tool_output": '{"exitCode": 2, "stderr": "no"}'},
        "refused": CURSOR
        | SHELL
        | {"hook_event_name": "postToolUseFailure", "failure_type": "permission_denied"},
        "prompt": CURSOR | {"hook_event_name": "beforeSubmitPrompt", "prompt": "go"},
    },
    "opencode": {
        "before": BASH | {"hook_event_name": "tool.execute.before"},
        "after": BASH | {"hook_event_name": "tool.execute.after", "tool_response": "no", "exit": 2},
        "timeout": BASH | {"hook_event_name": "tool.execute.after", "tool_response": "", "exit": None},
        "prompt": BASH | {"hook_event_name": "chat.message", "parts": [{"text": '"go"'}]},
    },
}
MAKE_FAILED = "out\nboom\nmake: *** [Makefile:4: fail] Error 3"
BACKGROUNDED = "Command moved to background (PID: 21045). Output hidden. Press Ctrl+B to view."


@pytest.fixture
def seen(monkeypatch):
    """Each event once: as it is stored or, if it leaves no record, as it is answered."""
    heard = []

    def hear_action(event):
        if isinstance(event, events.CommandStarting | events.FilesOpening):
            heard.append(event)

    monkeypatch.setattr(additions(), "handlers", [heard.append])
    monkeypatch.setattr(additions(), "advisers", [hear_action])
    return heard


@pytest.fixture
def answer(seen):
    def with_reply(kind, reply):
        additions().advisers[1:] = [lambda event: reply if isinstance(event, kind) else None]

    return with_reply


@pytest.mark.parametrize(
    ("assistant", "name", "ending", "code", "output"),
    [
        ("gemini", "AfterTool-success", Ending.CLEAN, None, "checked"),
        ("gemini", "AfterTool-nonzero-exit", Ending.FAILED, 2, MAKE_FAILED),
        ("gemini", "AfterTool-nonzero-exit-interactive", Ending.FAILED, 2, MAKE_FAILED),
        ("gemini", "AfterTool-background", Ending.BACKGROUND, None, BACKGROUNDED),
        ("qwen", "PostToolUse-success", Ending.CLEAN, None, "checked"),
        ("qwen", "PostToolUseFailure-nonzero-exit", Ending.FAILED, 2, MAKE_FAILED),
        ("copilot", "postToolUse-success", Ending.CLEAN, None, "checked"),
        ("copilot", "postToolUse-nonzero-exit", Ending.FAILED, 2, MAKE_FAILED),
        ("codex", "PostToolUse-nonzero-exit", Ending.UNKNOWN, None, f"{MAKE_FAILED}\n"),
        ("cursor", "after", Ending.FAILED, 2, "no"),
        ("cursor", "refused", Ending.UNKNOWN, None, ""),
        ("opencode", "after", Ending.FAILED, 2, "no"),
        ("opencode", "timeout", Ending.UNKNOWN, None, ""),
    ],
)
def test_how_a_command_ended(send, seen, assistant, name, ending, code, output):
    send(assistant, PAYLOADS[assistant][name])
    (event,) = seen
    assert (event.assistant, event.cwd, event.earns_rules) == (assistant, "/home/user/demo", False)
    assert (event.result.ending, event.result.exit_code) == (ending, code)
    assert event.result.output == output


def test_a_commands_own_words_are_not_geminis_trailer_and_its_folder_counts(send, seen):
    response = {
        "llmContent": "Output: a\nExit Code: 3\nProcess Group PGID: 1",
        "returnDisplay": "a\nExit Code: 3",
    }
    send("gemini", PAYLOADS["gemini"]["AfterTool-subfolder"] | {"tool_response": response})
    assert (seen[0].result.ending, seen[0].cwd) == (Ending.CLEAN, "/home/user/demo/sub")


def test_only_the_owners_event_has_codexs_transcript_read(send, seen, token_client, tmp_path):
    path = tmp_path / "rollout.jsonl"
    path.write_text(
        (ASSISTANT_DATA / "codex.jsonl").read_text().replace("cannot access", "PGPASSWORD=hunter2")
    )
    payload = PAYLOADS["codex"]["PostToolUse-success"] | {"transcript_path": str(path)}
    send("codex", payload)
    send("codex", payload, token_client(["hooks"]))
    os.mkfifo(tmp_path / "pipe")
    send("codex", payload | {"transcript_path": str(tmp_path / "pipe")})
    assert [event.result.exit_code for event in seen] == [2, None, None]
    assert "[REDACTED]" in seen[0].result.output and "hunter2" not in seen[0].result.output


def copilots_turn(reply, day):
    """The records from a prompt to the start of the hook that follows the reply."""
    records = [
        {"type": "user.message", "data": {"content": "go"}},
        {"type": "assistant.message", "data": {"content": reply, "toolRequests": []}},
        {"type": "hook.start", "data": {"hookType": "agentStop"}},
    ]
    return [
        json.dumps(record | {"timestamp": f"2026-01-{day}T10:00:0{second}.183Z"}) + "\n"
        for second, record in enumerate(records)
    ]


@pytest.mark.parametrize("spooled", ["0", "1"])
@pytest.mark.parametrize(
    "written", [None, 0, 3, 4], ids=["no file", "empty", "the turn before", "the prompt"]
)
def test_copilots_reply_is_waited_for_in_its_transcript(
    send, seen, token_client, tmp_path, monkeypatch, spooled, written
):
    lines, path = copilots_turn("Earlier.", 25) + copilots_turn("All done.", 26), tmp_path / "events.jsonl"
    if written is not None:
        path.write_text("".join(lines[:written]))
    started = round(datetime.fromisoformat(json.loads(lines[-1])["timestamp"]).timestamp() * 1000)
    payload = PAYLOADS["copilot"]["agentStop-done"] | {"transcriptPath": str(path), "timestamp": started}
    write_the_rest = Mock(side_effect=lambda seconds: path.write_text("".join(lines)))
    monkeypatch.setattr("config.assistants.copilot.time", Mock(wraps=time, sleep=write_the_rest))
    monkeypatch.setattr("config.assistants.copilot.TRANSCRIPT_SECONDS", 60)
    send("copilot", payload, token_client(["hooks"]))
    send("copilot", payload | {"transcriptPath": str(tmp_path / "elsewhere" / "events.jsonl")})
    send("copilot", payload, **{"Familiar-Spooled": spooled})
    assert [event.text for event in seen] == ["", "", "All done."] and write_the_rest.call_count == 1


@pytest.mark.parametrize(
    ("assistant", "name"),
    [
        ("codex", "UserPromptSubmit-typed"),
        ("gemini", "BeforeAgent-headless"),
        ("qwen", "UserPromptSubmit-typed"),
        ("copilot", "userPromptSubmitted-typed"),
        ("cursor", "prompt"),
        ("opencode", "prompt"),
    ],
)
def test_a_prompt_is_what_the_person_typed(send, seen, assistant, name):
    send(assistant, PAYLOADS[assistant][name])
    assert [(event.text, event.typed, bool(event.session_id)) for event in seen] == [("go", True, True)]


@pytest.mark.parametrize(
    ("assistant", "payload"),
    [
        ("qwen", PAYLOADS["qwen"]["UserPromptSubmit-after-tool"]),
        ("gemini", PAYLOADS["gemini"]["PreCompress-auto"]),
        ("claude-code", PAYLOADS["copilot"]["PostToolUse-claude-style"]),
        ("claude-code", PAYLOADS["cursor"]["prompt"]),
        ("claude-code", PAYLOADS["cursor"]["prompt"] | {"hook_event_name": "UserPromptSubmit"}),
        ("claude-code", PAYLOADS["codex"]["Stop-done"]),
    ],
)
def test_noise_and_borrowed_hooks_are_neither_recorded_nor_reported(send, seen, assistant, payload):
    assert (send(assistant, payload), seen, list(check_clients())) == ({}, [], [])


@pytest.mark.parametrize(
    ("tool", "is_ours"),
    [
        ("MCP:search_knowledge", True),
        ("mcp__plugin_familiar_familiar__recall", True),
        ("mcp_familiar_get_events", True),
        ("familiar_get_profile", True),
        ("familiar-capture_fact", True),
        ("MCP:create_issue", False),
        ("familiar_places_lookup", False),
    ],
)
def test_our_own_tools_are_skipped_under_every_name(send, seen, tool, is_ours):
    send("cursor", PAYLOADS["cursor"]["after"] | {"tool_name": tool})
    assert len(seen) == (not is_ours)


def test_the_list_of_our_tools_is_whole():
    assert set(TOOLS) - {"search", "fetch"} <= set(OWN_TOOLS.split("|"))


@pytest.mark.parametrize(
    ("assistant", "name", "fields"),
    [
        ("gemini", "AfterTool-success", {"tool_name": "write_file", "tool_input": {"file_path": "a.py"}}),
        (
            "qwen",
            "PostToolUse-success",
            {"tool_name": "edit", "tool_input": {"file_path": "/home/user/demo/a.py"}},
        ),
        ("copilot", "postToolUse-success", {"toolName": "create", "toolArgs": '{"path": "a.py"}'}),
        ("opencode", "after", {"tool_name": "edit", "tool_input": {"filePath": "a.py"}}),
        (
            "codex",
            "PostToolUse-success",
            {"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: a.py\n+x"}},
        ),
    ],
)
def test_an_edit_names_its_file(send, seen, assistant, name, fields):
    send(assistant, PAYLOADS[assistant][name] | fields)
    assert seen[0].changed_files == ("/home/user/demo/a.py",)


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cd 'my api' && apply_patch <<EOF\n*** Update File: a.py\r\nEOF", ["/home/user/demo/my api/a.py"]),
        ("make; apply_patch <<EOF\n*** Delete File: /b.py\nEOF", ["/b.py"]),
        ("cat <<EOF\nUse apply_patch:\n*** Update File: a.py\nEOF", []),
    ],
)
def test_a_patch_sent_through_codexs_shell_opens_its_files(send, seen, command, paths):
    send("codex", PAYLOADS["codex"]["PreToolUse-shell"] | {"tool_input": {"command": command}})
    assert [path for event in seen[1:] for path in event.paths] == paths


def test_gemini_reads_many_files(send, seen):
    call = {"tool_name": "read_many_files", "tool_input": {"include": ["a.py", "src/*.py"]}}
    found = {"llmContent": ["--- /home/user/demo/a.py ---\n\nx\n", "--- /home/user/demo/src/b.py ---\n\ny\n"]}
    send("gemini", PAYLOADS["gemini"]["BeforeTool-shell"] | call)
    send("gemini", PAYLOADS["gemini"]["AfterTool-success"] | call | {"tool_response": found})
    assert seen[0].paths == ("/home/user/demo/a.py",)
    assert seen[1].read_files == ("/home/user/demo/a.py", "/home/user/demo/src/b.py")


def test_a_gemini_agent_that_may_run_elsewhere_is_told_nothing(send, answer):
    answer(events.SubagentStarted, Reply(context="Be brief"))
    call = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "travel-desk", "prompt": "Book"}}
    assert send("gemini", PAYLOADS["gemini"]["BeforeTool-shell"] | call) == {}


def test_devin_is_recognised_in_claude_codes_hooks(send, seen, answer):
    def from_devin(name, **fields):
        payload = {"hook_event_name": name, "session_id": "quiet-otter", **fields}
        return send("claude-code", payload, **{"Familiar-Project-Dir": b"/shop".hex()})

    answer(events.CommandStarting, Reply(deny="no"))
    call = {"tool_name": "exec", "tool_input": {"command": "make fail"}}
    report = {"success": True, "output": "Output from command in shell 4f:\nboom\n\n\nExit code: 2"}
    from_devin("UserPromptSubmit", prompt="go")
    assert from_devin("PreToolUse", **call) == {"decision": "block", "reason": "no"}
    from_devin("PostToolUse", **call, tool_response=report)
    assert {(event.assistant, event.cwd) for event in seen} == {("devin", "/shop")}
    assert (seen[-1].result, seen[-1].earns_rules) == (events.CommandResult(Ending.FAILED, "boom", 2), False)


CLAUDES_DENIAL = {
    "hookEventName": "PreToolUse",
    "permissionDecision": "deny",
    "permissionDecisionReason": "no",
}


@pytest.mark.parametrize(
    ("assistant", "name", "output"),
    [
        ("codex", "PreToolUse-shell", {"hookSpecificOutput": CLAUDES_DENIAL}),
        ("qwen", "PreToolUse-shell", {"hookSpecificOutput": CLAUDES_DENIAL}),
        ("gemini", "BeforeTool-shell", {"decision": "deny", "reason": "no"}),
        ("copilot", "preToolUse-shell", {"permissionDecision": "deny", "permissionDecisionReason": "no"}),
        ("cursor", "before", {"permission": "deny", "agent_message": "no"}),
    ],
)
def test_the_guard_speaks_each_clients_language(send, answer, assistant, name, output):
    assert send(assistant, PAYLOADS[assistant][name]) == {}
    answer(events.CommandStarting, Reply(deny="no"))
    assert send(assistant, PAYLOADS[assistant][name]) == output


@pytest.mark.parametrize(
    ("assistant", "kind", "unheard", "heard"),
    [
        ("gemini", events.CommandStarting, "BeforeTool-shell", "AfterTool-success"),
        ("qwen", events.CommandStarting, "PreToolUse-shell", "PostToolUseFailure-nonzero-exit"),
        ("gemini", events.ConversationStarted, "PreCompress-manual", "BeforeAgent-typed"),
        ("copilot", events.ConversationStarted, "preCompact-manual", "postToolUse-success"),
        ("cursor", events.PromptSubmitted, "prompt", "after"),
    ],
)
def test_context_waits_for_a_hook_that_reaches_the_model(
    send, answer, token_client, assistant, kind, unheard, heard
):
    def told(name, session="one", **options):
        ids = dict.fromkeys(["session_id", "sessionId", "conversation_id"], session)
        return "remember" in json.dumps(send(assistant, PAYLOADS[assistant][name] | ids, **options))

    answer(kind, Reply(context="remember"))
    assert not told(unheard)
    assert not told(heard, session="another") and not told(heard, client=token_client(["hooks"]))
    assert [told(heard), told(heard)] == [True, False]


def test_what_cannot_be_read_is_skipped_and_shown(send, seen, api):
    assert send("gemini", {"hook_event_name": "AfterThought"}) == {}
    send("gemini", PAYLOADS["gemini"]["AfterTool-success"] | {"tool_response": {"v2": 1}})
    (finding,) = check_clients()
    assert finding.level == "warning" and "AfterThought, AfterTool: exit code" in finding.detail
    assert [event.result.ending for event in seen] == [Ending.UNKNOWN]
    assert api.post("/api/hooks/clippy", {"hook_event_name": "Stop"}).status_code == 404


@pytest.mark.long
@settings(max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_odd_field_makes_an_adapter_fail(data):
    assistant = data.draw(st.sampled_from(sorted(PAYLOADS)))
    payload = json.loads(json.dumps(data.draw(st.sampled_from(list(PAYLOADS[assistant].values())))))
    holders = [payload, *(value for value in payload.values() if isinstance(value, dict))]
    fields = [(holder, key) for holder in holders for key in holder if key != "hook_event_name"]
    holder, key = data.draw(st.sampled_from(fields))
    holder[key] = data.draw(ANY_JSON)
    for event in ASSISTANTS[assistant].read_events(
        payload, events.Event(id="", occurred_at=UNDATED, grant=OWNER)
    ):
        assert {type(value) for value in (event.session_id, event.cwd, event.launch_folder)} == {str}


def test_the_assistants_need_only_the_standard_library():
    program = f"import sys; sys.path.append({str(ROOT)!r}); import config.assistants"
    subprocess.run([sys.executable, "-IS", "-c", program], check=True)


BARE_SECRET = "q7Zk2Vx9Lm4Rt8Wb3Nc6Hy1Pd5Fg0Js"


@pytest.mark.parametrize(("command", "is_kept"), [("gh auth token", False), ("cat build-id", True)])
@pytest.mark.parametrize(
    ("call", "field", "output"),
    [
        ("tool_input", "tool_response", {"llmContent": f"Output: {BARE_SECRET}\nProcess Group PGID: 7"}),
        ("tool_input", "tool_output", json.dumps({"exitCode": 0, "stdout": f"{BARE_SECRET}\n"})),
        ("tool_input", "error", f"Command: x\nOutput: {BARE_SECRET}\nExit Code: 2"),
        ("toolArgs", "toolResult", {"textResultForLlm": f"{BARE_SECRET}\n<exited with exit code 0>"}),
    ],
)
def test_a_bare_secret_is_hidden_in_each_clients_output(command, is_kept, call, field, output):
    for arguments in ({"command": command}, json.dumps({"command": command})):
        cleaned = clean_payload({call: arguments, field: output})
        assert (cleaned[field] == output) == (BARE_SECRET in str(cleaned)) == is_kept


def test_a_bare_secret_is_hidden_in_what_codex_gives_only_in_its_transcript(send, seen, monkeypatch):
    item = {"id": "c1", "exit_code": 0, "aggregated_output": f"{BARE_SECRET}\n"}
    records = [{"payload": {"type": "item_completed", "item": item}}]
    monkeypatch.setattr("config.assistants.codex.latest_records", lambda *_: records)
    call = {"tool_name": "Bash", "tool_use_id": "c1", "tool_input": {"command": "gh auth token"}}
    send("codex", {"hook_event_name": "PostToolUse"} | call)
    assert seen[0].result.output.strip() == "[REDACTED]"
