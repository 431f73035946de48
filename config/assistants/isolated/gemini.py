"""Gemini CLI as a model. It always writes a transcript, so it gets a home of its own with the login."""

import json
import shutil
from pathlib import Path
from typing import Any

from config.assistants.adapter import peek_json
from config.assistants.gemini import Gemini
from config.assistants.isolated.base import (
    AssistantModel,
    Invocation,
    Outcome,
    asking_for_json,
    copy_env_file,
)
from config.assistants.records import Payload, json_in, text_at
from config.install.undo import find

LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "installation_id")
ISOLATED = {
    # With no tool at all it sends an empty list, which Google's service is known to refuse.
    # This one sees only the empty folder.
    "tools": {"core": ["list_directory"]},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


class GeminiModel(AssistantModel):
    client = Gemini()
    keys = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    endpoint = "GOOGLE_GEMINI_BASE_URL"
    login_pattern = r"GOOGLE_(GEMINI_BASE_URL|GENAI_USE_\w+|CLOUD_(PROJECT|LOCATION)|APPLICATION_CREDENTIALS)"

    def prepare(self, folder: Path, instructions: str, schema: Payload, model: str) -> Invocation:
        own, home = self._own_folder(), folder / ".gemini"
        home.mkdir()
        for name in LOGIN_FILES:
            if (own / name).is_file():
                shutil.copy(own / name, home)
        copy_env_file(own, home)
        settings = self._settings()
        kept = {key: value for key, value in settings.items() if key in ("model", "modelConfigs", "privacy")}
        kept["security"] = {"auth": find(settings, ["security", "auth"], dict)}
        (home / "settings.json").write_text(json.dumps(kept | ISOLATED))
        (folder / "instructions.md").write_text(asking_for_json(instructions, schema), "utf-8")
        variables = {
            "GEMINI_CLI_HOME": str(folder),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_SYSTEM_MD": str(folder / "instructions.md"),
            "GEMINI_SANDBOX": "false",
            # Its report of an error holds the question.
            **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(folder)),
        }
        return Invocation(["--output-format", "json", *(["--model", model] if model else [])], variables)

    def read_answer(self, outcome: Outcome) -> Any:
        result = json_in(outcome.stdout) or json_in("{" + f"\n{outcome.stderr}".rpartition("\n{")[2])
        if reason := text_at(result, "error", "message"):
            raise self.failed(reason)
        if outcome.exit_code or not text_at(result, "response"):
            raise self.no_answer(outcome)
        return self.parse(result["response"])

    def is_logged_in(self) -> bool:
        """A key may also be in its keychain or its own `.env`, so only one in the shell is a sure sign."""
        method = text_at(self._settings(), "security", "auth", "selectedType")
        if method == "gemini-api-key":
            return not self.withheld_keys() or (self._own_folder() / ".env").is_file()
        return bool(method or self.login_variables() or any(map(self.environment().get, self.keys)))

    def _own_folder(self) -> Path:
        return Path(self.environment().get("GEMINI_CLI_HOME") or Path.home(), ".gemini")

    def _settings(self) -> Payload:
        return peek_json(self._own_folder() / "settings.json", comments=True)
