from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.install import service
from config.install.installer import CLIENTS, InstallerCommand, uninstall


class Command(InstallerCommand):
    help = "Take back what `install` did. Your data stays."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("client", choices=list(CLIENTS))
        super().add_arguments(parser)

    def handle(self, *args: Any, client: str, project: Path | None, dry_run: bool, **options: Any) -> None:
        if client == "service" and not dry_run and uninstall(client=client, project=project, dry_run=True):
            service.stop_service()  # while its file is still there
        changes = uninstall(client=client, project=project, dry_run=dry_run)
        notes = [f"Your data stays in {settings.DATA_DIR}."] if changes else []
        self.report_changes(changes, notes, dry_run=dry_run, client=client)
