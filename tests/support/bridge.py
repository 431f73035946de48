"""The MCP SDK's client, connected to `familiar mcp`."""

import asyncio
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

LEGACY, MODERN = "2025-11-25", "2026-07-28"


@asynccontextmanager
async def bridge(familiar, *arguments, revision=MODERN, env=None, **options):
    command = StdioServerParameters(
        command=familiar.argv[0],
        args=[*familiar.argv[1:], "mcp", *arguments],
        env=familiar.env | (env or {}),
        cwd=familiar.home,
    )
    async with Client(command, mode="legacy" if revision == LEGACY else "auto", **options) as client:
        assert client.protocol_version == revision
        yield client


async def result_of(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def error_of(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def run(scenario):
    """The limit only ends a test that is failing anyway."""
    return asyncio.run(asyncio.wait_for(scenario, 240))
