from typing import Any

from django.core.management.base import CommandParser

from cmdmemory.lessons.reminders import in_language
from cmdmemory.reports import summarise, summary_text
from cmdmemory.workspaces import resolve_folder
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Show the lessons, fixes, habits and allow rules learned from commands."
    reports = quotes_memory = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", nargs="?", metavar="DIR", help="only this project (default: all)")
        parser.add_argument("--project", "--cwd", metavar="DIR", help="the same")

    def handle(self, *args: Any, folder: str | None, project: str | None, **options: Any) -> None:
        named = project or folder
        with in_language():
            summary = summarise(folder=resolve_folder(named, local=True) if named else "")
            self.report(summary, summary_text(summary))
