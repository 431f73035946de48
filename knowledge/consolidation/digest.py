"""The digest of what is new in a conversation. Making it needs no model.

Hooks miss what is typed in mid-turn, in answers and in refusals, and the assistant's words between tool
calls. Those come from the transcript, if there is one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from django.conf import settings
from django.db import transaction

from config.accounts.grants import OWNER
from config.assistants.transcripts import conversation_events
from config.hooks import events
from config.privacy.pause import is_erasing, is_ignored, was_paused
from config.privacy.phrases import ERASED, Erased
from config.privacy.redaction import hide_answer, scrub, storable
from config.shell import loose_steps, program, without_launcher
from knowledge.language.cues import sentences
from knowledge.language.meaning import Digest, Entry, Speaker
from knowledge.limits import EVENT_LENGTH, NAME_LENGTH
from knowledge.memory.conversations import append_event, as_stored
from knowledge.memory.work import note_work
from knowledge.models import Event, Session
from knowledge.options import current
from knowledge.text import content_hash, is_bare_command, keep_ends, shorten

COMMAND_LENGTH, ERROR_LENGTH = 200, 400
# A command that works within so many calls of a failure, and runs the same program, is shown as its remedy.
NEXT_CALLS = 4
MOST_SAME_FAILURES = 2


def catch_up(session: Session) -> list[events.Event]:
    """Store what the person said that the hooks missed. Returns the transcript's events, redacted."""
    if not session.transcript_path:
        return []
    heard = list(recordable(session))
    said = [
        event
        for event in heard
        if isinstance(event, events.PromptSubmitted) and event.typed and event.text.strip()
    ]
    with transaction.atomic():
        if not Session.objects.select_for_update().filter(pk=session.pk).exists():  # erased meanwhile
            return []
        stored = session.events.filter(role=Event.Role.USER).values_list("content", flat=True)
        known = {content_hash(text or "") for text in stored}
        for event in said:
            is_missed = event.occasion != events.Occasion.PROMPT and content_hash(event.text) not in known
            if is_missed and not is_bare_command(event.text):
                known.add(content_hash(event.text))
                _store(session, event)
        session.is_scripted = session.is_scripted or any(event.scripted for event in said[:1])
        branch = next((event.branch for event in reversed(heard) if event.branch), session.branch)
        session.branch = storable(branch)[:NAME_LENGTH]
        session.save(update_fields=["is_scripted", "branch"])
    session.refresh_from_db()
    if not session.events.filter(role=Event.Role.TOOL).exists():  # or else its hooks have noted the work
        for step in heard:
            note_work(session, step)
    return heard


def _store(session: Session, event: events.PromptSubmitted) -> None:
    append_event(
        OWNER,
        session_id=session.uid,
        client=session.client,
        occurred_at=event.occurred_at,
        **as_stored(event),
    )


def recordable(session: Session) -> Iterator[events.Event]:
    """A transcript also holds what was said in a pause or an ignored folder, and what was erased since."""
    erased, ignored = Erased(), current().recording.ignored_folders
    is_answering_erased = False  # the assistant may restate an erased prompt in any words
    for event in conversation_events(session.client, session.transcript_path, session.uid):
        if event.agent_id or erased.has_id(session.uid, event.occurred_at):
            continue
        if was_paused(settings.DATA_DIR, event.occurred_at) or is_ignored([event.cwd], ignored):
            continue
        if (redacted := _redacted(event)) is None:
            continue
        text = as_stored(redacted).get("content", "")
        is_erased = erased.has_message(session.uid, text) or erased.holds(text, event.occurred_at)
        if isinstance(event, events.PromptSubmitted):
            is_new_turn = event.occasion == events.Occasion.PROMPT
            is_answering_erased = is_erased or (is_answering_erased and not is_new_turn)
        if is_erased or (is_answering_erased and isinstance(event, events.ReplyFinished)):
            continue
        if isinstance(redacted, events.PromptSubmitted):
            redacted = replace(redacted, about=erased.blank(redacted.about, event.occurred_at))
        yield redacted


def _redacted(event: events.Event) -> events.Event | None:
    """As a hook would have delivered it. None if a digest has no use for it."""
    match event:
        case events.PromptSubmitted():
            return replace(
                event, text=scrub(event.text, EVENT_LENGTH), about=scrub(event.about, EVENT_LENGTH)
            )
        case events.ReplyFinished():
            return replace(event, text=scrub(event.text, EVENT_LENGTH))
        case events.CommandFinished() if not is_erasing(event.command):
            output = scrub(hide_answer(event.command, event.result.output), EVENT_LENGTH)
            result = replace(event.result, output=output)
            return replace(event, command=scrub(event.command, EVENT_LENGTH), result=result)
        case events.ToolFinished() if event.changed_files:
            paths = tuple(map(scrub, event.changed_files))
            return replace(event, arguments=" ".join(paths), output="", changed_files=paths)
    return None


