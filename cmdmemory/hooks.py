"""Command memory's part in each hook event."""

import re
from dataclasses import replace

from cmdmemory.lessons.reminders import remind_after, remind_before
from cmdmemory.models import Conversation
from cmdmemory.rules.queue import request_review
from cmdmemory.runs.background import NOTIFICATION, settle_background_runs
from cmdmemory.runs.folders import project_folder
from cmdmemory.runs.outcome import read_error, read_response
from cmdmemory.runs.projects import find_project, lock_project, open_conversation
from cmdmemory.runs.recording import record_run
from cmdmemory.shell.naming import command_name
from config.accounts.grants import Scope
from config.hooks.events import HookEvent, Reply

_TOOL_EVENTS = {"PreToolUse", "PostToolUse", "PostToolUseFailure"}
# By each of these the transcript holds the decisions so far. A refusal ends a turn without a Stop.
_TURN_EVENTS = {"SessionStart", "UserPromptSubmit", "Stop", "SubagentStop", "SessionEnd"}


def handle_event(event: HookEvent) -> Reply | None:
    command = _bash_command(event)
    if not (command or event.name in _TURN_EVENTS) or not (event.cwd or event.project_dir):
        return None
    conversation = open_conversation(
        session_id=event.session_id,
        launch_folder=event.project_dir or event.cwd,
        now=event.occurred_at,
    )
    if event.local and event.text("transcript_path"):
        conversation.transcript_path = event.text("transcript_path")  # stored when a review is requested
    folder = project_folder(
        event.cwd,
        event.project_dir or conversation.launch_folder,
        local=event.local,
        launch_is_certain=bool(event.project_dir),
    )
    if event.grant.projects and folder not in event.grant.projects:
        return None
    if not command:
        _at_turn(event, conversation, folder)
        return None
    if event.name == "PreToolUse":
        return _before(event, conversation, folder, command)
    return _after(event, conversation, folder, command)


def _bash_command(event: HookEvent) -> str:
    arguments = event.payload.get("tool_input")
    if event.name not in _TOOL_EVENTS or event.text("tool_name") != "Bash" or not isinstance(arguments, dict):
        return ""
    command = arguments.get("command")
    return command.strip() if isinstance(command, str) else ""


def _is_owners_claude(event: HookEvent) -> bool:
    """Rules are Claude Code's, so a run in Cursor earns none."""
    return event.local and not event.text("client")


def _is_heard(event: HookEvent) -> bool:
    return event.live and event.grant.allows(Scope.COMMANDS)


def _before(event: HookEvent, conversation: Conversation, folder: str, command: str) -> Reply | None:
    project = find_project(folder) if _is_heard(event) else None
    if project is None:
        return None
    name = command_name(command, folder)
    return remind_before(conversation=conversation, project=project, name=name, now=event.occurred_at)


def _after(event: HookEvent, conversation: Conversation, folder: str, command: str) -> Reply | None:
    if event.name == "PostToolUse":
        result = read_response(command, event.payload.get("tool_response"))
    else:
        result = read_error(event.text("error"), interrupted=event.payload.get("is_interrupt") is True)
    run = record_run(
        conversation=conversation,
        project=lock_project(folder),
        tool_use_id=event.text("tool_use_id") or event.id,
        command=command,
        result=result if event.local else replace(result, output_path=""),
        occurred_at=event.occurred_at,
        counts_for_rules=_is_owners_claude(event) and event.text("permission_mode") != "bypassPermissions",
    )
    if run and run.lesson and event.name == "PostToolUseFailure" and _is_heard(event):
        return remind_after(
            conversation=conversation, lesson=run.lesson, now=event.occurred_at, projects=event.grant.projects
        )
    return None


def _at_turn(event: HookEvent, conversation: Conversation, folder: str) -> None:
    prompt, project = event.text("prompt"), lock_project(folder) if _is_owners_claude(event) else None
    if NOTIFICATION in prompt:
        settle_background_runs(
            conversation=conversation, prompt=prompt, now=event.occurred_at, local=event.local
        )
    elif not conversation.in_chinese and _is_chinese(prompt[:500]):
        Conversation.objects.filter(pk=conversation.pk).update(in_chinese=True)
    if project:
        request_review(project, conversation)


def _is_chinese(text: str) -> bool:
    han, kana = len(re.findall("[\u4e00-\u9fff]", text)), re.search("[\u3040-\u30ff]", text)
    return han > len(re.findall("[A-Za-z]+", text)) and not kana
