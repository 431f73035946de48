"""Command memory's part in each hook event."""

import re
from dataclasses import replace

from cmdmemory.habits import hint_at_habit
from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.recall import may_hear_lessons
from cmdmemory.lessons.reminders import Listener, in_language, remind_after, remind_before
from cmdmemory.models import Conversation
from cmdmemory.rules.counting import request_review
from cmdmemory.runs.outcome import Outcome, judge
from cmdmemory.runs.recording import note_edits, record_run, settle_background_run
from cmdmemory.workspaces import Place, enter_workspace, place_of
from config.hooks import events
from config.hooks.events import Event, Reply
from config.projects.directory import recognise
from config.projects.identity import Repository, identify_checkout
from config.shell import command_name, without_cd_to

# By each of these the transcript holds the decisions so far. A refusal ends a turn without a reply.
_TURNS = (
    events.ConversationStarted,
    events.PromptSubmitted,
    events.ReplyFinished,
    events.SubagentFinished,
    events.ConversationEnded,
)
_COMMANDS = (events.CommandFinished, events.BackgroundCommandFinished)


def handle_event(event: Event) -> Reply | None:
    edits = event.changed_files if isinstance(event, events.ToolFinished) else ()
    if not (edits or isinstance(event, (*_TURNS, *_COMMANDS, events.Compacting))) or not (
        event.cwd or event.launch_folder
    ):
        return None
    listener = Listener(event)
    place, repository = _whereabouts(event, listener)
    if event.grant.projects and not _is_within_reach(event, repository):
        return None
    conversation = listener.conversation
    if event.local and event.transcript_path:
        conversation.transcript_path = event.transcript_path  # stored when a review is requested
    if isinstance(event, events.CommandFinished):
        return _after(event, listener, place, repository)
    if isinstance(event, events.Compacting) or (
        isinstance(event, events.ConversationStarted) and event.fresh_context
    ):
        listener.forget()
    if edits:
        note_edits(conversation=conversation, paths=edits, now=event.occurred_at)
    elif isinstance(event, events.BackgroundCommandFinished):
        settle_background_run(conversation=conversation, event=event)
    elif isinstance(event, _TURNS):
        _at_turn(event, conversation, repository)
    return None


def is_failure(event: Event) -> bool:
    return isinstance(event, events.CommandFinished) and judge(event).outcome is Outcome.FAILURE


def _whereabouts(event: Event, listener: Listener) -> tuple[Place, Repository]:
    launch = event.launch_folder or listener.conversation.launch_folder
    if seen := event.reported:
        worktree = seen.top if seen.top != seen.path else ""
        return Place(seen.path, worktree, in_subfolder=event.cwd not in ("", launch, seen.top)), seen
    place = place_of(event.cwd, launch, local=event.local, launch_is_certain=bool(event.launch_folder))
    return place, identify_checkout(place.worktree or place.folder, local=event.local)


def _is_within_reach(event: Event, repository: Repository) -> bool:
    project = recognise(repository)
    return project is not None and event.grant.reaches(project.pk)


def _is_heard(event: Event) -> bool:
    return event.live and may_hear_lessons(event.grant)


def advise_before(event: Event) -> Reply | None:
    if not (isinstance(event, events.CommandStarting) and _is_heard(event)):
        return None
    if not (event.cwd or event.launch_folder):
        return None
    listener = Listener(event)
    place, repository = _whereabouts(event, listener)
    project = recognise(repository)
    if project is None or not event.grant.reaches(project.pk):
        return None
    typed = without_cd_to(place.worktree, event.command)
    command = Command(
        command_name(typed, place.folder, in_powershell=event.in_powershell), event.in_powershell
    )
    reminder = remind_before(listener=listener, project=project, folder=place.folder, command=command)
    return reminder or hint_at_habit(listener=listener, project=project, folder=place.folder, command=command)


def _after(
    event: events.CommandFinished, listener: Listener, place: Place, repository: Repository
) -> Reply | None:
    result = judge(event)
    run = record_run(
        conversation=listener.conversation,
        workspace=enter_workspace(repository),
        tool_use_id=event.call_id or event.id,
        command=event.command,
        in_powershell=event.in_powershell,
        result=result if event.local else replace(result, output_path=""),
        occurred_at=event.occurred_at,
        worktree=place.worktree,
        assistant=event.assistant[:32],
        agent_id=listener.agent_id,
        in_subfolder=place.in_subfolder,
        counts_for_rules=event.local and event.earns_rules,
    )
    if run and run.lesson and _is_heard(event):
        with in_language(listener.conversation):
            return remind_after(listener=listener, run=run, lesson=run.lesson)
    return None


def _at_turn(event: Event, conversation: Conversation, repository: Repository) -> None:
    # Rules are Claude Code's, so no other assistant's transcript is reviewed.
    workspace = enter_workspace(repository) if event.local and event.assistant == "claude-code" else None
    typed = event.text if isinstance(event, events.PromptSubmitted) and event.typed else ""
    if not conversation.in_chinese and _is_chinese(typed[:500]):
        Conversation.objects.filter(pk=conversation.pk).update(in_chinese=True)
    if workspace:
        request_review(workspace, conversation)


def _is_chinese(text: str) -> bool:
    han, kana = len(re.findall("[\u4e00-\u9fff]", text)), re.search("[\u3040-\u30ff]", text)
    return han > len(re.findall("[A-Za-z]+", text)) and not kana
