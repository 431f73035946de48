"""Transcripts that the real clients wrote, shortened."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmdmemory.imports.importing import import_commands
from cmdmemory.models import Rule, Run
from config.assistants import ASSISTANTS
from config.assistants.transcripts import file_records, read_events
from config.health.assistants import check_transcripts
from config.importing import Report
from knowledge.models import Event
from knowledge.transfer.importer import import_knowledge
from tests.config.assistants.conftest import PLACES
from tests.config.hooks.test_route import ANY_JSON
from tests.support.tools import ASSISTANT_DATA, captured_payloads

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("name", PLACES)
def test_commands_are_found_and_imported_once(home, transcript, name):
    path = transcript(name)
    before = home.snapshot()
    report = import_commands()
    assert (report.format, report.skipped) == (f"{ASSISTANTS[name].title} transcripts", 0)
    run = Run.objects.get(command="ls nope")
    assert (run.exit_code, run.workspace.path, run.counts_for_rules) == (2, "/home/user/demo", False)
    assert run.assistant == name
    assert not +import_commands(path=path).added and not +import_commands(path=path.parent).added
    assert not Rule.objects.exists() and home.snapshot() == before


@pytest.mark.parametrize("name", PLACES)
def test_only_what_was_said_is_imported_and_only_once(home, transcript, name):
    path = transcript(name)
    report = import_knowledge(path=home.path / PLACES[name].partition("/")[0])
    assert (report.format, report.skipped) == (f"{ASSISTANTS[name].title} transcripts", 0)
    said = Event.objects.order_by("pk").values_list(
        "session__client", "session__project__path", "role", "content"
    )
    assert list(said) == [
        (name, "/home/user/demo", *one) for one in [("user", "go"), ("assistant", "All done.")]
    ]
    assert not +import_knowledge(path=path).added


def test_what_is_typed_while_claude_code_works_is_imported():
    import_knowledge(path=ASSISTANT_DATA / "claude-code-queued.jsonl")
    assert Event.objects.filter(role="user", content="keep the old queue as a fallback").exists()


def test_a_run_that_a_hook_heard_without_an_id_is_not_imported_again(transcript, send):
    session = json.loads(transcript("gemini").read_text().partition("\n")[0])
    fields = {"session_id": session["sessionId"], "tool_input": {"command": "ls nope"}}
    sent_at = int(datetime.fromisoformat(session["startTime"]).astimezone(UTC).timestamp()) * 10**9
    send("gemini", captured_payloads("gemini")["AfterTool-nonzero-exit"] | fields, Familiar_Time=str(sent_at))
    assert not +import_commands().added and Run.objects.count() == 1


@pytest.mark.parametrize("name", PLACES)
def test_a_changed_format_is_shown_in_doctor(transcript, name):
    path = transcript(name)
    assert list(check_transcripts(ASSISTANTS[name])) == []
    changed = path.read_bytes().replace(b'"type"', b'"kind"').replace(b"session_id,", b"session_no,")
    path.write_bytes(changed.replace(b'"message"', b'"body"').replace(b"toolCalls", b"calls"))
    (finding,) = check_transcripts(ASSISTANTS[name])
    assert str(path) in finding.detail


def nested_fields(value):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
    return [field for key, item in inner for field in [(value, key), *nested_fields(item)]]


@pytest.mark.long
@settings(max_examples=300)
@given(st.sampled_from(["codex", "gemini", "qwen", "copilot"]), st.integers(0, 10**6), ANY_JSON)
def test_no_odd_field_stops_a_reader(name, place, value):
    records = list(file_records(ASSISTANT_DATA / f"{name}.jsonl", Report()))
    fields = [field for _, record in records for field in nested_fields(record)]
    holder, key = fields[place % len(fields)]
    holder[key] = value
    assert len(list(read_events(ASSISTANTS[name], iter(records), Report(), name="t", path=None))) >= 2


def test_a_command_that_codex_ran_on_windows_is_read_without_its_shell(transcript):
    path = transcript("codex")
    powershell = '"powershell.exe", "-NoProfile", "-Command"'
    text = path.read_text("utf-8").replace('"/bin/bash", "-lc"', powershell)
    path.write_text(text.replace("file:///home/user/demo", "file:///C:/my%20demo"), "utf-8")
    events = read_events(ASSISTANTS["codex"], file_records(path, Report()), Report(), name="t", path=path)
    assert ("ls nope", "C:/my demo") in [(getattr(event, "command", ""), event.cwd) for _, event in events]
