"""Claude Code as a model: `claude -p` in safe mode."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from config.assistants.adapter import Problem
from config.assistants.claude_code import ClaudeCode
from config.assistants.isolated.base import AssistantModel, Invocation, Outcome
from config.assistants.records import Payload, json_in
from config.nested import value_at

# No hooks, MCP servers, project files, tools or transcript: the call must not be recorded as a conversation.
ISOLATED = ("--safe-mode", "--strict-mcp-config", "--tools", "", "--no-session-persistence")
FIRST_WITH_SAFE_MODE = (2, 1, 169)
CHEAP_MODEL = "haiku"
# For each cloud, the variables that hold its account.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_", "ANTHROPIC_BEDROCK_"),
    "CLAUDE_CODE_USE_VERTEX": ("ANTHROPIC_VERTEX_", "CLOUD_ML_REGION", "GOOGLE_APPLICATION_CREDENTIALS"),
    "CLAUDE_CODE_USE_FOUNDRY": ("ANTHROPIC_FOUNDRY_",),
}


class ClaudeCodeModel(AssistantModel):
    client = ClaudeCode()
    keys = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    endpoint = "ANTHROPIC_BASE_URL"
    login_pattern = "|".join(["CLAUDE_CODE_OAUTH_TOKEN", endpoint, *_CLOUDS])

    def prepare(self, folder: Path, instructions: str, schema: Payload, model: str) -> Invocation:
        arguments = ["-p", *ISOLATED, "--output-format", "json", "--json-schema", json.dumps(schema)]
        arguments += ["--system-prompt", instructions, "--model", model or CHEAP_MODEL]
        # Even with no tools, it would attach each file that the question names as @path.
        return Invocation(arguments, {"CLAUDE_CODE_MAX_RETRIES": "1", "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"})

    def read_answer(self, outcome: Outcome) -> Any:
        result = json_in(outcome.stdout)
        if isinstance(result, list) and result:  # with `verbose` set, every message is printed
            result = result[-1]
        if not isinstance(result, dict):
            raise self.no_answer(outcome)
        if outcome.exit_code or result.get("is_error"):
            raise self.failed(result.get("result") or result.get("subtype"))
        if "structured_output" not in result:
            raise self.failure(_("gave no structured answer."))
        return result["structured_output"]

    def login_variables(self) -> list[str]:
        names = super().login_variables()
        accounts = tuple(prefix for name in names for prefix in _CLOUDS.get(name, ()))
        return [*names, *sorted(name for name in self.environment() if name.startswith(accounts))]

    def problems(self) -> Iterator[Problem]:
        found = re.match(r"(\d+)\.(\d+)\.(\d+)", self.run_command("--version").stdout)
        if found and tuple(map(int, found.groups())) < FIRST_WITH_SAFE_MODE:
            versions = {"found": found[0], "needed": ".".join(map(str, FIRST_WITH_SAFE_MODE))}
            detail = _("Claude Code %(found)s has no --safe-mode. Familiar needs %(needed)s or later.")
            yield Problem(detail % versions, _("Run “%(command)s”.") % {"command": "claude update"}, True)

    def is_logged_in(self) -> bool:
        return value_at(json_in(self.run_command("auth", "status").stdout), "loggedIn") is not False
