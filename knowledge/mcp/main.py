"""`familiar mcp`: MCP on stdio, HTTP to the server. Django is never loaded here."""

import os

from config.folder import data_folder
from knowledge.tools.command_line import CommandLine
from knowledge.tools.remote import remote_url


def main(argv: list[str]) -> int:
    parser = CommandLine("mcp", "Serve Familiar's tools to an assistant, over stdio.")
    parser.add_argument("--url", help="a server elsewhere (default: FAMILIAR_URL, else the local one)")
    url = remote_url(parser.parse_args(argv).url)

    import anyio

    from knowledge.mcp.server import serve
    from knowledge.mcp.upstream import Upstream

    anyio.run(serve, Upstream(data_folder(), url, os.environ.get("FAMILIAR_TOKEN", "").strip()))
    return 0
