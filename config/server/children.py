"""Ending child programs with all that they started, also when their parent is killed.

Run as a program, this module is the keeper that `tied` puts between a parent and its child.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

GRACE_SECONDS = 0.5
GLANCE_SECONDS = 0.2


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def end_processes(processes: Sequence[psutil.Process], grace: float = GRACE_SECONDS) -> None:
    """Ask them all to end, then kill those that stay. List parents first.

    Each has its own grace, because multiprocessing's resource tracker cleans up only after the others end.
    """
    for process in processes:
        with suppress(psutil.Error, OSError):
            process.terminate()
            process.resume()  # a suspended one would not hear it
    for process in processes:
        if not has_ended(process, grace):
            with suppress(psutil.Error):
                process.kill()


def end_descendants(pid: int) -> None:
    """Each is suspended first. One that it started after the listing would otherwise be left an orphan."""
    found: list[psutil.Process] = []
    while new := [process for process in descendants(pid) if process not in found]:
        found += new
        for process in new:
            with suppress(psutil.Error, OSError):
                process.suspend()
    end_processes(found)


def has_ended(process: psutil.Process, seconds: float) -> bool:
    """Wait so long for its end. psutil's own `wait` would take a zombie for alive."""
    deadline = time.monotonic() + seconds
    while is_running(process):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def tied(argv: Sequence[str]) -> list[str]:
    """A command line that runs `argv`, with the same streams and exit code, until this process ends."""
    return [sys.executable, "-EP", __file__, str(os.getpid()), *argv]


def _keep(parent: psutil.Process, argv: list[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    child = subprocess.Popen(argv, stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr)
    with suppress(KeyboardInterrupt):
        while is_running(parent):
            with suppress(subprocess.TimeoutExpired):
                return child.wait(GLANCE_SECONDS)
    end_descendants(os.getpid())
    return 1


if __name__ == "__main__":
    sys.exit(_keep(psutil.Process(int(sys.argv[1])), sys.argv[2:]))
