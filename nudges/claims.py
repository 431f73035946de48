"""Making sure that one worker, on one server, runs a due row.

The loop leases a row while its job is queued. The job then puts its name on the lease and keeps
renewing it. If any process dies, the lease lapses and the loop queues the row again.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django.db import DatabaseError
from django.db.models import Case, DateTimeField, F, QuerySet, Value, When
from django.utils import timezone

from config.server.jobs import enqueue
from nudges import background
from nudges.models import Claimable, Delivery, Timer

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=12)
# Rows are queued this early and wait out the rest in their thread, which hides the queue's delay.
LOOKAHEAD = timedelta(seconds=4)


JOBS: dict[type[Claimable], str] = {
    Timer: "nudges.jobs.check_nudges",
    Delivery: "nudges.jobs.deliver_replies",
}
# Small, so that many rows that fall due together spread over the workers.
ROWS_PER_JOB = 5


def queue_rows(model: type[Claimable], ids: list[int]) -> None:
    for start in range(0, len(ids), ROWS_PER_JOB):
        batch = ids[start : start + ROWS_PER_JOB]
        lease_for_queue(model, batch)
        enqueue(JOBS[model], *batch, cluster="nudges")


def lease_for_queue(model: type[Claimable], ids: list[int]) -> None:
    """Keep the loops from queueing these rows again. Two loops may race: the claim decides."""
    now = timezone.now()
    model._default_manager.filter(pk__in=ids, leased_until__lte=now).update(
        holder="", leased_until=now + LEASE
    )


@dataclass(frozen=True)
class Claim:
    row: QuerySet[Any]
    run_at: datetime

    def renew(self) -> bool:
        """False if another worker has taken over."""
        return bool(self.row.update(leased_until=timezone.now() + LEASE))

    def release(self, run_at: datetime | None, **found: object) -> None:
        """Store what was found and when to run again, unless someone has asked for a run meanwhile."""
        next_run = Case(When(run_at=self.run_at, then=Value(run_at, DateTimeField())), default=F("run_at"))
        self.row.update(holder="", leased_until=timezone.now(), run_at=next_run, **found)


@contextmanager
def claim(model: type[Claimable], pk: int) -> Iterator[Claim | None]:
    """Hold a row that is due within LOOKAHEAD; None if it is not, or someone else holds it."""
    now, holder = timezone.now(), uuid4().hex
    row = model._default_manager.filter(pk=pk)
    row.filter(holder="", run_at__lte=now + LOOKAHEAD).update(holder=holder, leased_until=now + LEASE)
    run_at = row.filter(holder=holder).values_list("run_at", flat=True).first()
    if run_at is None:
        yield None
        return
    held, done = Claim(row.filter(holder=holder), run_at), threading.Event()
    background.start(lambda: _keep_alive(held, done))
    try:
        yield held
    finally:
        done.set()


def wait_until(moment: datetime) -> None:
    """Wait out what is left of the LOOKAHEAD."""
    background.sleep(min(moment - timezone.now(), LOOKAHEAD).total_seconds())


def _keep_alive(held: Claim, done: threading.Event) -> None:
    with background.waiting():
        while not done.wait(LEASE.total_seconds() / 3):
            try:
                with background.working():
                    held.renew()
            except DatabaseError as error:
                logger.warning("A nudge's claim could not be renewed: %s", error)
