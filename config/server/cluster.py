"""Runs one django-q2 cluster in this process."""

import multiprocessing
import os
import signal
import sys
import uuid
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from django.utils import timezone
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.models import OrmQ

from config.server.jobs import ClusterName, queue_name


class Shape(NamedTuple):
    workers: int
    poll_seconds: float


# Nudges have workers of their own, so that a slow model call delays none.
CLUSTERS: dict[ClusterName, Shape] = {"main": Shape(2, 1), "nudges": Shape(4, 0.25)}
STUCK_SECONDS = 120


class FailFastSentinel(Sentinel):
    """A member that is killed may hold a lock of the shared queues for ever, and its replacement would
    wait on it. So the whole cluster ends, and the supervisor starts a new one."""

    def reincarnate(self, process: BaseProcess) -> None:
        if process.exitcode != 0:
            os._exit(1)
        super().reincarnate(process)

    def status(self) -> str:
        signal.alarm(STUCK_SECONDS)  # asked once a cycle; if the guard loop itself blocks, this ends it
        return super().status()


def run_cluster(name: ClusterName) -> None:
    # django-q2 reads its settings once, on import, and this process was forked after that.
    Conf.CLUSTER_NAME = queue_name(name)
    Conf.WORKERS = Conf.QUEUE_LIMIT = CLUSTERS[name].workers
    Conf.POLL = CLUSTERS[name].poll_seconds
    Conf.SCHEDULER = name == "main"
    if name == "nudges":
        Conf.RECYCLE = (
            sys.maxsize
        )  # its jobs leave threads waiting on backends, which recycling would wait for
    # Jobs that a dead cluster had fetched would otherwise wait out django-q2's `retry`.
    now = timezone.now()
    OrmQ.objects.filter(key=Conf.CLUSTER_NAME, lock__gt=now).update(lock=now)
    context = multiprocessing.get_context("fork")
    FailFastSentinel(context.Event(), context.Event(), uuid.uuid4())
