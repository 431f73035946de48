"""Copilot CLI as a model. It always writes a transcript, so it gets a home of its own with the login."""

import json
import re
from pathlib import Path
from typing import Any

from config.assistants.adapter import peek_json
from config.assistants.copilot import Copilot
from config.assistants.isolated.base import AssistantModel, Invocation, Outcome, asking_for_json
from config.assistants.records import Payload

ISOLATED = (
    "--available-tools=none",
    "--disable-builtin-mcps",
    "--no-custom-instructions",
    "--no-ask-user",
    "--no-auto-update",
    "--no-remote-export",
)
# The settings that say who is logged in, and which model they use.
_KEPT_SETTING = re.compile(r"logged_?in|tokens$|^model$|provider", re.IGNORECASE)


class CopilotModel(AssistantModel):
    client = Copilot()
    keys = ("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN")
    endpoint = "COPILOT_PROVIDER_BASE_URL"
    login_pattern = "COPILOT_(GITHUB_TOKEN|OFFLINE|MODEL|PROVIDER_BASE_URL|PROVIDER_TYPE)"

    def prepare(self, folder: Path, instructions: str, schema: Payload, model: str) -> Invocation:
        own, home = Path(self.environment().get("COPILOT_HOME") or self.client.folder()), folder / ".copilot"
        home.mkdir()
        for name in ("config.json", "settings.json"):
            settings = peek_json(own / name, comments=True)
            kept = {key: value for key, value in settings.items() if _KEPT_SETTING.search(key)}
            (home / name).write_text(json.dumps(kept))
        arguments = [*ISOLATED, "--silent", "--no-color", *(["--model", model] if model else [])]
        variables = {"COPILOT_HOME": str(home), "COPILOT_ALLOW_ALL": "false"}
        return Invocation(
            arguments, variables, before_question=f"{asking_for_json(instructions, schema)}\n\n"
        )

    def read_answer(self, outcome: Outcome) -> Any:
        if outcome.exit_code:
            raise self.failed(outcome.stderr.strip()) if outcome.stderr.strip() else self.no_answer(outcome)
        return self.parse(outcome.stdout)
