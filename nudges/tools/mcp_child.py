"""Speaks to one MCP server, in a process of its own: a JSON question a line in, a JSON answer a line out.

The first line says where the server is, and is answered with its tools. Each later line is a call.
"""

import json
import os
import sys
import tempfile
from contextlib import AsyncExitStack
from typing import IO, Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

MOST_TOOLS = 500
LONGEST_TEXT = 50_000


def say(**answer: Any) -> None:
    print(json.dumps(answer), flush=True)


async def connect(place: dict[str, Any], stack: AsyncExitStack, log: IO[str], refusals: list[int]) -> Client:
    async def note_refusal(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            refusals[:] = [] if response.is_success else [response.status_code]

    if place["command"]:
        program, *arguments = map(os.path.expanduser, place["command"])
        parameters = StdioServerParameters(command=program, args=arguments, env=place["env"])
        transport: Any = stdio_client(parameters, errlog=log)  # type: ignore[arg-type]
    else:
        headers = {"Authorization": f"Bearer {place['token']}"} if place["token"] else {}
        http = httpx2.AsyncClient(
            headers=headers, timeout=None, trust_env=place["proxy"], event_hooks={"response": [note_refusal]}
        )
        if urlsplit(place["url"]).path.rstrip("/").endswith("/sse"):  # the transport of MCP's first version
            transport = sse_client(place["url"], httpx_client_factory=lambda *_given, **_named: http)
        else:
            transport = streamable_http_client(
                place["url"], http_client=await stack.enter_async_context(http)
            )
    return await stack.enter_async_context(Client(transport, validate_tool_results=False))


async def list_tools(client: Client) -> list[dict[str, Any]]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) < MOST_TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return [
        {
            "name": tool.name,
            "description": tool.description or "",
            "schema": tool.input_schema,
            "reads_only": bool(tool.annotations and tool.annotations.read_only_hint),
        }
        for tool in tools[:MOST_TOOLS]
    ]


def text_of(result: Any) -> str:
    """Return a result's words. Pictures and files are only named."""
    parts = []
    for block in result.content:
        holder = getattr(block, "resource", block)
        text = getattr(holder, "text", None)
        parts.append(f"[{block.type} {getattr(holder, 'uri', 'left out')}]" if text is None else text)
    if not parts and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts)[:LONGEST_TEXT]


async def serve(place: dict[str, Any], log: IO[str], refusals: list[int]) -> None:
    async with AsyncExitStack() as stack:
        client = await connect(place, stack, log, refusals)
        say(tools=await list_tools(client))
        while line := await anyio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True):
            call = json.loads(line)
            try:
                result = await client.call_tool(call["tool"], call["arguments"])
            except MCPError as error:
                say(error=cause_of(error, log, refusals))
            else:
                say(text=text_of(result), failed=bool(result.is_error))


def cause_of(error: BaseException, log: IO[str], refusals: list[int]) -> str:
    """Return the HTTP status, or else the error with the program's last words."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if refusals:
        return f"HTTP {refusals[-1]}"
    log.seek(0)
    last_words = log.read().strip().rpartition("\n")[2]
    return f"{str(error) or type(error).__name__}. {last_words}".strip()[:LONGEST_TEXT]


def main() -> None:
    refusals: list[int] = []
    with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as log:
        try:
            anyio.run(serve, json.loads(sys.stdin.readline()), log, refusals)
        except Exception as error:
            say(error=cause_of(error, log, refusals))


if __name__ == "__main__":
    main()
