"""`serve`: the web server and the job cluster as one unit, of which no part can outlive the supervisor.

The supervisor starts no thread and loads no model, so it can fork a fresh part at any time, and
the parts share most of their memory with it.
"""

import gc
import logging
import os
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from django.conf import settings
from django.db import DatabaseError, connections
from django.urls import resolve

from config.accounts.tokens import owner_token
from config.database.upgrades import prepare_store
from config.hooks import spool
from config.hooks.dispatch import load_handlers
from config.hooks.route import drain_spool
from config.server.control import announced, listen, local_host, sole_server
from config.server.jobs import store_schedules
from config.server.logs import rotate_log
from config.server.parts import run_cluster, run_web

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
        self.status: int | None = None
        if self.pid == 0:
            self._become(name, run, unwanted)

    def _become(self, name: str, run: Callable[[], None], unwanted: Iterable[int]) -> None:
        status = 1
        try:
            os.setpgid(0, self.guard.pid)
            signal.set_wakeup_fd(-1)
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
                signal.signal(number, signal.SIG_DFL)
            for descriptor in (self.lifeline, *unwanted):
                os.close(descriptor)
            silence_standard_streams()
            run()
            status = 0
        except Exception:
            logger.exception("The %s process failed", name)
        finally:
            os._exit(status)

    def is_alive(self) -> bool:
        if self.status is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.status = ended[1]
        return self.status is None and self.guard.poll() is None

    def stop(self, grace: float = 0) -> None:
        """Give the child `grace` seconds to finish, then kill it and all that it started."""
        deadline = time.monotonic() + grace
        if grace and self.is_alive():
            os.kill(self.pid, signal.SIGTERM)
        while self.is_alive() and time.monotonic() < deadline:
            time.sleep(0.02)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.guard.pid, signal.SIGKILL)
        if self.status is None:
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


FIRST_DRAIN_SECONDS = 10  # what is left of a longer spool drains once the server is up
SHORTEST_LIFE = 1  # a part that keeps dying is started at most this often
WEB_GRACE = 3
CLUSTER_WANTED = b"\0"  # on the pipe that signals wake the supervisor by; no signal has this number


def serve(*, host: str, port: int, any_port: bool, on_ready: Callable[[str], None]) -> None:
    folder = settings.DATA_DIR
    os.chdir(folder)
    with sole_server(folder) as lock, listen(host, port, any_port=any_port) as listener:
        _prepare(listener)
        url = f"http://{local_host(listener)}:{listener.getsockname()[1]}"
        supervisor = Supervisor(listener, lock)
        try:
            supervisor.start("web")
            with announced(folder, url) as announcement:
                supervisor.private.append(announcement)
                logger.info("Serving at %s", url)
                on_ready(url)
                supervisor.watch()
        finally:
            supervisor.stop()


def _prepare(listener: socket.socket) -> None:
    prepare_store()
    owner_token()
    store_schedules()
    settings.ALLOWED_HOSTS.append(local_host(listener))
    resolve("/healthz")  # imports every view, which the first hook would have no time for
    load_handlers()
    for name in spool.failed(settings.DATA_DIR):  # this release may be able to store them
        (settings.DATA_DIR / "spool" / "failed" / name).rename(settings.DATA_DIR / "spool" / name)
    try:
        drain_spool(FIRST_DRAIN_SECONDS)
    except DatabaseError:
        logger.exception("The spool could not be drained yet")
    gc.freeze()  # or each child's collector would write to, and so copy, every shared page


class Supervisor:
    def __init__(self, listener: socket.socket, lock: int) -> None:
        self.listener = listener
        self.units: dict[str, Unit] = {}
        self.stopping = self.cluster_ended_cleanly = False
        self.wakeups, self.wake = os.pipe()
        self.private = [lock, self.wakeups]  # descriptors that no child may keep
        os.set_blocking(self.wake, False)
        signal.set_wakeup_fd(self.wake)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
                signal.signal(number, self._ask_to_stop)

    def _ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def start(self, name: str) -> None:
        if name not in self.units:
            unwanted = [*self.private, *(unit.lifeline for unit in self.units.values())]
            self.units[name] = Unit(name, partial(self._run_part, name), unwanted)

    def _run_part(self, name: str) -> None:
        if name == "web":
            run_web(self.listener, partial(os.write, self.wake, CLUSTER_WANTED))
        else:
            self.listener.close()
            run_cluster(follows_clean_end=self.cluster_ended_cleanly)

    def watch(self) -> None:
        while not self.stopping:
            for name, unit in list(self.units.items()):
                if not unit.is_alive():
                    if name == "cluster":
                        self.cluster_ended_cleanly = unit.status == 0
                    if name == "web" or unit.status != 0:
                        logger.warning("The %s process ended, and will be replaced", name)
                    self.units.pop(name).stop()
                    time.sleep(max(0, unit.started + SHORTEST_LIFE - time.monotonic()))
            self.start("web")
            rotate_log(settings.DATA_DIR)
            if select.select([self.wakeups], [], [], 30)[0] and CLUSTER_WANTED in os.read(self.wakeups, 4096):
                self.start("cluster")

    def stop(self) -> None:
        for name, unit in self.units.items():
            unit.stop(WEB_GRACE if name == "web" else 0)
