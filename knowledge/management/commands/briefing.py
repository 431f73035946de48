import os
from typing import Any

from django.core.management.base import CommandParser
from django.utils import translation

from config.accounts.grants import OWNER
from config.management.base import FamiliarCommand
from config.options import current
from config.projects.directory import project_at
from config.projects.identity import identify
from knowledge.context.briefing import brief
from knowledge.context.given import Given
from knowledge.memory.sharing import open_checkout


class Command(FamiliarCommand):
    help = "Print what a conversation in a folder would be given as it starts."
    reports = quotes_memory = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "folder", metavar="DIR", nargs="?", default=".", help="default: the current folder"
        )

    def handle(self, *args: Any, folder: str, **options: Any) -> None:
        repository = identify(os.path.abspath(os.path.expanduser(folder)), local=True)
        open_checkout(repository)
        project = project_at(repository)
        with translation.override("en" if current().language == "auto" else current().language):
            text = brief(OWNER, project).without(Given().on_branch_of(repository.top)).text
        self.report({"project": project.name or None, "text": text}, text or "Nothing is remembered yet.")
