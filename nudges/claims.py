"""Making sure that one job, on one server, runs a due row.

Whoever wins a conditional update holds the row, and keeps renewing its lease. The web process claims what
is due and hands it to a django-q2 job. If either dies, the lease lapses and the row is due again.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import uuid4

from django.db import DatabaseError, connection
from django.db.models import Case, DateTimeField, F, QuerySet, Value, When
from django.utils import timezone

from config.server.clusters import run_promptly
from nudges.environment import reply_seconds
from nudges.models import Claimable

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=12)
QUEUED = "queued"  # the holder of a row that waits for its job
SPARE_SECONDS = 300  # for all that a job does besides waiting for the reply
# Rows are taken this early, so that a nudge is ready when it falls due.
LOOKAHEAD = timedelta(seconds=4)


@dataclass(frozen=True)
class Claim:
    pk: int
    row: QuerySet[Any]  # empty once another has taken over
    run_at: datetime

    def hand_to(self, job: str) -> None:
        """Have a worker call the function of this dotted name with the row's key, to `take_over`."""
        if self.row.update(holder=QUEUED, leased_until=timezone.now() + LEASE):
            run_promptly(job, self.pk, seconds=round(reply_seconds()) + SPARE_SECONDS)

    def release(self, run_at: datetime | None, **found: object) -> None:
        """Store what was found and when to run again, unless someone has asked for a run meanwhile."""
        next_run = Case(When(run_at=self.run_at, then=Value(run_at, DateTimeField())), default=F("run_at"))
        self.row.update(holder="", leased_until=timezone.now(), run_at=next_run, **found)


def due_rows(model: type[Claimable]) -> QuerySet[Any]:
    now = timezone.now()
    return model._default_manager.filter(run_at__lte=now + LOOKAHEAD, leased_until__lte=now)


def claim(model: type[Claimable], pk: int) -> Claim | None:
    """None if the row is not due, or someone else holds it."""
    return _take(model, pk, due_rows(model))


def take_over(model: type[Claimable], pk: int) -> Claim | None:
    """For a job. None if another job was first."""
    return _take(model, pk, model._default_manager.filter(holder=QUEUED))


def _take(model: type[Claimable], pk: int, available: QuerySet[Any]) -> Claim | None:
    holder = uuid4().hex
    available.filter(pk=pk).update(holder=holder, leased_until=timezone.now() + LEASE)
    row = model._default_manager.filter(pk=pk, holder=holder)
    run_at = row.values_list("run_at", flat=True).first()
    return Claim(pk, row, run_at) if run_at else None


@contextmanager
def leased(row: QuerySet[Any]) -> Iterator[None]:
    """Keep renewing the row's `leased_until`."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE.total_seconds() / 3):
            try:
                row.update(leased_until=timezone.now() + LEASE)
            except DatabaseError as error:
                logger.warning("A lease could not be renewed: %s", error)
            free_connection()

    start_thread(renew)
    try:
        yield
    finally:
        done.set()


def start_thread(work: Callable[[], None]) -> None:
    """For waiting on a backend outside any job. A pool of threads would fill up with those that hang."""

    def run() -> None:
        try:
            work()
        except Exception:
            logger.exception("Nudge work failed; it is taken up again when its lease lapses")
        finally:
            connection.close()

    threading.Thread(target=run, name="nudge", daemon=True).start()


def free_connection() -> None:
    """Call it before a long wait, or many waiting threads would use up PostgreSQL's connections."""
    if not connection.in_atomic_block:
        connection.close()


def sleep(seconds: float) -> None:
    if seconds > 0:
        free_connection()
        time.sleep(seconds)


def wait_until(moment: datetime) -> None:
    """Wait out what is left of the LOOKAHEAD."""
    sleep(min(moment - timezone.now(), LOOKAHEAD).total_seconds())
