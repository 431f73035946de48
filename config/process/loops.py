"""Light functions that the web process repeats, for work that cannot wait for django-q2's 30 s tick."""

import logging
import threading
import time
from collections.abc import Callable

from django.db import connection

logger = logging.getLogger(__name__)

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
