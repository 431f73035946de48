"""A call of a tool, and what its arguments say: which files it names, and whether the tool is Familiar's."""

import os
import re
from typing import Any, NamedTuple

from config.assistants.records import text_at
from config.nested import value_at

LONGEST_TOOL_NAME = 200
LONGEST_SUBJECT = 120
# For the assistants whose name for a tool does not mark off its server.
OWN_TOOLS = (
    "capture_fact|consolidate|get_context|get_entity|get_events|get_history|get_profile|get_schemas"
    "|get_session_context|get_stats|list_sessions|log_event|recall|retract_fact"
    "|search_events|search_knowledge|settle_conflict|update_fact"
)
_OWN_TOOL = re.compile(
    r"mcp__(?:\w+_)?(?:familiar|open-?memory|openmem)(?:[-_][a-z0-9]+)?__(\w+)"
    rf"|(?:MCP:|(?:MCP:|mcp_)?familiar[-_:])({OWN_TOOLS})",
    re.IGNORECASE,
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", re.MULTILINE)


class ToolCall(NamedTuple):
    tool: str
    id: str
    arguments: Any

    def own_tool(self) -> str:
        """The name of the tool, if it is one of Familiar's."""
        match = _OWN_TOOL.fullmatch(self.tool[:LONGEST_TOOL_NAME])
        return match[1] or match[2] if match else ""

    def files(self) -> list[str]:
        """A tool names its file, lists several among globs, or takes a patch that names them."""
        named = [text_at(self.arguments, key) for key in ("file_path", "notebook_path", "filePath", "path")]
        included = value_at(self.arguments, "include")
        if isinstance(included, list):
            named += [name for name in included if isinstance(name, str) and not re.search(r"[*?{]", name)]
        patches = [text_at(self.arguments, key) for key in ("command", "patchText", "input")]
        patched = _PATCHED_FILE.findall("\n".join([*patches, text_at(self.arguments)]))
        return list(dict.fromkeys(filter(None, [*named, *patched])))

    def paths_from(self, folder: str) -> tuple[str, ...]:
        return tuple(os.path.normpath(os.path.join(folder, name)) for name in self.files())

    def in_brief(self) -> str:
        """Such as "Bash: make check" or "Edit: /shop/cart.py"."""
        subject = ", ".join(self.files()) or text_at(self.arguments, "command")
        subject = " ".join(subject.split())
        if len(subject) > LONGEST_SUBJECT:  # at a space, since half a secret would not be known for one
            subject = subject[:LONGEST_SUBJECT].rpartition(" ")[0] + " …"
        return f"{self.tool}: {subject}" if subject else self.tool
