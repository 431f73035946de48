"""Sending a nudge at most once, and recording what became of it, even after a crash."""

from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from config.database.engines import shrink
from nudges.backends import chat_for
from nudges.backends.base import NotSent, ReplyFailed
from nudges.claims import Claim, wait_until
from nudges.conversation import LONGEST_REPLY, Choices, Conversation, declines
from nudges.environment import reply_seconds
from nudges.http import BadStatus
from nudges.models import Attempt, Backend, LiveConversation, Nudge
from nudges.placeholders import MEMORY, names_in
from nudges.pushes import queue_deliveries
from nudges.reasons import FAULTS, Obstacle, Reason
from nudges.replies import without_mark, without_reasoning
from nudges.status import Look, active_choices, compose_message, current_choices, look_at, storable


def send_nudge(nudge: Nudge, choices: Choices, look: Look, held: Claim, request: Attempt | None) -> None:
    """Send the nudge that `look` found nearly due, or that the person asked for, unless things change."""
    if look.conversation.busy:
        raise Obstacle(Reason.BUSY)
    attempt = request or Attempt(nudge=nudge, due_at=look.plan.due_at)
    send_at = max(timezone.now(), attempt.due_at or attempt.started_at)
    draft = compose_message(nudge, choices.message, look.silence, send_at)
    attempt.backend, attempt.conversation = nudge.backend, look.conversation.id
    attempt.message, attempt.detail = draft.message, "; ".join(draft.notes)
    attempt.topics = draft.topics
    attempt.holds_memory = nudge.backend.kind == Backend.Kind.CHAT or bool(names_in(choices.message) & MEMORY)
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
        with transaction.atomic():
            if _still_exists(nudge):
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
    others = Attempt.objects.filter(
        backend=attempt.backend, conversation=attempt.conversation, nudge__repeat=""
    )
    # An edit or a snooze asks for a new check, and so moves `run_at`: what we hold is then stale.
    unchanged = held.row if attempt.manual else held.row.filter(run_at=held.run_at)
    try:
        with transaction.atomic():
            if not unchanged.update(reason=Reason.SENDING, detail=""):
                return False
            attempt.save()
            if others.filter(arrived=True, finished_at__gte=look.taken_at).exists():
                raise Obstacle(Reason.BUSY, _("another nudge has just been sent there"))
    except IntegrityError:
        raise Obstacle(Reason.BUSY, _("another nudge is being sent there")) from None
    return True


def _transmit(attempt: Attempt, nudge: Nudge) -> None:
    def arrived() -> None:
        Attempt.objects.filter(pk=attempt.pk).update(arrived=True)

    try:
        reply = chat_for(nudge.backend, nudge.zone).send(attempt, arrived)
    except ReplyFailed as error:
        record_obstacle(attempt, Attempt.Outcome.FAILED, error)
    except Obstacle as error:
        outcome = Attempt.Outcome.NOT_SENT if isinstance(error, NotSent) else Attempt.Outcome.UNSURE
        record_obstacle(attempt, outcome, error)
        if outcome == Attempt.Outcome.NOT_SENT and not attempt.manual:
            _drop_earlier_try(attempt)
        raise
    else:
        record_reply(attempt, reply)


def _drop_earlier_try(attempt: Attempt) -> None:
    """Keep one row for a nudge that is turned down again and again: the latest, with the latest cause."""
    earlier = Attempt.objects.filter(nudge=attempt.nudge_id, pk__lt=attempt.pk).first()
    was_turned_down = (
        earlier and earlier.outcome == Attempt.Outcome.NOT_SENT and earlier.reason != Reason.SPOKEN
    )
    if earlier and was_turned_down and not earlier.manual:
        earlier.delete()


def _still_exists(nudge: Nudge) -> bool:
    """Call it in a transaction. The nudge then cannot be deleted until that ends."""
    return bool(Nudge.objects.select_for_update().filter(pk=nudge.pk).values_list("pk"))


GIVE_UP_AFTER = timedelta(hours=1)
# Long enough for a live conversation's waiter to find a restarted server.
CLOSED_AFTER = timedelta(minutes=1)


