"""The MCP server. The routes check arguments and permissions; this only carries calls there and back."""

import json
import re
from importlib.metadata import PackageNotFoundError, version
from typing import Any
from urllib.parse import quote

import anyio
import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from config.errors import FamiliarError
from knowledge.mcp.instructions import INSTRUCTIONS
from knowledge.mcp.upstream import Upstream
from knowledge.mcp.watching import NAMES, Context, Watcher, resource_name
from knowledge.tools import wire
from knowledge.tools.catalogue import RESOURCES, TOOLS, Tool

PROGRESS_SECONDS = 3
MARKDOWN = "text/markdown"


async def serve(upstream: Upstream) -> None:
    handlers, watcher = _Handlers(upstream), Watcher(upstream)
    server = Server(
        "familiar",
        version=_version(),
        instructions=INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        on_subscribe_resource=watcher.subscribe,
        on_unsubscribe_resource=watcher.unsubscribe,
        on_subscriptions_listen=watcher.listen,
    )
    async with stdio_server() as (reader, writer), anyio.create_task_group() as tasks:
        tasks.start_soon(watcher.watch)
        await server.run(reader, writer, server.create_initialization_options())
        tasks.cancel_scope.cancel()


class _Handlers:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream = upstream

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        self.upstream.warm_up()
        return types.ListToolsResult(tools=[_described(tool) for tool in TOOLS.values()])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in TOOLS:
                raise FamiliarError(f"There is no tool named {params.name[:100]!r}.")
            if params.name == "consolidate":
                result = await self._consolidate(context, params.arguments or {})
            else:
                result = await self.upstream.call(params.name, params.arguments or {}, _headers(context))
        except FamiliarError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=result)

    async def _consolidate(self, context: Context, arguments: dict[str, Any]) -> dict[str, Any]:
        """The server finishes its run whether or not we stay for the answer."""
        outcome: dict[str, Any] | FamiliarError = wire.UNFINISHED
        with anyio.move_on_after(wire.PATIENCE + 2):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_report_progress, context)
                try:
                    outcome = await self.upstream.call("consolidate", arguments, _headers(context))
                except FamiliarError as error:
                    outcome = error  # raised here, it would come out wrapped in an exception group
                tasks.cancel_scope.cancel()
        if isinstance(outcome, FamiliarError):
            raise outcome
        return outcome

    async def list_resources(self, context: Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(uri=uri, name=name, description=RESOURCES[name], mime_type=MARKDOWN)
                for uri, name in NAMES.items()
            ]
        )

    async def list_templates(self, context: Context, params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        try:
            text = await self.upstream.read(resource_name(uri))
        except FamiliarError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from error
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=uri, text=text, mime_type=MARKDOWN)]
        )


async def _report_progress(context: Context) -> None:
    for step in range(1, wire.PATIENCE):
        await anyio.sleep(PROGRESS_SECONDS)
        await context.session.report_progress(step, message="Consolidating")


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.reads_only,
        destructive_hint=tool.retires,
        idempotent_hint=tool.reads_only or tool.idempotent,
        open_world_hint=False,
    )
    return types.Tool(
        name=tool.name,
        title=tool.name.replace("_", " ").capitalize(),
        description=tool.description,
        input_schema=tool.input_schema(),
        annotations=hints,
    )


def _headers(context: Context) -> dict[str, str]:
    client = context.session.client_params
    name = client.client_info.name if client and client.client_info else ""
    headers = {wire.CLIENT: quote(name[:100] or "mcp", errors="replace")}
    tool_use_id = (context.meta or {}).get("claudecode/toolUseId")
    if isinstance(tool_use_id, str) and re.fullmatch(r"[\w.:-]{1,128}", tool_use_id, re.ASCII):
        headers[wire.TOOL_USE] = tool_use_id
    return headers


def _version() -> str:
    try:
        return version("familiar-memory")
    except PackageNotFoundError:  # run from a checkout
        return "0"
