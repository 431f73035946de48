from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cmdmemory.imports.importing import import_commands
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Learn from past commands: an ai-memory folder, or assistants' transcripts. Writes no allow rule."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", nargs="?", metavar="PATH", help="default: ~/.ai-memory and each assistant's transcripts"
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="report what would be added, and store nothing"
        )

    def handle(self, *args: Any, path: str | None, dry_run: bool, **options: Any) -> None:
        report = import_commands(path=Path(path).expanduser() if path else None, dry_run=dry_run)
        self.report(report.as_json(), report.as_text())
