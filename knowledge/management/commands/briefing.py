import os
from typing import Any

from django.core.management.base import CommandParser
from django.utils import translation

from config.accounts.grants import OWNER
from config.management.base import FamiliarCommand
from config.options import current
from config.projects import repository_at
from knowledge.context.briefing import brief
from knowledge.projects import directory


class Command(FamiliarCommand):
    help = "Print what a conversation in a folder would be given as it starts."
    reports = quotes_memory = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "folder", metavar="DIR", nargs="?", default=".", help="default: the current folder"
        )

    def handle(self, *args: Any, folder: str, **options: Any) -> None:
        project = directory().at(repository_at(os.path.abspath(os.path.expanduser(folder))))
        with translation.override("en" if current().language == "auto" else current().language):
            text = brief(OWNER, project).text
        self.report({"project": project.name or None, "text": text}, text or "Nothing is remembered yet.")
