"""The loop that starts checks and pushes as they fall due, and one check of one nudge."""

import logging
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache

from django.conf import settings
from django.db import connection
from django.utils import timezone

from config.hooks.client import local_server
from nudges.attempts import record_obstacle, send_nudge, settle_attempt
from nudges.backends.base import NotSent
from nudges.claims import LOOKAHEAD, Claim, claim, lease_for_queue, queue_rows, wait_until
from nudges.conversation import Choices
from nudges.models import Attempt, Delivery, Nudge, Timer
from nudges.pushes import deliver_reply
from nudges.reasons import FAULTS, Obstacle, Reason
from nudges.services import adopt_environment
from nudges.status import Look, active_choices, current_choices, look_at, storable
from nudges.timing import back_off

logger = logging.getLogger(__name__)

# In SQL because it runs every second for years, and building it costs the ORM ten times the query.
DUE = (
    "SELECT 0, nudge_id, run_at FROM nudges_timer WHERE run_at <= %s AND leased_until <= %s UNION ALL "
    "SELECT 1, id, run_at FROM nudges_delivery WHERE run_at <= %s AND leased_until <= %s ORDER BY 3"
)


def queue_due_work() -> None:
    _start_once()
    now = timezone.now()
    times = [connection.ops.adapt_datetimefield_value(moment) for moment in (now + LOOKAHEAD, now)]
    with connection.cursor() as cursor:
        cursor.execute(DUE, times * 2)
        rows = cursor.fetchall()
    queue_rows(Timer, [pk for table, pk, _run_at in rows if table == 0])
    queue_rows(Delivery, [pk for table, pk, _run_at in rows if table == 1])


@cache
def _start_once() -> None:
    adopt_environment(starting=True)


# The backend is polled even while nothing is due, since a reply brings the next nudge forward.
POLL = timedelta(seconds=60)
POLL_FOLLOWED = timedelta(seconds=20)
POLL_SHORTEST = timedelta(seconds=1)
LONGEST_BACK_OFF = timedelta(minutes=5)
PASSING = frozenset({Reason.BUSY, Reason.INTERRUPTED})


@dataclass
class Check:
    """What a check has learned so far."""

    nudge: Nudge
    choices: Choices | None = None
    look: Look | None = None
    obstacle: Obstacle | None = None


def check_nudge(nudge_id: int) -> None:
    with claim(Timer, nudge_id) as held:
        nudge = Nudge.objects.select_related("backend", "timer").filter(pk=nudge_id).first()
        if held is None or nudge is None:
            return
        if held.run_at != nudge.timer.due_at:  # a planned send uses the time to get ready
            wait_until(held.run_at)
        check = Check(nudge)
        try:
            _run(check, held)
        except Obstacle as obstacle:
            check.obstacle = obstacle
        except Exception:
            logger.exception("Checking nudge %s failed", nudge_id)
            check.obstacle = Obstacle(Reason.INTERNAL)
        failures = nudge.timer.failures + 1 if _is_retried(check.obstacle) else 0
        held.release(_next_check(check, failures), failures=failures, **_findings(check))


def refresh_status(nudge: Nudge) -> None:
    """Bring `nudge.timer` up to date in memory, without sending, for when no server has done it."""
    check = Check(nudge)
    try:
        check.look = look_at(nudge, active_choices(nudge))
    except Obstacle as obstacle:
        check.obstacle = obstacle
    for name, value in _findings(check).items():
        setattr(nudge.timer, name, value)


def _run(check: Check, held: Claim) -> None:
    nudge = check.nudge
    for request in nudge.attempts.filter(outcome=Attempt.Outcome.REQUESTED).order_by("id"):
        if timezone.now() - request.started_at <= Attempt.REQUEST_LIFETIME:
            _send_requested(nudge, request, held)
            return
        record_obstacle(request, Attempt.Outcome.NOT_SENT, Obstacle(Reason.INTERRUPTED))
    _settle_interrupted(nudge)
    check.choices = active_choices(nudge)
    look = look_at(nudge, check.choices)
    if look.due_within(LOOKAHEAD):
        send_nudge(nudge, check.choices, look, held, None)
        look = look_at(nudge, check.choices)
    check.look = look


def _send_requested(nudge: Nudge, request: Attempt, held: Claim) -> None:
    """The person's own request overrides timing and manners, and is tried only once."""
    obstacle = Obstacle(Reason.INTERNAL)
    try:
        _settle_interrupted(nudge)
        choices = current_choices(nudge)
        send_nudge(nudge, choices, look_at(nudge, choices), held, request)
    except Obstacle as error:
        obstacle = error
        raise
    finally:
        if nudge.attempts.filter(pk=request.pk, outcome=Attempt.Outcome.REQUESTED).exists():
            record_obstacle(request, Attempt.Outcome.NOT_SENT, obstacle)


def _settle_interrupted(nudge: Nudge) -> None:
    for attempt in nudge.attempts.filter(outcome__in=Attempt.UNDER_WAY):
        settle_attempt(attempt, nudge)


def _is_retried(obstacle: Obstacle | None) -> bool:
    return obstacle is not None and (obstacle.reason in FAULTS | PASSING or isinstance(obstacle, NotSent))


def _next_check(check: Check, failures: int) -> datetime | None:
    now, follows = timezone.now(), check.nudge.follow_settings
    reason = check.obstacle.reason if check.obstacle else None
    if reason == Reason.DISABLED:
        return None
    pause = POLL_FOLLOWED if follows else POLL
    if failures:
        return now + back_off(failures, longest=pause if follows or reason in PASSING else LONGEST_BACK_OFF)
    if not check.obstacle and not check.look:  # it only sent what the person asked for
        return now
    if check.choices:
        pause = min(pause, max(timedelta(minutes=check.choices.interval_min), POLL_SHORTEST))
    due_at = check.look.plan.due_at if check.look else None
    # A poll just before the due time would leave too little time to queue the send.
    return due_at if due_at and due_at <= now + pause + LOOKAHEAD else now + pause


def _findings(check: Check) -> dict[str, object]:
    found: dict[str, object] = {"checked_at": timezone.now(), "due_at": None, "detail": ""}
    if check.obstacle:
        detail = storable(check.obstacle.detail, check.nudge.backend)
        return found | {"reason": check.obstacle.reason, "detail": detail}
    if check.look is None:
        return found | {"reason": Reason.UNCHECKED}
    return found | {
        "reason": check.look.plan.reason,
        "due_at": check.look.plan.due_at,
        "conversation": check.look.conversation.id,
        "unanswered": check.look.silence.unanswered,
    }


POLL_SECONDS = 0.2


def follow_attempt(*, attempt: Attempt) -> Attempt:
    """Return once the attempt has ended and each push was tried. With no server, do the work here."""
    while attempt.outcome in (Attempt.Outcome.REQUESTED, Attempt.Outcome.SENDING):
        if not _server_runs():
            lease_for_queue(Timer, [attempt.nudge_id])
            check_nudge(attempt.nudge_id)
        time.sleep(POLL_SECONDS)
        attempt.refresh_from_db()
    untried = attempt.deliveries.filter(state=Delivery.State.PENDING, tries=0)
    while ids := list(untried.filter(run_at__lte=timezone.now()).values_list("pk", flat=True)):
        if not _server_runs():
            lease_for_queue(Delivery, ids)
            for delivery_id in ids:
                deliver_reply(delivery_id)
        time.sleep(POLL_SECONDS)
    return attempt


def _server_runs() -> bool:
    return local_server(str(settings.DATA_DIR)) is not None
