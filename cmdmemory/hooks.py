"""Command memory's part in each hook event."""

import re
from dataclasses import replace

from cmdmemory.lessons.reminders import remind_after, remind_before
from cmdmemory.models import Conversation
from cmdmemory.projects import find_project, lock_project, open_conversation
from cmdmemory.rules.counting import request_review
from cmdmemory.runs.outcome import judge
from cmdmemory.runs.recording import record_run, settle_background_run
from cmdmemory.shell import command_name
from config.accounts.grants import Scope
from config.hooks import events
from config.hooks.events import Event, Reply
from config.projects import checkout_of

# By each of these the transcript holds the decisions so far. A refusal ends a turn without a reply.
_TURNS = (
    events.ConversationStarted,
    events.PromptSubmitted,
    events.ReplyFinished,
    events.SubagentFinished,
    events.ConversationEnded,
)
_COMMANDS = (events.CommandStarting, events.CommandFinished, events.BackgroundCommandFinished)


def handle_event(event: Event) -> Reply | None:
    if not isinstance(event, _TURNS + _COMMANDS) or not (event.cwd or event.launch_folder):
        return None
    conversation = open_conversation(
        session_id=event.session_id, launch_folder=event.launch_folder or event.cwd, now=event.occurred_at
    )
    if event.local and event.transcript_path:
        conversation.transcript_path = event.transcript_path  # stored when a review is requested
    folder = checkout_of(
        event.cwd,
        event.launch_folder or conversation.launch_folder,
        local=event.local,
        launch_is_certain=bool(event.launch_folder),
    )
    if event.grant.projects and folder not in event.grant.projects:
        return None
    if isinstance(event, events.CommandStarting):
        return _before(event, conversation, folder)
    if isinstance(event, events.CommandFinished):
        return _after(event, conversation, folder)
    if isinstance(event, events.BackgroundCommandFinished):
        settle_background_run(conversation=conversation, event=event)
    else:
        _at_turn(event, conversation, folder)
    return None


def _is_heard(event: Event) -> bool:
    return event.live and event.grant.allows(Scope.COMMANDS)


def _before(event: events.CommandStarting, conversation: Conversation, folder: str) -> Reply | None:
    project = find_project(folder) if _is_heard(event) else None
    if project is None:
        return None
    name = command_name(event.command, folder)
    return remind_before(conversation=conversation, project=project, name=name, now=event.occurred_at)


def _after(event: events.CommandFinished, conversation: Conversation, folder: str) -> Reply | None:
    result = judge(event.command, event.result)
    run = record_run(
        conversation=conversation,
        project=lock_project(folder),
        tool_use_id=event.call_id or event.id,
        command=event.command,
        result=result if event.local else replace(result, output_path=""),
        occurred_at=event.occurred_at,
        counts_for_rules=event.local and event.earns_rules,
    )
    if run and run.lesson and event.result.ending is events.Ending.FAILED and _is_heard(event):
        return remind_after(
            conversation=conversation, lesson=run.lesson, now=event.occurred_at, projects=event.grant.projects
        )
    return None


def _at_turn(event: Event, conversation: Conversation, folder: str) -> None:
    # Rules are Claude Code's, so no other assistant's transcript is reviewed.
    project = lock_project(folder) if event.local and event.assistant == "claude-code" else None
    typed = event.text if isinstance(event, events.PromptSubmitted) and event.typed else ""
    if not conversation.in_chinese and _is_chinese(typed[:500]):
        Conversation.objects.filter(pk=conversation.pk).update(in_chinese=True)
    if project:
        request_review(project, conversation)


def _is_chinese(text: str) -> bool:
    han, kana = len(re.findall("[\u4e00-\u9fff]", text)), re.search("[\u3040-\u30ff]", text)
    return han > len(re.findall("[A-Za-z]+", text)) and not kana
