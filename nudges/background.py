"""Threads inside a django-q2 worker.

A nudge spends nearly all its time waiting for a model or a push service. If it held a worker
meanwhile, a few slow backends would make every other nudge late. So a job hands each row to a
thread. The threads take turns at a couple of database connections, and wait without one.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

logger = logging.getLogger(__name__)

_turns = threading.BoundedSemaphore(2)
_spare: list[BaseDatabaseWrapper] = []


class _Thread(threading.local):
    managed = False
    has_turn = False


_this = _Thread()


def start(work: Callable[[], None]) -> None:
    """Run `work` beside the caller."""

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
    """A stretch outside any transaction that waits. It changes nothing in threads that we did not start."""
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
        connections[DEFAULT_DB_ALIAS] = _spare_connection()
    else:
        _spare.append(connections[DEFAULT_DB_ALIAS])
        del connections[DEFAULT_DB_ALIAS]
        _turns.release()


def _spare_connection() -> BaseDatabaseWrapper:
    try:
        spare = _spare.pop()
    except IndexError:
        spare = connections.create_connection(DEFAULT_DB_ALIAS)
        spare.inc_thread_sharing()
    spare.close_if_unusable_or_obsolete()
    return spare
