"""Who may change facts. `writing` makes that safe; the lease only keeps two runs from doing the same work."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import psutil
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from knowledge.models import Lease
from knowledge.models.base import new_uid

SECONDS = 20
# No step takes this long, so a lease that ends later was stamped by a clock that ran fast.
LONGEST = timedelta(minutes=15)


@contextmanager
def writing() -> Iterator[None]:
    """A transaction in which nobody else changes facts or entities."""
    with transaction.atomic():
        Lease.objects.select_for_update().get_or_create(pk=1)
        yield


class LeaseHolder:
    """One run's hold on the lease."""

    def __init__(self) -> None:
        self.holder = new_uid()

    def take(self, seconds: float = 0) -> bool:
        """Take or keep the lease, for a batch and `seconds` more. False if a living run has it."""
        lease, _ = Lease.objects.get_or_create(pk=1)
        now = timezone.now()
        is_running = now < lease.expires_at < now + LONGEST
        if lease.holder not in ("", self.holder) and is_running and not _has_died(lease):
            return False
        unchanged = Q(pk=1, holder=lease.holder, expires_at=lease.expires_at)
        until = now + timedelta(seconds=SECONDS + seconds)
        return bool(
            Lease.objects.filter(unchanged).update(
                holder=self.holder, host=socket.gethostname(), pid=os.getpid(), expires_at=until
            )
        )

    def release(self) -> None:
        Lease.objects.filter(holder=self.holder).update(holder="")


def _has_died(lease: Lease) -> bool:
    return lease.host == socket.gethostname() and not psutil.pid_exists(lease.pid)
