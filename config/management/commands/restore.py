from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from config.database.restore import restore
from config.management.base import FamiliarCommand
from config.privacy.redaction import storable


class Command(FamiliarCommand):
    help = "Put a backup in place of the database, which is kept."
    reports = True
    needs_store = False  # the present database may be the reason for restoring

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        kept, undoes_erasing = restore(path=file)
        name = storable(str(file))
        lines = [f"Restored {name}." + (f" What it replaced is kept as {kept}" if kept else "")]
        if undoes_erasing:
            lines.append("You erased something after this backup was made. It may be back: erase it again.")
        result = {"file": name, "replaced": kept and str(kept), "undoes_erasing": undoes_erasing}
        self.report(result, "\n".join(lines))
