"""The MCP server, on either transport. The tools check arguments and permissions; this only carries calls."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Protocol
from urllib.parse import quote

import anyio
import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.shared.exceptions import MCPError

from config.errors import FamiliarError
from knowledge.mcp.instructions import INSTRUCTIONS
from knowledge.tools import wire
from knowledge.tools.catalogue import RESOURCES, Tool

PROGRESS_SECONDS = 3
MARKDOWN = "text/markdown"
NAMES = {f"memory://{name}": name for name in RESOURCES}

Context = ServerRequestContext[Any]


class Memory(Protocol):
    """How a transport reaches the tools, as its caller. Both methods refuse with FamiliarError."""

    async def call(self, tool: str, arguments: dict[str, Any], headers: dict[str, str]) -> dict[str, Any]: ...

    async def read(self, resource: str) -> str: ...

    def warm_up(self) -> None: ...


def make_server(memory: Memory, tools: Mapping[str, Tool], **more_handlers: Any) -> Server[Any]:
    handlers = _Handlers(memory, tools)
    return Server(
        "familiar",
        version=_version(),
        instructions=INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
        **more_handlers,
    )


def resource_name(uri: str) -> str:
    if uri not in NAMES:
        raise MCPError(types.INVALID_PARAMS, f"The resources are {' and '.join(NAMES)}.")
    return NAMES[uri]


class _Handlers:
    def __init__(self, memory: Memory, tools: Mapping[str, Tool]) -> None:
        self.memory, self.tools = memory, tools

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        self.memory.warm_up()
        return types.ListToolsResult(tools=[_described(tool) for tool in self.tools.values()])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in self.tools:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {params.name[:100]!r}.")
        try:
            if params.name == "consolidate":
                result = await self._consolidate(context, params.arguments or {})
            else:
                result = await self.memory.call(params.name, params.arguments or {}, _headers(context))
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
                    outcome = await self.memory.call("consolidate", arguments, _headers(context))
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
            text = await self.memory.read(resource_name(uri))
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