def make_digest(session: Session, transcript: Sequence[events.Event]) -> Digest:
    read = session.events.filter(sequence__lte=session.summarised_through).order_by("-occurred_at")
    since = read.values_list("occurred_at", flat=True).first()
    new = session.events.filter(sequence__range=(session.summarised_through + 1, session.last_sequence))
    stored = list(new.exclude(content=None).exclude(content=ERASED).order_by("occurred_at", "sequence"))
    transcript = [event for event in transcript if since is None or event.occurred_at > since]
    # An imported conversation has only its messages.
    calls = [event for event in stored if _is_command(event)] or list(_commands_in(transcript))
    spoken = list(_messages(stored))
    entries = [*spoken, *_failures(calls), *_after_failures(transcript, {entry.text for entry in spoken})]
    return Digest(
        project=session.project_name,
        entries=sorted(entries, key=lambda entry: entry.at),
        files=session.files.splitlines(),
        commits=session.commits.splitlines(),
        handoff_so_far=session.summary,
    )


def _is_command(event: Event) -> bool:
    return isinstance(event.metadata.get("command_length"), int) and "failed" in event.metadata


def _commands_in(transcript: Sequence[events.Event]) -> Iterator[Event]:
    """As unsaved rows."""
    for event in transcript:
        if isinstance(event, events.CommandFinished) and (fields := as_stored(event)):
            yield Event(occurred_at=event.occurred_at, **fields)


def _messages(stored: Sequence[Event]) -> Iterator[Entry]:
    """All that the person said, the reply that ends each turn, and a plan that opens the conversation."""
    messages = [event for event in stored if event.event_type == Event.Type.MESSAGE]
    for event, following in zip(messages, [*messages[1:], None], strict=False):
        text, about = event.content or "", str(event.metadata.get("about", ""))
        if event.role == Event.Role.USER:
            speaker = Speaker.CHOICE if "picked" in event.metadata else Speaker.USER
            yield Entry(speaker, text, event.occurred_at, about, event.pk)
        elif event.role == Event.Role.SYSTEM and event.sequence == 1:
            yield Entry(Speaker.PROGRAM, text, event.occurred_at, "", event.pk)
        elif event.role == Event.Role.ASSISTANT and not (following and following.role == event.role):
            yield Entry(Speaker.ASSISTANT, "\n".join(sentences(text)), event.occurred_at, "", event.pk)


def _failures(calls: Sequence[Event]) -> Iterator[Entry]:
    errors: list[str] = []
    for place, call in enumerate(calls):
        command, output = _command_and_output(call)
        error = keep_ends(output.strip(), ERROR_LENGTH)
        if not call.metadata["failed"] or errors.count(error) >= MOST_SAME_FAILURES:
            continue
        errors.append(error)
        later = (one for one in calls[place + 1 : place + 1 + NEXT_CALLS] if not one.metadata["failed"])
        worked = (_command_and_output(one)[0] for one in later)
        remedy = next((other for other in worked if _programs(other) & _programs(command)), "")
        text = f"{shorten(command, COMMAND_LENGTH)}\n{error}"
        yield Entry(Speaker.FAILURE, text, call.occurred_at, shorten(remedy, COMMAND_LENGTH), call.pk)


def _command_and_output(call: Event) -> tuple[str, str]:
    text = (call.content or "").partition(": ")[2]
    length = call.metadata["command_length"]
    return text[:length], text[length:]


def _programs(command: str) -> set[str]:
    steps = (step for step in loose_steps(command) if not step.is_piped)
    return {program(without_launcher(step.argv)) for step in steps} - {"cd"}


def _after_failures(transcript: Sequence[events.Event], replies: set[str]) -> Iterator[Entry]:
    """What the assistant first said after a failure is often its cause."""
    failed_at: datetime | None = None
    for event in transcript:
        if isinstance(event, events.CommandFinished) and event.result.ending is events.Ending.FAILED:
            failed_at = event.occurred_at
        elif isinstance(event, events.ReplyFinished) and failed_at:
            failed_at, text = None, "\n".join(sentences(event.text))
            if text and text not in replies:
                yield Entry(Speaker.ASIDE, text, event.occurred_at)
