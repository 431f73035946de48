from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from config.database.restore import restore
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Put a backup in place of the database, which is kept."
    reports = True
    needs_store = False  # the present database may be the reason for restoring

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        kept = restore(path=file)
        text = f"Restored {file}." + (f" What it replaced is kept as {kept}" if kept else "")
        self.report({"file": str(file), "replaced": kept and str(kept)}, text)
