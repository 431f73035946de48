from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from cmdmemory.rules.decisions import revoke_command, undo_revocation
from cmdmemory.workspaces import resolve_folder
from config.errors import FamiliarError
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Remove a command's allow rule from a project, and never write it again."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--command", required=True, help="such as 'git status'")
        parser.add_argument(
            "--cwd", "--project", default=".", metavar="DIR", help="the project (default: here)"
        )
        parser.add_argument("--undo", action="store_true", help="take it off the never-allow list instead")

    def handle(self, *args: Any, command: str, cwd: str, undo: bool, **options: Any) -> None:
        folder = resolve_folder(cwd, local=True)
        if undo:
            if held_by := undo_revocation(command=command, folder=folder):
                text = f"Undone, but the never-allow list still has: {', '.join(held_by)}."
                self.report({"undone": True, "still_held_by": held_by}, text)
            else:
                self.report({"undone": True}, f"The command can earn a rule in {folder} again.")
            return
        revocation = revoke_command(command=command, folder=folder)
        if revocation.problems:
            raise FamiliarError(
                f"{' '.join(revocation.problems)} The command is on the never-allow list, and the server "
                "removes its rule as soon as it can."
            )
        lines = [f"Removed {rule}." for rule in revocation.removed] or [
            "Familiar had written no rule for it."
        ]
        lines += [f"Your own rule {rule} still allows it, and was left alone." for rule in revocation.kept]
        lines += [f"Removed its copy in the worktree {path}." for path in revocation.in_worktrees]
        lines.append(f"`{revocation.command}` is never promoted in {folder}, until you add --undo.")
        self.report(asdict(revocation), "\n".join(lines))
