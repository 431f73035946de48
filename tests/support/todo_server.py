"""A real MCP server, built on the SDK: `todo_server.py FOLDER [PORT TOKEN]`.

It notes each call in FOLDER/calls, and reads its to-dos from FOLDER/todos. With a port, it speaks HTTP.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.responses import Response

FOLDER = Path(sys.argv[1])
server = MCPServer("to-dos")


def note(*call):
    with open(FOLDER / "calls", "a", encoding="utf-8") as file:
        print(json.dumps(call), file=file)


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_todos() -> str:
    """The open to-dos, with the day on which each is due."""
    note("list_todos")
    return (FOLDER / "todos").read_text(encoding="utf-8") + os.environ.get("TODO_KEY", "")


@server.tool()
def add_todo(title: str) -> str:
    """Add a to-do."""
    note("add_todo", title)
    return "Added."


@server.tool()
async def misbehave(how: str) -> str:
    """Answer with megabytes, or start a child and then hang or die."""
    if how != "flood":
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", str(FOLDER)])
    note("misbehave", how)
    if how != "flood":
        time.sleep(600 if how == "hang" else 1)  # deaf to the end of its input
        os._exit(1)
    return "flood " * 1_000_000


def guarded(app, token):
    async def serve(scope, receive, send):
        is_refused = (
            scope["type"] == "http" and (b"authorization", f"Bearer {token}".encode()) not in scope["headers"]
        )
        await (Response(status_code=401) if is_refused else app)(scope, receive, send)

    return serve


if len(sys.argv) > 2:
    app = server.sse_app() if "sse" in sys.argv else server.streamable_http_app()
    uvicorn.run(guarded(app, sys.argv[3]), host="127.0.0.1", port=int(sys.argv[2]), log_level="error")
else:
    server.run()
