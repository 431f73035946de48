"""Finding out what became of a send that timed out or crashed."""

from datetime import timedelta

from django.utils import timezone

from nudges.backends import chat_for
from nudges.backends.base import reply_seconds
from nudges.http import BadStatus
from nudges.models import Attempt, Nudge
from nudges.reasons import Obstacle, Reason
from nudges.rules.conversation import Conversation
from nudges.services.attempts import record_obstacle, record_reply
from nudges.services.looking import current_choices

GIVE_UP_AFTER = timedelta(hours=1)
# Long enough for a live conversation's waiter to find a restarted server.
CLOSED_AFTER = timedelta(minutes=1)


def settle_attempt(attempt: Attempt, nudge: Nudge) -> None:
    """End the attempt by what its conversation shows, or raise the Obstacle that keeps it open."""
    if attempt.outcome == Attempt.Outcome.SENDING:
        # We hold the nudge's claim, so whoever was sending is gone.
        record_obstacle(attempt, Attempt.Outcome.UNSURE, Obstacle(Reason.INTERRUPTED))
        attempt.refresh_from_db()
    cause = Obstacle(Reason(attempt.reason or Reason.INTERRUPTED), attempt.detail)
    unsure_for = timezone.now() - (attempt.finished_at or attempt.started_at)
    conversation = _read(attempt, nudge, unsure_for)
    if conversation is None:
        # There is no telling, so it counts as sent: better one nudge too few than one too many.
        record_obstacle(attempt, Attempt.Outcome.FAILED, cause)
        return

    answers = conversation.answers_to_nudge(attempt.follows or attempt.started_at)
    last = answers[-1] if answers and not conversation.busy else None
    if last and last.error:
        record_obstacle(attempt, Attempt.Outcome.FAILED, Obstacle(Reason.REPLY_FAILED, last.error))
    elif last and last.text:
        record_reply(attempt, last.text)
    elif unsure_for < (GIVE_UP_AFTER if conversation.busy else _patience(nudge)):
        raise cause
    elif answers is None and not attempt.arrived:
        record_obstacle(attempt, Attempt.Outcome.NOT_SENT, cause)
    else:
        record_obstacle(attempt, Attempt.Outcome.FAILED, cause)


def _read(attempt: Attempt, nudge: Nudge, unsure_for: timedelta) -> Conversation | None:
    if attempt.backend is None:
        return None
    try:
        return chat_for(attempt.backend, nudge.zone).read(attempt.conversation)
    except Obstacle as error:
        patience = CLOSED_AFTER if error.reason == Reason.NOT_LISTENING else GIVE_UP_AFTER
        if unsure_for > patience or (isinstance(error, BadStatus) and error.status in (404, 410)):
            return None
        raise


def _patience(nudge: Nudge) -> timedelta:
    """Some gateways store a message only with its reply, so its absence proves nothing at first."""
    return min(timedelta(seconds=reply_seconds()), timedelta(minutes=current_choices(nudge).interval_min))
