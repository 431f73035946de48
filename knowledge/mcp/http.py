"""`POST /mcp`: the MCP server over streamable HTTP.

Each request stands alone and gets one JSON reply, so nothing is pushed to the client.
"""

import json
import logging
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import connections
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from rest_framework.exceptions import ParseError

from config.accounts.grants import Grant, Scope
from config.accounts.oauth import lacks_scope, protected
from config.errors import FamiliarError
from config.web.api import parse_json
from knowledge.mcp.research import RESEARCH_TOOLS
from knowledge.tools.calls import call_tool, read_resource
from knowledge.tools.catalogue import TOOLS

logger = logging.getLogger(__name__)

OFFERED = TOOLS | RESEARCH_TOOLS


@protected
def serve_mcp(request: HttpRequest, grant: Grant) -> HttpResponse:
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    try:
        # As for the routes: within limits, and with no character that a database refuses.
        message = parse_json(request.body)
    except (ParseError, RequestDataTooBig) as error:
        failure = {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": str(error)}}
        return JsonResponse(failure, status=400 if isinstance(error, ParseError) else 413)
    scope = _scope_needed(message)
    if scope and (refusal := lacks_scope(request, grant, scope)):
        return refusal
    return async_to_sync(_exchange)(request, json.dumps(message).encode(), Direct(grant))


def _scope_needed(message: Any) -> Scope | None:
    match message:
        case {"method": "tools/call", "params": {"name": str(name)}} if name in OFFERED:
            return OFFERED[name].scope
        case {"method": "resources/read"}:
            return Scope.READ
    return None


async def _exchange(request: HttpRequest, body: bytes, memory: "Direct") -> HttpResponse:
    """Pass one request through the SDK, which speaks ASGI. A server that is never asked never loads it."""
    import anyio
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    from knowledge.mcp.server import make_server

    response, unread = HttpResponse(), [body]

    async def receive() -> dict[str, Any]:
        if not unread:
            await anyio.sleep_forever()  # anything more would mean that the client has gone
        return {"type": "http.request", "body": unread.pop()}

    async def send(message: MutableMapping[str, Any]) -> None:
        response.status_code = message.get("status", response.status_code)
        for name, value in message.get("headers", ()):
            response[name.decode()] = value.decode()
        response.write(message.get("body", b""))

    headers = [(name.lower().encode(), value.encode("latin-1")) for name, value in request.headers.items()]
    scope = {"type": "http", "method": "POST", "path": request.path, "query_string": b"", "headers": headers}
    manager = StreamableHTTPSessionManager(
        make_server(memory, OFFERED),
        stateless=True,
        json_response=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)
    return response


class Direct:
    """Runs the tools in this process, within a grant."""

    def __init__(self, grant: Grant) -> None:
        self.grant = grant

    def warm_up(self) -> None:
        """The server is this process."""

    async def call(self, tool: str, arguments: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]:
        from anyio import to_thread

        self._require(OFFERED[tool].scope)
        run = partial(call_tool, OFFERED[tool], arguments, grant=self.grant, headers=headers)
        with _failing_plainly():
            if tool == "consolidate":  # it may outlast the request
                return await to_thread.run_sync(_in_own_connection, run, abandon_on_cancel=True)
            return await sync_to_async(run)()

    async def read(self, resource: str) -> str:
        self._require(Scope.READ)
        with _failing_plainly():
            return await sync_to_async(read_resource)(resource, grant=self.grant, headers={})

    def _require(self, scope: Scope) -> None:
        if not self.grant.allows(scope):
            raise FamiliarError(f"This token lacks the {scope} permission.")


@contextmanager
def _failing_plainly() -> Iterator[None]:
    """The SDK would send the client an exception's own words, which may quote what it may not read."""
    try:
        yield
    except FamiliarError:
        raise
    except Exception as error:
        logger.exception("An MCP request failed")
        raise FamiliarError("Familiar failed. See logs/familiar.log in its data folder.") from error


def _in_own_connection(run: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    try:
        return run()
    finally:
        connections.close_all()
