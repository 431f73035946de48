import os
from typing import Any

from django.core.management.base import CommandParser

from config.management.base import FamiliarCommand
from config.projects.identity import identify
from knowledge.memory.sharing import unshare_fact


class Command(FamiliarCommand):
    help = "Remove a fact's file from .familiar/ in its repository. A fact of your own stays yours."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("fact_id", metavar="FACT_ID", help="as `familiar recall` shows it")

    def handle(self, *args: Any, fact_id: str, **options: Any) -> None:
        paths = list(map(str, unshare_fact(fact_id=fact_id, near=identify(os.getcwd(), local=True))))
        self.report({"paths": paths}, f"Removed {', '.join(paths)}. Commit that to tell your team.")
