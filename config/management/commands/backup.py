from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from config.database.backups import back_up
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Write a verified backup. The server may keep running."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        back_up(path=file)
        self.report({"file": str(file), "verified": True}, f"Backed up to {file}, and verified it.")
