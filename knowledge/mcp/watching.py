"""Tells subscribers when a resource changes. It asks the server, so it does not matter who changed it."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

import anyio
import mcp_types as types
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.exceptions import MCPError

from knowledge.mcp.upstream import Upstream
from knowledge.tools.catalogue import RESOURCES

POLL_SECONDS = 1.5
NAMES = {f"memory://{name}": name for name in RESOURCES}

Context = ServerRequestContext[Any]


def resource_name(uri: str) -> str:
    if uri not in NAMES:
        raise MCPError(types.INVALID_PARAMS, f"The resources are {' and '.join(NAMES)}.")
    return NAMES[uri]


class Watcher:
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
