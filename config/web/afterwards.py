"""Work that is done once the answer has gone. The next request waits for it, and so sees its result."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from rest_framework.response import Response

from config.hooks.delivery import seconds_until

logger = logging.getLogger(__name__)

LONGEST_WAIT = 0.25  # seconds; the work may be waiting for the write lock, which a reader need not
_unfinished: set[threading.Event] = set()


class EarlyResponse(Response):
    """The web server closes a response when it has sent it, and `work` is done then."""

    def __init__(self, data: Any, work: Callable[[], object]) -> None:
        super().__init__(data)
        self.work, self.done = work, threading.Event()
        _unfinished.add(self.done)

    def close(self) -> None:
        try:
            self.work()
        except Exception:
            logger.exception("The work that follows an answer failed")
        finally:
            self.done.set()
            _unfinished.discard(self.done)
            super().close()


def await_earlier_work() -> None:
    """Work that outlasts one request's wait is not waited for again."""
    deadline = time.monotonic() + LONGEST_WAIT
    for done in _unfinished.copy():
        done.wait(seconds_until(deadline))
        _unfinished.discard(done)
