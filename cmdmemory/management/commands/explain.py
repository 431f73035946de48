from typing import Any

from django.core.management.base import CommandParser

from cmdmemory.lessons.reminders import in_language
from cmdmemory.reports import explain_command
from cmdmemory.workspaces import resolve_folder
from config.errors import FamiliarError
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Say why a shell command would or would not get an allow rule. The command is not run."
    reports = quotes_memory = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("command", metavar="COMMAND", help="in quotes, such as 'git status'")
        parser.add_argument(
            "--cwd", "--project", default=".", metavar="DIR", help="the project (default: here)"
        )
        parser.add_argument("--output", metavar="TEXT", help="an error message, to show its signature too")

    def handle(self, *args: Any, command: str, cwd: str, output: str | None, **options: Any) -> None:
        if not command.strip():
            raise FamiliarError("Name a command, such as: familiar explain 'git status'")
        with in_language():
            folder = resolve_folder(cwd, local=True)
            explanation = explain_command(command=command, folder=folder, output=output, local=True)
        shown = explanation | {"rules": ", ".join(explanation["rules"]) or "none"}
        self.report(explanation, "\n".join(f"{key}: {value}" for key, value in shown.items()))
