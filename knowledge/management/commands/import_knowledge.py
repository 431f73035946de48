import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from config.management.base import FamiliarCommand
from config.projects.folders import as_typed_in_shell
from knowledge.transfer.importer import import_knowledge
from knowledge.transfer.sources import in_memory


class Command(FamiliarCommand):
    help = "Import facts and conversations from another tool, or from an export. The format is detected."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", metavar="PATH", help="a file, a ZIP or a folder; - for stdin")
        parser.add_argument(
            "--dry-run", action="store_true", help="report what would be added, and add nothing"
        )
        parser.add_argument(
            "--extract",
            action="store_true",
            help="also learn facts from your imported messages, with the provider in your settings",
        )
        parser.add_argument(
            "--project",
            type=as_typed_in_shell,
            default="",
            help="the name or folder of the project that a list is about",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        is_piped = options["path"] == "-"
        path = in_memory("stdin", sys.stdin.buffer.read()) if is_piped else Path(options["path"]).expanduser()
        report = import_knowledge(
            path=path, dry_run=options["dry_run"], extract=options["extract"], project=options["project"]
        )
        lines = [report.as_text()]
        if report.added["events"] and not (report.added["facts"] or report.dry_run or options["extract"]):
            lines.append("The messages can be searched now. To learn facts from them, repeat with --extract.")
        self.report(report.as_json(), "\n".join(lines))
