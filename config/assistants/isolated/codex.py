"""Codex as a model: `codex exec`, on the person's settings with all but the provider switched off.

Some models are always offered a few tools. None can act: scripts have no host to run in, and the
read-only sandbox refuses a patch. The person's own AGENTS.md is sent too, since nothing turns it off.
"""

import json
import tomllib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from config.assistants.codex import Codex
from config.assistants.isolated.base import AssistantModel, Invocation, Outcome, json_lines
from config.assistants.records import Payload, text_at
from config.install.undo import find

SYSTEM_SETTINGS = Path("/etc/codex/config.toml")
FEATURES_OFF = (
    "apps browser_use code_mode code_mode_host code_mode_only computer_use goals hooks image_generation "
    "memories multi_agent multi_agent_v2 plugins shell_snapshot shell_tool sleep_tool tool_suggest "
    "unbounded_connection_retries unified_exec view_image"
)
# With -c, unlike --disable, a name that an older or newer version does not know is no error.
ISOLATED = (
    *(f"features.{name}=false" for name in FEATURES_OFF.split()),
    "agents.enabled=false",
    'approval_policy="never"',
    'developer_instructions=""',
    'history.persistence="none"',
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    'web_search="disabled"',
)


class CodexModel(AssistantModel):
    client = Codex()

    @property
    def keys(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self._providers_key() or "CODEX_API_KEY",)

    def prepare(self, folder: Path, instructions: str, schema: Payload, model: str) -> Invocation:
        (folder / "instructions.md").write_text(instructions, "utf-8")
        (folder / "schema.json").write_text(json.dumps(strict_schema(schema)), "utf-8")
        servers = {name for settings in self._settings() for name in find(settings, ["mcp_servers"], dict)}
        switched_off = ", ".join(f"{_quoted(name)} = {{enabled = false}}" for name in sorted(servers))
        overrides = [
            *ISOLATED,
            f"mcp_servers={{{switched_off}}}",
            f"model_instructions_file={_quoted(str(folder / 'instructions.md'))}",
        ]
        arguments = ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--json"]
        arguments += ["--output-schema", str(folder / "schema.json"), *(["--model", model] if model else [])]
        return Invocation([*arguments, *(word for override in overrides for word in ("-c", override)), "-"])

    def read_answer(self, outcome: Outcome) -> Any:
        reply = ""
        for record in json_lines(outcome.stdout):
            if record.get("type") == "turn.failed":
                raise self.failed(text_at(record, "error", "message"))
            if text_at(record, "item", "type") == "agent_message":
                reply = text_at(record, "item", "text")
        if outcome.exit_code or not reply:
            raise self.no_answer(outcome)
        return self.parse(reply)

    def login_variables(self) -> list[str]:
        return [name for name in [self._providers_key()] if self.environment().get(name)]

    def is_logged_in(self) -> bool:
        if self.environment().get(self.keys[0]):
            return True
        if self._provider() != "openai":
            return not self._providers_key()
        return "Not logged in" not in self.run_command("login", "status").stderr

    def _provider(self) -> str:
        return self._setting("model_provider") or "openai"

    def _providers_key(self) -> str:
        return self._setting("model_providers", self._provider(), "env_key")

    def _setting(self, *keys: str) -> str:
        return next(filter(None, (text_at(settings, *keys) for settings in self._settings())), "")

    def _settings(self) -> list[Payload]:
        """The strongest first. Codex itself reports a file that cannot be read."""
        home = Path(self.environment().get("CODEX_HOME") or self.client.folder())
        profiles = [name for option, name in pairwise(self.argv) if option in ("-p", "--profile")]
        layers = []
        for path in [
            *(home / f"{name}.config.toml" for name in profiles),
            home / "config.toml",
            SYSTEM_SETTINGS,
        ]:
            with suppress(OSError, ValueError):
                layers.append(tomllib.loads(path.read_text("utf-8-sig")))
        return layers


def strict_schema(schema: Payload) -> Payload:
    """OpenAI takes only a schema that requires every property, and allows no other."""
    if "items" in schema:
        return schema | {"items": strict_schema(schema["items"])}
    if "properties" not in schema:
        return schema
    properties = {name: strict_schema(part) for name, part in schema["properties"].items()}
    return schema | {"properties": properties, "required": list(properties), "additionalProperties": False}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
