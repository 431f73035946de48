"""A forked part of the server, with all that it starts, which cannot outlive the supervisor."""

import logging
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from django.db import connections

logger = logging.getLogger(__name__)

# The supervisor holds the other end of this shell's stdin. However the supervisor ends, the pipe
# closes, and the shell kills the process group that it leads.
GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL -- -$$"]


class Unit:
    def __init__(self, name: str, run: Callable[[], None], unwanted: Iterable[int]) -> None:
        """Start `run` in a child, which closes the supervisor's `unwanted` descriptors."""
        self.started = time.monotonic()
        reading, self.lifeline = os.pipe()
        self.guard = subprocess.Popen(
            GUARD, stdin=reading, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
        )
        os.close(reading)
        connections.close_all()
        self.pid = os.fork()
        self.ended = False
        if self.pid == 0:
            self._become(name, run, unwanted)

    def _become(self, name: str, run: Callable[[], None], unwanted: Iterable[int]) -> None:
        try:
            os.setpgid(0, self.guard.pid)
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
                signal.signal(number, signal.SIG_DFL)
            for descriptor in (self.lifeline, *unwanted):
                os.close(descriptor)
            silence_standard_streams()
            run()
        except Exception:
            logger.exception("The %s process failed", name)
        finally:
            os._exit(0)

    def is_alive(self) -> bool:
        self.ended = self.ended or os.waitpid(self.pid, os.WNOHANG)[0] != 0
        return not self.ended and self.guard.poll() is None

    def stop(self, grace: float = 0) -> None:
        """Give the child `grace` seconds to finish, then kill it and all that it started."""
        deadline = time.monotonic() + grace
        if grace and self.is_alive():
            os.kill(self.pid, signal.SIGTERM)
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.02)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.guard.pid, signal.SIGKILL)
        if not self.ended:
            os.kill(self.pid, signal.SIGKILL)  # it may not have joined the group yet
            os.waitpid(self.pid, 0)
        self.guard.wait()
        os.close(self.lifeline)


def silence_standard_streams() -> None:
    """Let go of the caller's terminal or pipes."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(null, descriptor)
    os.close(null)
