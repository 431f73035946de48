"""Sending a nudge, at most once."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from nudges import background
from nudges.backends import chat_for
from nudges.backends.base import NotSent, ReplyFailed
from nudges.models import Attempt, Nudge
from nudges.reasons import Obstacle, Reason
from nudges.rules.choices import Choices
from nudges.rules.placeholders import MEMORY, names_in
from nudges.services.attempts import record_obstacle, record_reply
from nudges.services.claims import Claim, wait_until
from nudges.services.composing import compose_message
from nudges.services.looking import Look, active_choices, look_at


def send_nudge(nudge: Nudge, choices: Choices, look: Look, held: Claim, request: Attempt | None) -> None:
    """Send the nudge that `look` found nearly due, or that the person asked for, unless things change."""
    if look.conversation.busy:
        raise Obstacle(Reason.BUSY)
    attempt = request or Attempt(nudge=nudge, due_at=look.plan.due_at)
    send_at = max(timezone.now(), attempt.due_at or attempt.started_at)
    draft = compose_message(nudge, choices.message, look.silence, send_at)
    attempt.backend, attempt.conversation = nudge.backend, look.conversation.id
    attempt.message, attempt.detail = draft.message, "; ".join(draft.notes)
    attempt.holds_memory = bool(names_in(choices.message) & MEMORY)
    wait_until(send_at)

    # Seconds may have passed, and the person may have come back meanwhile.
    if not attempt.manual and active_choices(nudge) != choices:
        return
    again = look_at(nudge, choices)
    if again.conversation.busy:
        raise Obstacle(Reason.BUSY)
    if attempt.manual:
        ready = _begin(attempt, look, held)
    elif (again.conversation.id, again.silence) != (look.conversation.id, look.silence):
        attempt.outcome, attempt.reason = Attempt.Outcome.NOT_SENT, Reason.SPOKEN
        attempt.finished_at = timezone.now()
        attempt.save()
        return
    else:
        ready = again.due_within(timedelta(0)) and _begin(attempt, again, held)
    if ready:
        _transmit(attempt, nudge)


def _begin(attempt: Attempt, look: Look, held: Claim) -> bool:
    """Commit to sending. From here on, only the conversation can prove that the nudge was not sent."""
    attempt.outcome, attempt.started_at = Attempt.Outcome.SENDING, timezone.now()
    attempt.follows = look.conversation.last_user_at
    others = Attempt.objects.filter(backend=attempt.backend, conversation=attempt.conversation)
    # An edit or a snooze asks for a new check, and so moves `run_at`: what we hold is then stale.
    unchanged = held.row if attempt.manual else held.row.filter(run_at=held.run_at)
    try:
        with transaction.atomic():
            if not unchanged.update(reason=Reason.SENDING, detail=""):
                return False
            attempt.save()
            if others.filter(arrived=True, finished_at__gte=look.taken_at).exists():
                raise Obstacle(Reason.BUSY, "another nudge has just been sent there")
    except IntegrityError:
        raise Obstacle(Reason.BUSY, "another nudge is being sent there") from None
    return True


def _transmit(attempt: Attempt, nudge: Nudge) -> None:
    def arrived() -> None:
        with background.working():
            Attempt.objects.filter(pk=attempt.pk).update(arrived=True)

    try:
        reply = chat_for(nudge.backend, nudge.zone).send(attempt.conversation, attempt.message, arrived)
    except ReplyFailed as error:
        record_obstacle(attempt, Attempt.Outcome.FAILED, error)
    except Obstacle as error:
        outcome = Attempt.Outcome.NOT_SENT if isinstance(error, NotSent) else Attempt.Outcome.UNSURE
        record_obstacle(attempt, outcome, error)
        raise
    else:
        record_reply(attempt, reply)
