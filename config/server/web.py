"""`serve`: the one web process, with its light loops."""

import errno
import logging
import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from django.conf import settings
from django.db import DatabaseError
from django.urls import resolve
from django_q.scheduler import scheduler
from waitress.server import create_server

from config.accounts.tokens import owner_token
from config.database.upgrades import prepare_store
from config.errors import FamiliarError
from config.extending import Loop, additions
from config.hooks import spool
from config.hooks.route import drain_spool
from config.server import jobs
from config.server.clusters import end_children, tend_clusters
from config.server.control import announced, sole_server
from config.server.logs import rotate_log
from config.wsgi import application

logger = logging.getLogger(__name__)

THREADS = 24  # a streamed chat reply holds one for as long as it lasts
FIRST_DRAIN_SECONDS = 2  # what is left of a longer spool drains once the server is up
LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}


def serve(*, host: str, port: int, any_port: bool, on_ready: Callable[[str], None]) -> NoReturn:
    folder = settings.DATA_DIR
    os.chdir(folder)
    with sole_server(folder), _listen(host, port, any_port=any_port) as listener:
        host, port = listener.getsockname()[:2]
        host = LOOPBACK_FOR.get(host, f"[{host}]" if ":" in host else host)
        settings.ALLOWED_HOSTS.append(host)
        _prepare()
        server, url = web_server(listener), f"http://{host}:{port}"
        _stop_on_signals()
        with announced(folder, url), suppress(KeyboardInterrupt):
            logger.info("Serving at %s", url)
            on_ready(url)
            _start_loops()
            server.run()  # when interrupted, it finishes the requests that it has
        end_children()
        os._exit(0)  # no thread may work on once another server can take the folder


def _listen(host: str, port: int, *, any_port: bool) -> socket.socket:
    if not 0 <= port <= 65535:
        raise FamiliarError(f"Port {port} is out of range. Choose one from 0 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if any_port and port:
            return _listen(host, 0, any_port=False)
        if error.errno == errno.EADDRINUSE:
            cure = "Stop the program that has it, or choose another with --port."
            raise FamiliarError(f"Port {port} is already in use. {cure}") from error
        reason = str(error.strerror).partition(" (")[0]
        raise FamiliarError(f"Cannot listen on {host}:{port}: {reason}. Check --host and --port.") from error


def _prepare() -> None:
    prepare_store()
    owner_token()
    jobs.store_schedules()
    jobs.drop_unknown_jobs()
    resolve("/healthz")  # imports every view, which the first hook would have no time for
    spool.retry_failed(settings.DATA_DIR)
    try:
        drain_spool(FIRST_DRAIN_SECONDS)
    except DatabaseError:
        logger.exception("The spool could not be drained yet")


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


def _stop_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def _start_loops() -> None:
    own = [
        Loop(tend_clusters, seconds=0.5),
        Loop(scheduler, seconds=30, at_once=False),
        Loop(rotate_log, seconds=30),
    ]
    jobs.start_loops([*additions().loops, *own])
