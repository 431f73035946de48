"""Background jobs and loops. It may run twice or never, so it works from stored state."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Literal

from django.conf import settings
from django.db import connection, transaction
from django_q.models import Schedule
from django_q.tasks import async_task

logger = logging.getLogger(__name__)

ClusterName = Literal["main", "nudges"]

_schedules: dict[str, int] = {}


def queue_name(cluster: ClusterName) -> str:
    name = str(settings.Q_CLUSTER["name"])
    return name if cluster == "main" else f"{name}-{cluster}"


def enqueue(function: str, *ids: int | str, cluster: ClusterName = "main") -> None:
    """Run the function of this dotted name in a worker, once the current transaction has committed."""
    transaction.on_commit(partial(async_task, function, *ids, cluster=queue_name(cluster)), robust=True)


def schedule(function: str, *, minutes: int) -> None:
    """Declare, in an app's `ready()`, a job that repeats."""
    _schedules[function] = minutes


@transaction.atomic
def store_schedules() -> None:
    """Make django-q2's table match the declared schedules. Those that a person added stay."""
    Schedule.objects.filter(name__startswith="familiar:").exclude(func__in=_schedules).delete()
    for function, minutes in _schedules.items():
        values = {"func": function, "schedule_type": Schedule.MINUTES, "minutes": minutes}
        if not Schedule.objects.filter(name=f"familiar:{function}").update(**values):
            Schedule.objects.create(name=f"familiar:{function}", **values)


PAUSE_AFTER_FAILURE = 3

_loops: list[tuple[Callable[[], object], float]] = []


def register(function: Callable[[], object], *, seconds: float) -> None:
    _loops.append((function, seconds))


def start_loops() -> None:
    for function, seconds in _loops:
        threading.Thread(target=_repeat, args=(function, seconds), daemon=True).start()


def _repeat(function: Callable[[], object], seconds: float) -> None:
    while True:
        try:
            function()
        except Exception:
            logger.exception("%s failed, and will be tried again", function.__name__)
            connection.close()
            time.sleep(PAUSE_AFTER_FAILURE)
        time.sleep(seconds)
