"""The loop that watches conversations, the jobs that it starts for due nudges and pushes, and one check.

Watching is a request a minute for each nudge. It stays in the web process, so that no cluster runs meanwhile.
"""

import logging
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial

from django.conf import settings
from django.db.models import Model
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from config import options
from config.hooks.delivery import local_server
from config.server.clusters import prepare_lane
from nudges import claims
from nudges.attempts import record_obstacle, record_outage, send_nudge, settle_attempt
from nudges.backends.base import NotSent
from nudges.backends.claude_code import publish_projects
from nudges.chat import reminding, turns
from nudges.claims import LOOKAHEAD, Claim, claim, due_rows, leased, take_over, wait_until
from nudges.conversation import Choices
from nudges.models import (
    Attempt,
    Backend,
    ChatConversation,
    Claimable,
    Delivery,
    LiveConversation,
    Nudge,
    Timer,
    Turn,
)
from nudges.pushes import deliver_reply
from nudges.reasons import FAULTS, Obstacle, Reason
from nudges.services import adopt_environment
from nudges.status import Look, active_choices, current_choices, look_at, storable
from nudges.timing import back_off

logger = logging.getLogger(__name__)

# Each thread opens a database connection, so a backlog is taken up over several seconds.
MOST_STARTS = 16
WARM_UP = timedelta(seconds=30)  # a cluster takes seconds to start, and most on Windows
SEND_JOB, PUSH_JOB = "nudges.loop.send_due_nudge", "nudges.loop.push_reply"
CLOCK_SKEW = timedelta(minutes=2)


def start_due_work() -> None:
    """Runs every second in the web process."""
    _start_once()
    now = timezone.now()
    if Timer.objects.filter(due_at__range=(now, now + WARM_UP)).exclude(run_at=None).exists():
        prepare_lane(SEND_JOB)
    for held in _claim_due(Timer):
        claims.start_thread(partial(run_claimed, held, only_watch=True))
    for held in _claim_due(Delivery):
        held.hand_to(PUSH_JOB)


def _claim_due(model: type[Claimable]) -> list[Claim]:
    due = list(due_rows(model).order_by("run_at").values_list("pk", flat=True)[:MOST_STARTS])
    return [held for pk in due if (held := claim(model, pk))]


def send_due_nudge(pk: int) -> None:
    """The job that sends a nudge and stores its reply."""
    if held := take_over(Timer, pk):
        run_claimed(held)


def push_reply(pk: int) -> None:
    """The job that pushes one reply to one channel."""
    if held := take_over(Delivery, pk):
        run_claimed(held)


def run_claimed(held: Claim, *, only_watch: bool = False) -> None:
    language = options.current().language
    with leased(held.row), translation.override("en" if language == "auto" else language):
        if held.row.model is Timer:
            check_nudge(held, only_watch=only_watch)
        else:
            deliver_reply(held)


@cache
def _start_once() -> None:
    turns.fail_interrupted_turns()
    adopt_environment(starting=True)


def keep_house() -> None:
    _follow_the_clock_back()
    turns.end_quiet_conversations()
    publish_projects()  # saving a nudge publishes at once; this brings in what another server saved


def _follow_the_clock_back() -> None:
    """Each check stamps its lease, so one far ahead shows that the clock ran fast and was corrected."""
    now = timezone.now()
    ahead = now + CLOCK_SKEW
    if not Timer.objects.filter(leased_until__gt=ahead).exists():
        return
    stamps: dict[type[Model], tuple[str, ...]] = {
        Attempt: ("started_at", "finished_at", "follows"),
        Turn: ("asked_at", "replied_at", "leased_until"),
        Backend: ("spoken_at",),
        ChatConversation: ("updated_at",),
        LiveConversation: ("active_at", "person_at", "nudged_at", "replied_at", "waiter_seen_at"),
    }
    for model, names in stamps.items():
        for name in names:
            model._default_manager.filter(**{f"{name}__gt": ahead}).update(**{name: now})
    for rows in (Delivery.objects.exclude(run_at=None), Timer.objects.all()):
        rows.filter(leased_until__gt=ahead).update(run_at=now, leased_until=now)


# The backend is polled even while nothing is due, since a reply brings the next nudge forward.
POLL = timedelta(seconds=60)
POLL_FOLLOWED = timedelta(seconds=20)
POLL_SHORTEST = timedelta(seconds=1)
LONGEST_BACK_OFF = timedelta(minutes=5)
PASSING = frozenset({Reason.BUSY, Reason.INTERRUPTED, Reason.UNSURE})


@dataclass
class Check:
    """What a check has learned so far."""

    nudge: Nudge
    only_watch: bool = False
    needs_job: bool = False
    choices: Choices | None = None
    look: Look | None = None
    obstacle: Obstacle | None = None


