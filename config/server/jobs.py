"""Background work: django-q2 jobs, and light loops in the web process for what cannot wait its turn.

A job may run twice or not at all. So it works from stored state, and a loop or schedule catches up on it.
"""

import logging
import threading
import time
from datetime import timedelta
from functools import partial

from django.db import connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from django_q.conf import Conf
from django_q.models import OrmQ, Schedule
from django_q.tasks import async_task

from config.extending import Loop, additions

logger = logging.getLogger(__name__)

PAUSE_AFTER_FAILURE = 3


def enqueue(function: str, *ids: int | str) -> None:
    """Run the function of this dotted name in a worker, once the current transaction has committed."""
    transaction.on_commit(partial(async_task, function, *ids), robust=True)


def title_of(function: str) -> str:
    """Return what a job does, in the active language."""
    titles = {job.name: job.title for job in additions().jobs} | {"os.getpid": _("The doctor's test job")}
    return str(titles.get(function) or _("Another job: %s") % function)


@transaction.atomic
def store_schedules() -> None:
    """Make django-q2's table match the declared schedules. Those that a person added stay."""
    schedules = {job.name: job.minutes for job in additions().jobs if job.minutes}
    Schedule.objects.filter(name__startswith="familiar:").exclude(func__in=schedules).delete()
    for function, minutes in schedules.items():
        values = {"func": function, "schedule_type": Schedule.MINUTES, "minutes": minutes}
        if not Schedule.objects.filter(name=f"familiar:{function}").update(**values):
            Schedule.objects.create(name=f"familiar:{function}", **values)


def drop_unknown_jobs() -> None:
    """An earlier release may have queued a function that is gone. A loop or schedule finds its work again."""
    for job in OrmQ.objects.filter(key=Conf.CLUSTER_NAME):
        try:
            import_string(job.func() or "")
        except ImportError:
            job.delete()


def follow_clock() -> None:
    """Bring back what a clock that ran fast, and was then corrected, left waiting in the future."""
    now = timezone.now()
    for row in Schedule.objects.filter(name__startswith="familiar:", next_run__gt=now):
        if row.next_run > now + timedelta(minutes=row.minutes + 1):
            Schedule.objects.filter(pk=row.pk).update(next_run=now)
    # A job that a worker has taken is locked until its `retry`, and never longer.
    if (stuck := OrmQ.objects.filter(lock__gt=now + timedelta(seconds=Conf.RETRY + 60))).exists():
        stuck.update(lock=now)


def start_loops(loops: list[Loop]) -> None:
    for loop in loops:
        threading.Thread(target=_repeat, args=[loop], daemon=True).start()


def _repeat(loop: Loop) -> None:
    time.sleep(0 if loop.at_once else loop.seconds)
    while True:
        try:
            loop.function()
        except Exception:
            logger.exception("%s failed, and will be tried again", loop.function.__name__)
            connection.close()
            time.sleep(PAUSE_AFTER_FAILURE)
        time.sleep(loop.seconds)
