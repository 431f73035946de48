from pathlib import Path
from typing import Any

from django.conf import settings

from config.install import service
from config.install.installer import InstallerCommand, uninstall


class Command(InstallerCommand):
    help = "Take back what `install` did. Your data stays."

    def handle(self, *args: Any, client: str, project: Path | None, dry_run: bool, **options: Any) -> None:
        if client == "service" and not dry_run and uninstall(client=client, project=project, dry_run=True):
            service.stop_service()  # while its file is still there
        changes = uninstall(client=client, project=project, dry_run=dry_run)
        notes = [f"Your data stays in {settings.DATA_DIR}."] if changes else []
        self.report_changes(client, changes, notes, dry_run=dry_run)