def check_nudge(held: Claim, *, only_watch: bool = False) -> None:
    """Finish what was interrupted, send what is due, and plan the next check.

    With `only_watch`, a check that finds something to send is left to a job, which begins it again.
    """
    nudge = Nudge.objects.select_related("backend", "timer").filter(pk=held.pk).first()
    if nudge is None:
        return
    if nudge.is_reminder:
        if only_watch and reminding.is_due(nudge):
            held.hand_to(SEND_JOB)
        else:
            reminding.check_reminder(nudge, held)
        return
    if held.run_at != nudge.timer.due_at:  # a planned send uses the time to get ready
        wait_until(held.run_at)
    check = Check(nudge, only_watch)
    try:
        _run(check, held)
    except Obstacle as obstacle:
        check.obstacle = obstacle
    except Exception:
        logger.exception("Checking nudge %s failed", nudge.pk)
        check.obstacle = Obstacle(Reason.INTERNAL)
    if check.needs_job:
        held.hand_to(SEND_JOB)
        return
    if check.obstacle and check.obstacle.reason in FAULTS and _may_be_due(nudge):
        record_outage(nudge, check.obstacle)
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
            check.needs_job = check.only_watch
            if not check.only_watch:
                _send_requested(nudge, request, held)
            return
        record_obstacle(request, Attempt.Outcome.NOT_SENT, Obstacle(Reason.INTERRUPTED))
    _settle_interrupted(nudge)
    check.choices = active_choices(nudge)
    look = look_at(nudge, check.choices)
    if look.due_within(LOOKAHEAD) and check.only_watch and not look.conversation.busy:
        check.needs_job = True
    elif look.due_within(LOOKAHEAD):  # which refuses a busy conversation at once
        send_nudge(nudge, check.choices, look, held, None)
        look = look_at(nudge, check.choices)
    check.look = look


def _send_requested(nudge: Nudge, request: Attempt, held: Claim) -> None:
    """The person's own request overrides timing and manners, and is tried only once."""
    obstacle = Obstacle(Reason.INTERNAL)
    try:
        _settle_interrupted(nudge, hurried=True)
        choices = current_choices(nudge)
        send_nudge(nudge, choices, look_at(nudge, choices), held, request)
    except Obstacle as error:
        obstacle = error
        raise
    finally:
        if nudge.attempts.filter(pk=request.pk, outcome=Attempt.Outcome.REQUESTED).exists():
            record_obstacle(request, Attempt.Outcome.NOT_SENT, obstacle)


def _settle_interrupted(nudge: Nudge, *, hurried: bool = False) -> None:
    for attempt in nudge.attempts.filter(outcome__in=Attempt.UNDER_WAY):
        settle_attempt(attempt, nudge, hurried=hurried)


def _may_be_due(nudge: Nudge) -> bool:
    """By the last check that could read the conversation."""
    timer, now = nudge.timer, timezone.now()
    capped = nudge.max_unanswered is not None and timer.unanswered >= nudge.max_unanswered
    held = capped or not nudge.enabled or nudge.snoozing or nudge.quiet.covers(now)
    return not held and (timer.due_at is None or timer.due_at <= now + LOOKAHEAD)


def _is_retried(obstacle: Obstacle | None) -> bool:
    return obstacle is not None and (obstacle.reason in FAULTS | PASSING or isinstance(obstacle, NotSent))


def _next_check(check: Check, failures: int) -> datetime | None:
    now, follows = timezone.now(), check.nudge.follow_settings
    reason = check.obstacle.reason if check.obstacle else None
    if reason == Reason.DISABLED:
        return None
    pause = POLL_FOLLOWED if follows else POLL
    if failures:
        wait = back_off(failures, longest=pause if follows or reason in PASSING else LONGEST_BACK_OFF)
        return now + max(wait, (check.obstacle and check.obstacle.pause) or wait)
    if not check.obstacle and not check.look:  # it only sent what the person asked for
        return now
    if check.choices:
        pause = min(pause, max(timedelta(minutes=check.choices.interval_min), POLL_SHORTEST))
    due_at = check.look.plan.due_at if check.look else None
    # A poll just before the due time would leave too little time to get ready.
    return due_at if due_at and due_at <= now + pause + LOOKAHEAD else now + pause


def _findings(check: Check) -> dict[str, object]:
    found: dict[str, object] = {"checked_at": timezone.now(), "due_at": None, "detail": ""}
    if check.obstacle:
        detail = storable(check.obstacle.detail, check.nudge.backend)
        due_at = check.nudge.timer.due_at
        if check.obstacle.reason in FAULTS and due_at and due_at > timezone.now():
            found["due_at"] = due_at  # so that the history can tell when the fault begins to hold it up
        return found | {"reason": check.obstacle.reason, "detail": detail}
    if check.look is None:
        return found | {"reason": Reason.UNCHECKED}
    if check.look.plan.reason == "max_per_day":
        found["detail"] = _("at most %d a day") % check.nudge.max_per_day
    return found | {
        "reason": check.look.plan.reason,
        "due_at": check.look.plan.due_at,
        "conversation": check.look.conversation.id,
        "unanswered": check.look.silence.unanswered,
    }


def follow_attempt(*, attempt: Attempt) -> Attempt:
    """Return once the attempt has ended and each push was tried. With no server, do the work here."""
    while attempt.outcome in (Attempt.Outcome.REQUESTED, Attempt.Outcome.SENDING):
        _run_unless_served(Timer, attempt.nudge_id)
        attempt.refresh_from_db()
    untried = attempt.deliveries.filter(state=Delivery.State.PENDING, tries=0)
    while delivery := untried.filter(run_at__lte=timezone.now()).first():
        _run_unless_served(Delivery, delivery.pk)
    return attempt


def _run_unless_served(model: type[Claimable], pk: int) -> None:
    if local_server(str(settings.DATA_DIR)) is None and (held := claim(model, pk)):
        run_claimed(held)
    else:
        time.sleep(0.2)
