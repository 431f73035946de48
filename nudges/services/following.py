"""Seeing a requested nudge through to its end, for a caller who waits."""

import time

from django.conf import settings
from django.utils import timezone

from config.hooks.client import local_server
from nudges.models import Attempt, Delivery, Timer
from nudges.services.checking import check_nudge
from nudges.services.claims import lease_for_queue
from nudges.services.delivering import deliver_reply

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
