"""Runs the web server and the light loops in this process."""

import signal
import socket
import sys
from typing import Any

from django.conf import settings
from waitress.channel import HTTPChannel
from waitress.server import create_server

from config.server.jobs import start_loops
from config.wsgi import application

THREADS = 8
SMALL_REPLY = 64 * 1024


class _Channel(HTTPChannel):
    def writable(self) -> bool:
        """A request's thread sends its own reply, and wakes the main loop when it is done.

        Polling for the socket meanwhile would spin on a whole core, and keep that thread from the GIL.
        """
        if self.requests and self.total_outbufs_len < SMALL_REPLY and not self.will_close:
            return False
        return bool(super().writable())


def web_server(listener: socket.socket) -> Any:
    server: Any = create_server(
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
    server.channel_class = _Channel
    return server


def run_web(listener: socket.socket) -> None:
    server = web_server(listener)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # waitress then finishes the requests it has
    start_loops()
    server.run()
