"""`familiar mcp`, the bridge: MCP on stdio, HTTP to the server. Django is never loaded here."""

import json
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import anyio
import httpx
import mcp_types as types
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from config.errors import FamiliarError
from config.folder import data_folder
from config.hooks.delivery import limiting_token
from config.hooks.remote import find_remote
from config.privacy.redaction import scrub_json
from config.server.discovery import ensure_server, find_server, is_loopback, start_server
from knowledge.mcp.server import NAMES, Context, make_server, resource_name
from knowledge.tools import wire
from knowledge.tools.catalogue import TOOLS
from knowledge.tools.wire import CommandLine, bearer, refusal, remote_url

# How long a server that we have spoken to may take to come back.
RESTART_SECONDS = 20
PAUSE = 0.2
ANSWER_SECONDS = 50
TRY_AGAIN = (502, 503, 504)
POLL_SECONDS = 1.5


def main(argv: list[str]) -> int:
    parser = CommandLine("mcp", "Serve Familiar's tools to an assistant, over stdio.")
    parser.add_argument("--url", help="a server elsewhere (default: FAMILIAR_URL, else the local one)")
    url, folder, token = parser.parse_args(argv).url, data_folder(), limiting_token()
    if not url and (remote := find_remote(folder)):
        url, token = remote
    anyio.run(serve, Upstream(folder, remote_url(url), token))
    return 0


async def serve(upstream: "Upstream") -> None:
    watcher = Watcher(upstream)
    server = make_server(
        upstream,
        TOOLS,
        on_subscribe_resource=watcher.subscribe,
        on_unsubscribe_resource=watcher.unsubscribe,
        on_subscriptions_listen=watcher.listen,
    )
    async with stdio_server() as (reader, writer), anyio.create_task_group() as tasks:
        tasks.start_soon(watcher.watch)
        await server.run(reader, writer, server.create_initialization_options())
        tasks.cancel_scope.cancel()


class Upstream:
    """The bridge's connection to the server, which may restart on another port at any time."""

    def __init__(self, folder: Path, url: str, token: str) -> None:
        self.folder, self.url, self.token = folder, url, token
        self.session_id = str(uuid.uuid4())
        self._has_answered = False

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        # Never through a proxy to this machine, and never on a kept connection to a server that has gone.
        return httpx.AsyncClient(
            trust_env=bool(self.url) and not is_loopback(self.url),
            timeout=httpx.Timeout(ANSWER_SECONDS, connect=10),
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def warm_up(self) -> None:
        """Begin starting the local server, so that the first call need not wait for it."""
        if not self.url:
            with suppress(FamiliarError, OSError):
                start_server(self.folder)

    async def call(self, tool: str, arguments: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]:
        if tool in wire.STORING:  # the server may be on another machine, and hears only of git repositories
            wire.refuse_while_paused(self.folder)
            wire.refuse_in_ignored(self.folder, [wire.working_folder()])
        headers = headers | {wire.REQUEST: str(uuid.uuid4()), wire.SESSION: self.session_id}
        # The server redacts too, but private text should not leave this machine to get there.
        body = json.dumps(scrub_json(arguments) if self.url else arguments).encode()
        return await self._request("POST", tool, body, headers)

    async def read(self, resource: str) -> str:
        return str((await self._request("GET", f"resources/{resource}", None, {}))["text"])

    async def peek(self, resource: str) -> str | None:
        """One try that starts no server: watching a resource must not undo `familiar stop`."""
        try:
            if not self.url and find_server(self.folder) is None:
                return None
            return str(_parsed(await self._send("GET", f"resources/{resource}", None, {}))["text"])
        except (FamiliarError, httpx.HTTPError, KeyError):
            return None

    async def _request(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> dict[str, Any]:
        deadline = None
        while True:
            try:
                response = await self._send(method, path, body, headers)
            except httpx.HTTPError as error:
                # It may have arrived all the same. The request's id makes sending it again safe.
                self._has_answered |= not isinstance(error, httpx.ConnectError)
                failure = FamiliarError(f"Familiar's server did not answer ({type(error).__name__}).")
            except _NoServerError as error:
                failure = error
            else:
                self._has_answered = True
                if response.status_code not in TRY_AGAIN:
                    return _parsed(response)
                failure = refusal(response.status_code, response.content)
            deadline = deadline or time.monotonic() + (RESTART_SECONDS if self._has_answered else 1)
            if time.monotonic() > deadline:
                raise failure
            await anyio.sleep(PAUSE)

    async def _send(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str]
    ) -> httpx.Response:
        url, token = await self._address()
        headers = headers | {"Authorization": bearer(token), "Content-Type": "application/json"}
        headers |= wire.repository_header()
        return await self._http.request(method, url + wire.ROUTE + path, content=body, headers=headers)

    async def _address(self) -> tuple[str, str]:
        """Looked up for each request, since only a server that still holds its lock may get the token."""
        if self.url and self.token:
            return self.url, self.token
        server = find_server(self.folder)
        if self.url:
            return self.url, server.token if server and server.url == self.url else ""
        try:
            if server is None:
                start = partial(ensure_server, self.folder)
                server = await anyio.to_thread.run_sync(start, abandon_on_cancel=True)
        except FamiliarError as error:
            raise _NoServerError(error.message) from error
        return server.url, self.token or server.token


class _NoServerError(FamiliarError):
    pass


def _parsed(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if response.status_code == 200 and isinstance(result := response.json(), dict):
            return result
    raise refusal(response.status_code, response.content)


class Watcher:
    """Tells subscribers when a resource changes. It asks the server, so it does not matter who changed it."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._bus = InMemorySubscriptionBus()
        self._listen = ListenHandler(self._bus)
        self._listeners: Counter[str] = Counter()  # streams of 2026-07-28
        self._subscribers: dict[str, ServerSession] = {}  # subscriptions of earlier revisions
        self._seen: dict[str, str | None] = {}

    async def subscribe(self, context: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        resource_name(str(params.uri))
        await self._begin([str(params.uri)])
        self._subscribers[str(params.uri)] = context.session
        return types.EmptyResult()

    async def unsubscribe(
        self, context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        self._subscribers.pop(str(params.uri), None)
        return types.EmptyResult()

    async def listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        async with self._listening(params.notifications.resource_subscriptions or []):
            return await self._listen(context, params)

    async def watch(self) -> None:
        while True:
            await anyio.sleep(POLL_SECONDS)
            for uri in self._watched():
                text = await self._upstream.peek(NAMES[uri])
                if text is not None and text != self._seen.get(uri):
                    self._seen[uri] = text
                    await self._bus.publish(ResourceUpdated(uri=uri))
                    if session := self._subscribers.get(uri):
                        await session.send_resource_updated(uri)

    @asynccontextmanager
    async def _listening(self, uris: list[str]) -> AsyncIterator[None]:
        await self._begin(uris)
        self._listeners.update(uris)
        try:
            yield
        finally:
            self._listeners.subtract(uris)

    async def _begin(self, uris: Iterable[str]) -> None:
        """Note the text before the subscription is acknowledged, so that no later change is missed."""
        for uri in NAMES.keys() & set(uris) - set(self._watched()):
            self._seen[uri] = await self._upstream.peek(NAMES[uri])

    def _watched(self) -> list[str]:
        return [uri for uri in NAMES if self._listeners[uri] > 0 or uri in self._subscribers]
