import json
import shlex
import sys
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.management.base import FamiliarCommand
from config.process.program import ROOT, familiar_argv
from config.store.files import write_atomically

EVENTS = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PermissionDenied",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStop",
    "PreCompact",
    "SessionEnd",
]


class Command(FamiliarCommand):
    help = "Connect an assistant to Familiar."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("client", choices=["claude-code"])

    def handle(self, *args: Any, **options: Any) -> None:
        def script(path: str) -> str:
            return shlex.join([sys.executable, "-IS", str(ROOT / path), str(settings.DATA_DIR)])

        hook = {"type": "command", "command": script("config/hooks/client.py") + " 2>/dev/null || true"}
        hooks: dict[str, Any] = {event: [{"matcher": "", "hooks": [hook]}] for event in EVENTS}
        waiter = script("nudges/waiter.py") + "; [ $? -eq 75 ] && exit 2; exit 0"
        hooks["Stop"][0]["hooks"].append(
            {"type": "command", "command": waiter, "asyncRewake": True, "timeout": 7 * 24 * 3600}
        )
        program, *arguments = [*familiar_argv(), "mcp", "--data", str(settings.DATA_DIR)]
        entry = {"command": program, "args": arguments, "alwaysLoad": True}
        _merge(Path.home() / ".claude" / "settings.json", "hooks", hooks)
        _merge(Path.home() / ".claude.json", "mcpServers", {"familiar": entry})


def _merge(path: Path, key: str, values: dict[str, Any]) -> None:
    document = json.loads(path.read_bytes()) if path.exists() else {}
    document.setdefault(key, {}).update(values)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(document, indent=2))