def settle_attempt(attempt: Attempt, nudge: Nudge, *, hurried: bool = False) -> None:
    """End the attempt by what its conversation shows, or raise the Obstacle that keeps it open.

    A person who asks for a nudge is `hurried`: they need not wait for one that left no trace.
    """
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
    traceless = answers is None and not attempt.arrived
    if last and last.error:
        record_obstacle(attempt, Attempt.Outcome.FAILED, Obstacle(Reason.REPLY_FAILED, last.error))
    elif last and last.text:
        record_reply(attempt, last.text)
    elif (conversation.busy or not (hurried and traceless)) and unsure_for < (
        GIVE_UP_AFTER if conversation.busy else _patience(nudge)
    ):
        raise Obstacle(Reason.UNSURE)
    elif traceless:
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
        missing = isinstance(error, BadStatus) and error.status in (404, 410)
        if unsure_for > patience or missing or error.reason == Reason.NO_CONVERSATION:
            return None
        raise


def _patience(nudge: Nudge) -> timedelta:
    """Some gateways store a message only with its reply, so its absence proves nothing at first."""
    return min(timedelta(seconds=reply_seconds()), timedelta(minutes=current_choices(nudge).interval_min))


def record_reply(attempt: Attempt, reply: str) -> None:
    reply = storable(without_mark(without_reasoning(reply)), attempt.backend, LONGEST_REPLY)
    outcome = Attempt.Outcome.NO_REPLY if declines(reply) else Attempt.Outcome.REPLIED
    with transaction.atomic():
        if _move(attempt, outcome, reply=reply, arrived=True, reason="") and not declines(reply):
            queue_deliveries(attempt)


def record_obstacle(attempt: Attempt, outcome: Attempt.Outcome, obstacle: Obstacle) -> None:
    arrival = {"arrived": True} if outcome == Attempt.Outcome.FAILED else {}
    detail = storable(obstacle.detail, attempt.backend)
    _move(attempt, outcome, reason=obstacle.reason, detail=detail, **arrival)


@transaction.atomic
def record_outage(nudge: Nudge, obstacle: Obstacle) -> None:
    """Keep one row for as long as faults keep a nudge from going out."""
    last = nudge.attempts.first()
    if last and last.outcome == Attempt.Outcome.NOT_SENT and last.reason in FAULTS and not last.manual:
        detail = storable(obstacle.detail, nudge.backend)
        nudge.attempts.filter(pk=last.pk).update(reason=obstacle.reason, detail=detail)
        return
    is_told = last is not None and (
        last.outcome in Attempt.OPEN
        or (last.outcome, last.reason) == (Attempt.Outcome.NOT_SENT, obstacle.reason)
    )
    if not is_told and _still_exists(nudge):
        nudge.attempts.create(
            backend=nudge.backend,
            conversation=nudge.conversation or nudge.timer.conversation,
            outcome=Attempt.Outcome.NOT_SENT,
            reason=obstacle.reason,
            detail=storable(obstacle.detail, nudge.backend),
            due_at=nudge.timer.due_at,
            finished_at=timezone.now(),
        )


def _move(attempt: Attempt, outcome: Attempt.Outcome, **fields: object) -> bool:
    """A stalled worker and the one that took over may both get here. Only the first ends the attempt."""
    still_open = Attempt.objects.filter(pk=attempt.pk, outcome__in=Attempt.OPEN)
    return bool(still_open.update(outcome=outcome, finished_at=timezone.now(), **fields))


# Counted apart, so that a backend that refuses for weeks cannot push out the nudges that were sent.
KEPT_SENT = 1000
KEPT_UNSENT = 200
FORGET_AFTER = timedelta(days=30)
BATCH = 500


def prune_history() -> None:
    for nudge in Nudge.objects.all():
        for arrived, kept in ((True, KEPT_SENT), (False, KEPT_UNSENT)):
            ended = nudge.attempts.filter(arrived=arrived).exclude(outcome__in=Attempt.OPEN)
            while batch := list(ended.order_by("-id").values_list("pk", flat=True)[kept : kept + BATCH]):
                Attempt.objects.filter(pk__in=batch).delete()
    long_ago = timezone.now() - FORGET_AFTER
    LiveConversation.objects.filter(active_at__lt=long_ago).exclude(waiter_seen_at__gte=long_ago).delete()
    Nudge.objects.reminders().filter(remind_at=None, timer__checked_at__lt=long_ago).delete()
    shrink()
