import webbrowser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.accounts.login import create_login_link
from config.management.base import FamiliarCommand
from config.server.discovery import ensure_server


class Command(FamiliarCommand):
    help = "Open the admin through a one-time login link."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--print", action="store_true", help="print the link instead of opening it")

    def handle(self, *args: Any, **options: Any) -> None:
        link = create_login_link(ensure_server(settings.DATA_DIR).url)
        if options["print"] or self.as_json or not webbrowser.open(link):
            self.report({"url": link}, link)
