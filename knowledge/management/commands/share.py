import os
from typing import Any

from django.core.management.base import CommandParser

from config.management.base import FamiliarCommand
from config.projects.identity import identify
from knowledge.memory.sharing import share_fact


class Command(FamiliarCommand):
    help = "Write a project's fact as a Markdown file under .familiar/ in its repository, for your team."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("fact_id", metavar="FACT_ID", help="as `familiar recall` shows it")

    def handle(self, *args: Any, fact_id: str, **options: Any) -> None:
        path = share_fact(fact_id=fact_id, near=identify(os.getcwd(), local=True))
        self.report({"path": str(path)}, f"Wrote {path}. Commit it to share it.")
