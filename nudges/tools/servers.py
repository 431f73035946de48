"""Connecting to the person's MCP servers, and keeping the list of their tools.

The MCP SDK runs in a child program, for as long as one reply needs it. So a server that hangs, or answers
with megabytes, can be ended with all that it started, and the web process stays small.
"""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self, cast
from urllib.parse import urlsplit

import psutil
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from config.llm import uses_proxy
from config.privacy.redaction import MARK, map_texts, scrub, storable
from config.server.children import descendants, end_processes, is_running, tied
from nudges.claims import free_connection
from nudges.models import Backend, ToolServer

CHILD = Path(__file__).with_name("mcp_child.py")
START_SECONDS = 30
CALL_SECONDS = 30
GOODBYE_SECONDS = 1
GLANCE_SECONDS = 0.25
MOST_MEMORY = 400 * 1024 * 1024  # of the child, which holds an answer until it is whole
LONGEST_CAUSE = 300
SHORTEST_SECRET = 8  # a shorter value would turn up inside ordinary words
LONGEST_DESCRIPTION = 1000
LIST_LIFE, FAILURE_LIFE = timedelta(days=1), timedelta(minutes=1)


class ServerError(Exception):
    """The server gave no answer. The message holds none of its secrets."""


class Connection:
    """One server. Making this starts it, and `open` waits until it is ready."""

    def __init__(self, server: ToolServer) -> None:
        self.server = server
        self._is_open = False
        self._family: list[psutil.Process] = []
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._child = subprocess.Popen(
            tied([sys.executable, "-E", "-P", str(CHILD)]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=Path.home(),
            start_new_session=True,  # so that it outlives a Ctrl+C for long enough to end the server
        )
        self._questions, self._lines = cast(IO[bytes], self._child.stdin), cast(IO[bytes], self._child.stdout)
        threading.Thread(target=self._read_answers, name="tool server", daemon=True).start()
        proxy = bool(server.url) and uses_proxy(server.url)
        self._send(url=server.url, token=server.token, proxy=proxy, command=server.command, env=server.env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def open(self) -> None:
        """Wait for the server's tools, and store them or the reason why there are none."""
        if self._is_open:
            return
        try:
            tools = self._receive(START_SECONDS)["tools"]
        except ServerError as error:
            _store(self.server, last_error=str(error))
            raise
        self._is_open = True
        _store(self.server, tools=[_storable_tool(tool) for tool in tools], last_error="")

    def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """Return the tool's answer, and whether the tool says that it failed."""
        self._send(tool=tool, arguments=arguments)
        answer = self._receive(CALL_SECONDS)
        return self._without_secrets(answer["text"]), answer["failed"]

    def close(self) -> None:
        """Let the server end by itself, and then end whatever is left of it."""
        self._note_family()
        with suppress(OSError):
            self._questions.close()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(GOODBYE_SECONDS)
        self._note_family()
        end_processes(self._family)
        self._child.kill()
        self._child.wait()

    def _send(self, **question: Any) -> None:
        with suppress(OSError):  # a child that has gone is found out by `_receive`
            self._questions.write(json.dumps(question).encode() + b"\n")
            self._questions.flush()

    def _read_answers(self) -> None:
        with self._lines:
            for line in self._lines:
                self._answers.put(line)
        self._answers.put(b"")

    def _receive(self, seconds: float) -> dict[str, Any]:
        line = self._next_line(seconds)
        if not line:
            raise ServerError(_("The connection ended."))
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            cause, path = answer["error"], urlsplit(self.server.url).path
            if len(path) >= SHORTEST_SECRET:  # it may hold a key
                cause = cause.replace(path, "/…")
            raise ServerError(self._without_secrets(cause)[:LONGEST_CAUSE])
        return answer

    def _next_line(self, seconds: float) -> bytes:
        free_connection()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(Empty):
                return self._answers.get(timeout=GLANCE_SECONDS)
            self._note_family()
            if self._is_swamped():
                raise ServerError(_("Its answer is too large."))
        raise ServerError(_("It did not answer within %d seconds.") % seconds)

    def _note_family(self) -> None:
        """Remember what the child has started. Once a server has died, its own children cannot be found."""
        if self._child.poll() is None:
            self._family += [one for one in descendants(self._child.pid) if one not in self._family]

    def _is_swamped(self) -> bool:
        with suppress(psutil.Error):
            children = [one for one in self._family if is_running(one) and one.cmdline()[-1:] == [str(CHILD)]]
            return any(child.memory_info().rss > MOST_MEMORY for child in children)
        return False

    def _without_secrets(self, text: str) -> str:
        for secret in (self.server.token, urlsplit(self.server.url).query, *self.server.env.values()):
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, MARK)
        return scrub(text)


def _storable_tool(tool: dict[str, Any]) -> dict[str, Any]:
    tool["description"] = " ".join(tool["description"].split())[:LONGEST_DESCRIPTION]
    cleaned: dict[str, Any] = map_texts(tool, storable)
    return cleaned


def _store(server: ToolServer, **found: Any) -> None:
    found["asked_at"] = timezone.now()
    ToolServer.objects.filter(pk=server.pk).update(**found)
    for name, value in found.items():
        setattr(server, name, value)


def list_tools(*, server: ToolServer) -> None:
    """Ask the server for its tools. If it gives none, `last_error` says why."""
    with suppress(ServerError), Connection(server) as connection:
        connection.open()


def save_tool_server(*, server: ToolServer) -> ToolServer:
    """Save it, and list its tools if it is new or has moved. Call it outside any transaction."""
    server.full_clean()
    place = ("url", "token", "command", "env")
    stored = ToolServer.objects.filter(pk=server.pk).values_list(*place).first()
    has_moved = stored != tuple(getattr(server, name) for name in place)
    if has_moved:
        server.tools = []
    server.save()
    if has_moved:
        list_tools(server=server)
    return server


def stale_servers(backend: Backend) -> QuerySet[ToolServer]:
    now = timezone.now()
    failed = ~Q(last_error="") & Q(asked_at__lt=now - FAILURE_LIFE)
    return backend.tool_servers.filter(Q(asked_at=None) | Q(asked_at__lt=now - LIST_LIFE) | failed)


def list_stale_tools(backend: Backend) -> None:
    for server in stale_servers(backend):
        if stale_servers(backend).filter(pk=server.pk).update(asked_at=timezone.now()):
            list_tools(server=server)
