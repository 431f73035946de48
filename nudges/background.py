"""Threads inside a django-q2 worker.

A nudge spends nearly all its time waiting for a model or a push service. If it held a worker
meanwhile, a few slow backends would make every other nudge late. So a job hands each row to a
thread, and only a couple of threads work at once: the rest wait without a database connection.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection

logger = logging.getLogger(__name__)

_turns = threading.BoundedSemaphore(2)


class _Thread(threading.local):
    managed = False
    has_turn = False


_this = _Thread()


def start(work: Callable[[], None]) -> None:
    """Run `work` beside the caller. Not a daemon: a worker that retires finishes its sends first."""

    def run() -> None:
        _this.managed = True
        try:
            with working():
                work()
        except Exception:
            logger.exception("Nudge work failed; it runs again when its claim lapses")

    threading.Thread(target=run, name="nudge").start()


@contextmanager
def working() -> Iterator[None]:
    """A stretch that may use the database."""
    with _turn(True):
        yield


@contextmanager
def waiting() -> Iterator[None]:
    """A stretch that waits for something outside. It changes nothing in threads that we did not start."""
    with _turn(False):
        yield


def sleep(seconds: float) -> None:
    if seconds > 0:
        with waiting():
            time.sleep(seconds)


@contextmanager
def _turn(wanted: bool) -> Iterator[None]:
    before = _this.has_turn
    _set_turn(wanted)
    try:
        yield
    finally:
        _set_turn(before)


def _set_turn(wanted: bool) -> None:
    if not _this.managed or _this.has_turn == wanted:
        return
    _this.has_turn = wanted
    if wanted:
        _turns.acquire()
        return
    try:
        connection.close()
    finally:
        _turns.release()
