"""opencode 1 as a model: an agent that may use no tool, and a database in memory.

The person's own AGENTS.md is sent too, since nothing turns it off. Version 2 refuses these options.
"""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from config.assistants.adapter import peek_json
from config.assistants.isolated.base import AssistantModel, Invocation, Outcome, asking_for_json, json_lines
from config.assistants.opencode import Opencode, open_database
from config.assistants.records import Payload, text_at
from config.errors import FamiliarError
from config.install.undo import find

AGENT = "familiar-reader"
ISOLATED = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_AUTO_SHARE": "false",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_CLAUDE_CODE": "1",
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
}
_LATEST_PROVIDERS = """
    SELECT DISTINCT json_extract(data, '$.providerID')
    FROM (SELECT data FROM message ORDER BY rowid DESC LIMIT 2000)
"""


class OpencodeModel(AssistantModel):
    client = Opencode()
    takes_any_key = True

    def require_usable(self) -> None:
        """It talks to many vendors, and a conversation may go only to one that has seen it."""
        if self.named:
            return
        cure = _("Set “Command” in Settings to “opencode” to use it all the same.")
        provider = self._default_model().partition("/")[0]
        if not provider:
            detail = _(
                "opencode's settings name no model, so Familiar cannot tell which provider would read a "
                "conversation."
            )
            raise FamiliarError(f"{detail} {cure}")
        if self._latest_providers() - {provider}:
            detail = _(
                "opencode has lately used other providers than %s, which may not have seen those "
                "conversations."
            )
            raise FamiliarError(f"{detail % provider} {cure}")

    def prepare(self, folder: Path, instructions: str, schema: Payload, model: str) -> Invocation:
        prompt = folder / "instructions.md"
        prompt.write_text(asking_for_json(instructions, schema), "utf-8")
        agent = {"mode": "primary", "prompt": f"{{file:{prompt.as_posix()}}}", "permission": {"*": "deny"}}
        servers = {name for settings in self._settings() for name in find(settings, ["mcp"], dict)}
        overrides = {
            "agent": {AGENT: agent},
            "mcp": {name: {"enabled": False} for name in servers},
            "share": "disabled",
            "snapshot": False,
        }
        arguments = ["run", "--pure", "--agent", AGENT, "--title", "Familiar", "--format", "json"]
        if model := model or self._default_model():
            arguments += ["--model", model]
        content = json.dumps(overrides, ensure_ascii=False)
        return Invocation(arguments, ISOLATED | {"OPENCODE_CONFIG_CONTENT": content})

    def read_answer(self, outcome: Outcome) -> Any:
        reply = ""
        for record in json_lines(outcome.stdout):
            if record.get("type") == "error":
                raise self.failed(
                    text_at(record, "error", "data", "message") or text_at(record, "error", "name")
                )
            if record.get("type") == "text":
                reply = text_at(record, "part", "text")
        if not reply:
            raise self.no_answer(outcome)
        return self.parse(reply)

    def _default_model(self) -> str:
        return next(filter(None, (text_at(settings, "model") for settings in self._settings())), "")

    def _settings(self) -> list[Payload]:
        """The strongest first."""
        variables = self.environment()
        folders = [variables.get("OPENCODE_CONFIG_DIR"), Path.home() / ".opencode", self.client.folder()]
        names = ("opencode.jsonc", "opencode.json", "config.json")
        paths = [Path(folder, name) for folder in folders if folder for name in names]
        if named := variables.get("OPENCODE_CONFIG"):
            paths.insert(0, Path(named))
        return [peek_json(path, comments=True) for path in paths]

    def _latest_providers(self) -> set[str]:
        providers: set[str] = set()
        for path in self.client.transcripts():
            with suppress(sqlite3.DatabaseError), closing(open_database(path)) as connection:
                providers.update(name for (name,) in connection.execute(_LATEST_PROVIDERS) if name)
        return providers
