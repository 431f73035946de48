"""Background jobs, through django-q2. A job may run twice or not at all: it works from stored state."""

from functools import partial
from typing import Literal

from django.conf import settings
from django.db import transaction
from django_q.models import Schedule
from django_q.tasks import async_task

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
