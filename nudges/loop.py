"""Queues checks and pushes as they fall due. django-q2's own scheduler would be up to 30 s late."""

from functools import cache

from django.db import connection
from django.utils import timezone

from nudges.models import Delivery, Timer
from nudges.services.adopting import adopt_environment
from nudges.services.claims import LOOKAHEAD, queue_rows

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
