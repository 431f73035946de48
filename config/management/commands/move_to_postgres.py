from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.database.restore import move_to_postgres
from config.errors import FamiliarError
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Move the SQLite store, whole, into a PostgreSQL database."
    reports = True
    needs_store = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", nargs="?", metavar="URL", help="default: FAMILIAR_DATABASE_URL")
        parser.add_argument(
            "--replace", action="store_true", help="back up and replace what that database holds"
        )

    def handle(self, *args: Any, url: str | None, replace: bool, **options: Any) -> None:
        url = url or settings.ENV.ENVIRON.get("FAMILIAR_DATABASE_URL")
        if not url:
            raise FamiliarError("Give the database's postgresql:// URL, or set FAMILIAR_DATABASE_URL.")
        moved = move_to_postgres(url=url, replace=replace)
        self.report(
            {"rows": moved.rows, "kept": str(moved.kept)},
            f"Moved {moved.rows} rows, and set FAMILIAR_DATABASE_URL in {settings.DATA_DIR / '.env'}.\n"
            f"The SQLite store is kept as {moved.kept}",
        )
