"""The two parts that the supervisor runs: the web server with the loops, and the django-q2 cluster.

The cluster's five processes would be a third of a resting server's memory. So it ends when it has
no work, and the web process asks for another when a job is queued.
"""

import ctypes
import multiprocessing
import os
import signal
import socket
import sys
import uuid
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

from django.conf import settings
from django_q.brokers import get_broker
from django_q.cluster import Sentinel
from django_q.scheduler import scheduler
from waitress.server import create_server

from config.server.jobs import register, start_loops, take_over_queue
from config.wsgi import application

THREADS = 24  # a streamed chat reply holds one for as long as it lasts
STUCK_SECONDS = 120
M_ARENA_MAX = -8  # from glibc's malloc.h


def web_server(listener: socket.socket) -> Any:
    return create_server(
        application,
        sockets=[listener],
        threads=THREADS,
        ident="familiar",
        connection_limit=500,
        asyncore_use_poll=True,
        # Twice the limit, so that a body somewhat over it gets the API's own clear refusal.
        max_request_body_size=2 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        # Bodies stay in memory: waitress would put a large one, not yet redacted, in a temporary file.
        inbuf_overflow=2 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        clear_untrusted_proxy_headers=not settings.PUBLIC_URL,
    )


def run_web(listener: socket.socket, ask_for_cluster: Callable[[], object]) -> None:
    broker = get_broker()

    def watch_queue() -> None:
        if broker.queue_size() or broker.lock_size():
            ask_for_cluster()

    register(watch_queue, seconds=1)
    register(scheduler, seconds=30, at_once=False)
    # glibc would give each thread a heap of its own, though the GIL lets few of them allocate at once.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)
    server = web_server(listener)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # waitress then finishes the requests it has
    # A hook gives up the GIL at each query, and by default would wait 5 ms to get it back from a search.
    sys.setswitchinterval(0.00005)
    start_loops()
    server.run()


class BriefSentinel(Sentinel):
    def reincarnate(self, process: BaseProcess) -> None:
        # A member that is killed may hold a lock of the shared queues for ever, and its replacement
        # would wait on it. So the whole cluster ends.
        if process.exitcode != 0:
            os._exit(1)
        super().reincarnate(process)

    def status(self) -> str:
        signal.alarm(STUCK_SECONDS)  # asked once a cycle; if the guard loop itself blocks, this ends it
        # Redis cannot count the jobs that are running, so with it the cluster stays.
        if self.broker.queue_size() == 0 and self.broker.lock_size() == 0:
            self.stop_event.set()
        return super().status()


def run_cluster(*, follows_clean_end: bool) -> None:
    if not follows_clean_end:  # otherwise a job that is taken is another server's
        take_over_queue()
    context = multiprocessing.get_context("fork")
    BriefSentinel(context.Event(), context.Event(), uuid.uuid4())
