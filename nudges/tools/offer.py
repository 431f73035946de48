"""Which tools the model is offered for a turn, and under which names."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from config.accounts.grants import Grant
from config.llm import estimate_tokens
from knowledge import reading as knowledge
from nudges.models import Backend, ToolServer
from nudges.tools import reminders

MOST_TOOLS = 128  # OpenAI's limit, as is the length of a name
LONGEST_NAME = 64


@dataclass(frozen=True)
class Tool:
    name: str  # as the model sees it
    description: str
    schema: dict[str, Any]
    reads_only: bool
    own_name: str  # as its server knows it
    server: ToolServer | None = None  # None for Familiar's own

    @property
    def is_allowed(self) -> bool:
        return self.server is None or self.own_name in self.server.allowed_tools

    @property
    def definition(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}

    @property
    def tokens(self) -> int:
        return estimate_tokens(json.dumps(self.definition, ensure_ascii=False))


def tools_for(backend: Backend, grant: Grant, *, is_watched: bool) -> list[Tool]:
    """Return Familiar's tools, then the allowed ones of each server, then those that need a tap.

    When nobody is watching, Familiar's own can only read, and no tool that needs a tap is offered.
    """
    own = [tool for tool in _own_tools(grant) if is_watched or tool.reads_only]
    names = {tool.name for tool in own}
    served = []
    for server in backend.tool_servers.all():
        for listed in server.tools:
            name = _free_name(server, listed["name"], names)
            names.add(name)
            schema = _plain_schema(listed["schema"])
            served.append(
                Tool(name, listed["description"], schema, listed["reads_only"], listed["name"], server)
            )
    allowed = [tool for tool in served if tool.is_allowed]
    others = [tool for tool in served if is_watched and not tool.is_allowed]
    return [*own, *allowed, *others][:MOST_TOOLS]


@lru_cache(maxsize=8)
def _own_tools(grant: Grant) -> list[Tool]:
    """Put the reminders' tools early, so that a model with little room still gets them."""
    of_memory = [
        Tool(tool.name, tool.description, knowledge.schema_of(tool), tool.reads_only, tool.name)
        for tool in knowledge.tools(grant)
    ]
    of_reminders = [
        Tool(name, str(arguments.__doc__), reminders.schema_of(name), name == "list_reminders", name)
        for name, arguments in reminders.TOOLS.items()
    ]
    return [*of_memory[:1], *of_reminders, *of_memory[1:]]


def _free_name(server: ToolServer, own_name: str, taken: set[str]) -> str:
    """Return a name such as `todo__add_item`. Endpoints take only ASCII letters, digits, "_" and "-"."""
    ending = "__" + re.sub(r"[^a-zA-Z0-9_-]", "_", own_name)[-(LONGEST_NAME - 8) :]
    spoken = "_".join(re.findall(r"[a-z][a-z0-9]*", server.name.lower())) or "server"
    name = spoken[: LONGEST_NAME - len(ending)] + ending
    return f"s{len(taken)}{ending}" if name in taken else name


def _plain_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that OpenAI needs, and drop the one that Gemini refuses."""
    return {"type": "object", "properties": {}} | {key: schema[key] for key in schema if key != "$schema"}


def tools_within(tools: list[Tool], tokens: int) -> list[Tool]:
    """Return as many of the tools as fit, the earlier ones first."""
    fitting = []
    for tool in tools:
        if tool.tokens <= tokens:
            fitting.append(tool)
            tokens -= tool.tokens
    return fitting
