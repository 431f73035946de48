"""Delivering a reminder: once, at its time, and whatever the model does.

Its words were chosen when it was set, so it needs no model. Only one with something to look up asks the
model, and goes out without the answer if none comes.
"""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from config.errors import NotFoundError
from nudges.chat import turns
from nudges.chat.memory import grant_for_nudge
from nudges.claims import LOOKAHEAD, Claim, wait_until
from nudges.conversation import MARK, declines
from nudges.models import Attempt, ChatConversation, Nudge, Turn
from nudges.placeholders import wording_for
from nudges.pushes import queue_deliveries
from nudges.reasons import Reason
from nudges.timing import Quiet, next_time

LATE_AFTER = timedelta(minutes=1)
# One that was set for the quiet hours may break them only this long after its time.
STILL_THEN = timedelta(hours=1)
LOOK_UP_SECONDS = 60


def is_due(reminder: Nudge) -> bool:
    sending_at = _sending_time(reminder)
    return sending_at is not None and sending_at <= timezone.now() + LOOKAHEAD


def check_reminder(reminder: Nudge, held: Claim) -> None:
    """Deliver the reminder if it is due, and plan its next check."""
    if reminder.remind_at and is_due(reminder):
        wait_until(_sending_time(reminder) or reminder.remind_at)
        _deliver(reminder, reminder.remind_at)
    sending_at = _sending_time(reminder)
    reason = Reason.SET if sending_at == reminder.remind_at else Reason.QUIET
    held.release(sending_at, due_at=sending_at, reason=reason, checked_at=timezone.now())


def _quiet_hours(reminder: Nudge) -> Quiet:
    """Return the quiet hours of the companion's own nudge. Its quiet days hold no reminder back."""
    nudge = reminder.backend.pacing_nudge
    return Quiet(nudge.zone, nudge.quiet_start, nudge.quiet_end) if nudge else Quiet()


def _sending_time(reminder: Nudge) -> datetime | None:
    """Return its own time, unless it was missed and would now fall in the quiet hours."""
    due_at, now = reminder.remind_at, timezone.now()
    if due_at is None or due_at >= now:
        return due_at
    quiet = _quiet_hours(reminder)
    was_set_for_now = quiet.covers(due_at) and now - due_at <= STILL_THEN
    return due_at if was_set_for_now or not quiet.covers(now) else quiet.next_opening(now)


def _deliver(reminder: Nudge, due_at: datetime) -> None:
    conversation = _conversation_for(reminder)
    key = f"reminder:{reminder.pk}:{due_at.timestamp()}"
    found = _look_up(reminder, conversation, key) if reminder.look_up else ""
    now, quiet = timezone.now(), _quiet_hours(reminder)
    words = "\n\n".join(filter(None, [_heading(reminder, due_at, now), found]))
    first_at = (reminder.first_at or due_at).astimezone(reminder.zone)
    following = next_time(first_at, reminder.repeat, reminder.every, after=max(now, due_at))

    # Moving its time on, the message and the pushes commit together, so a crash cannot double it.
    with transaction.atomic():
        row = Nudge.objects.filter(pk=reminder.pk, remind_at=due_at)
        # A push that has to be retried keeps to the quiet hours of its nudge.
        is_ours = row.update(remind_at=following, quiet_start=quiet.start, quiet_end=quiet.end)
        reminder.remind_at = following
        if not is_ours:
            return
        turns.post_reminder(conversation=conversation, reminder=reminder, key=key, words=words)
        attempt = Attempt.objects.create(
            nudge=reminder,
            backend=reminder.backend,
            conversation=conversation.pk,
            message=reminder.message,
            reply=words,
            holds_memory=True,
            outcome=Attempt.Outcome.REPLIED,
            arrived=True,
            due_at=due_at,
            finished_at=now,
        )
        queue_deliveries(attempt)


def _conversation_for(reminder: Nudge) -> ChatConversation:
    """Return the conversation in which it was set or, if that is gone, the one used last."""
    chats = reminder.backend.chats
    found = chats.filter(pk=reminder.conversation).first() or chats.first()
    return found or turns.start_conversation(backend=reminder.backend)


def _heading(reminder: Nudge, due_at: datetime, now: datetime) -> str:
    wording = wording_for(reminder.message)
    if now - due_at < LATE_AFTER:
        return wording.reminder + reminder.message
    due, today = due_at.astimezone(reminder.zone), now.astimezone(reminder.zone).date()
    when = f"{due:%H:%M}" if due.date() == today else f"{due:%Y-%m-%d %H:%M}"
    return wording.late_reminder.format(when) + reminder.message


def _look_up(reminder: Nudge, conversation: ChatConversation, key: str) -> str:
    """Return what the model found, or say that it could not be asked."""
    message = (
        f"{MARK} The user is being shown this reminder: {reminder.message}\n"
        f"Do not repeat it. Add what they asked you to find out: {reminder.look_up}"
    )
    failure = wording_for(reminder.message).not_looked_up
    try:
        draft, is_new = turns.begin_turn(
            conversation.pk, message, key, origin=Turn.Origin.REMINDER, nudge=reminder
        )
    except (turns.BusyError, NotFoundError):
        return failure
    if is_new:
        draft.grant = grant_for_nudge(reminder.backend.pacing_nudge or reminder)
        draft.seconds = min(draft.seconds, LOOK_UP_SECONDS)
        draft.is_wanted = Nudge.objects.filter(pk=reminder.pk).exists
        turns.write_reply(draft)
    if draft.turn.state != Turn.State.DONE:
        return failure
    return "" if declines(draft.turn.reply) else draft.turn.reply
