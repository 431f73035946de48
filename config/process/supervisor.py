"""`serve`: the web server and the job clusters as one unit.

The supervisor starts no thread and loads no model, so it can fork a fresh part at any time, and
the parts share most of their memory with it.
"""

import gc
import logging
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import DatabaseError
from django.urls import resolve

from config.access.tokens import owner_token
from config.hooks.drain import drain_spool
from config.process.cluster import CLUSTERS, run_cluster
from config.process.control import sole_server
from config.process.jobs import store_schedules
from config.process.listener import announced, listen, local_host
from config.process.logs import rotate_log
from config.process.unit import Unit
from config.process.web import run_web
from config.store.prepare import prepare_store

logger = logging.getLogger(__name__)

FIRST_DRAIN_SECONDS = 10  # what is left of a longer spool drains once the server is up
SHORTEST_LIFE = 1  # a part that keeps dying is started at most this often
WEB_GRACE = 3


def serve(*, host: str, port: int, any_port: bool, on_ready: Callable[[str], None]) -> None:
    folder = settings.DATA_DIR
    os.chdir(folder)
    with sole_server(folder) as lock, listen(host, port, any_port=any_port) as listener:
        _prepare(listener)
        url = f"http://{local_host(listener)}:{listener.getsockname()[1]}"
        supervisor = Supervisor(listener, lock)
        try:
            supervisor.start_missing()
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
    try:
        drain_spool(FIRST_DRAIN_SECONDS)
    except DatabaseError:
        logger.exception("The spool could not be drained yet")
    gc.freeze()  # or each child's collector would write to, and so copy, every shared page


class Supervisor:
    def __init__(self, listener: socket.socket, lock: int) -> None:
        self.listener = listener
        self.parts = {"web": partial(run_web, listener)} | {
            name: partial(run_cluster, name) for name in CLUSTERS
        }
        self.units: dict[str, Unit] = {}
        self.stopping = False
        self.wakeups, wake = os.pipe()
        self.private = [lock, self.wakeups, wake]  # descriptors that no child may keep
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
                signal.signal(number, self._ask_to_stop)

    def _ask_to_stop(self, *_: object) -> None:
        self.stopping = True

    def start_missing(self) -> None:
        for name in [name for name in self.parts if name not in self.units]:
            unwanted = [*self.private, *(unit.lifeline for unit in self.units.values())]
            self.units[name] = Unit(name, partial(self._run_part, name), unwanted)

    def _run_part(self, name: str) -> None:
        if name != "web":
            self.listener.close()
        self.parts[name]()

    def watch(self) -> None:
        while not self.stopping:
            for name, unit in list(self.units.items()):
                if not unit.is_alive():
                    logger.warning("The %s process ended; starting another", name)
                    self.units.pop(name).stop()
                    time.sleep(max(0, unit.started + SHORTEST_LIFE - time.monotonic()))
            self.start_missing()
            rotate_log(settings.DATA_DIR)
            if select.select([self.wakeups], [], [], 30)[0]:
                os.read(self.wakeups, 4096)

    def stop(self) -> None:
        for name, unit in self.units.items():
            unit.stop(WEB_GRACE if name == "web" else 0)
