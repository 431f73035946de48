"""What the `install` and `uninstall` commands share."""

from pathlib import Path

from django.core.management.base import CommandParser

from config.install.clients import CLIENTS
from config.install.services import Change
from config.management.base import FamiliarCommand

DONE = {"create": "Created", "change": "Changed", "delete": "Deleted"}


class InstallerCommand(FamiliarCommand):
    reports = True
    needs_store = False  # uninstalling must work whatever state the data is in

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("client", choices=list(CLIENTS))
        parser.add_argument("--project", metavar="DIR", type=_folder, help="this project only, not user-wide")
        parser.add_argument(
            "--dry-run", action="store_true", help="show the changes as a diff, and make none"
        )

    def report_changes(self, client: str, changes: list[Change], notes: list[str], *, dry_run: bool) -> None:
        files = [{"path": str(one.path), "action": one.action, "diff": one.diff} for one in changes]
        lines = [one.diff if dry_run else f"{DONE[one.action]} {one.path}" for one in changes]
        if dry_run and changes:
            lines.append("This was a dry run: nothing was changed.")
        text = "\n\n".join(["\n".join(lines) or "Nothing needs changing.", *notes])
        self.report({"client": client, "dry_run": dry_run, "changes": files, "notes": notes}, text)


def _folder(name: str) -> Path:
    return Path(name).expanduser().resolve()
