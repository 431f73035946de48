import json
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.accounts.tokens import owner_token
from config.database.upgrades import prepare_store
from config.install.installer import about_offers
from config.install.link import Link
from config.management.base import FamiliarCommand
from config.options import about_unused_keys, options_path, reset_options
from config.server.discovery import command_name


class Command(FamiliarCommand):
    help = "Set up the data folder, and print an MCP config block."
    reports = True
    needs_store = False  # --force must get past a broken config.json

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", nargs="?", metavar="DIR", help="the data folder")  # config.cli reads it
        parser.add_argument("--force", action="store_true", help="reset config.json; the data stays")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["force"]:
            reset_options()
        prepare_store()
        owner_token()
        block = {"mcpServers": {"familiar": Link(settings.DATA_DIR).mcp_entry()}}
        notices = [*about_offers(), *about_unused_keys()]
        lines = [
            f"Familiar's data is in {settings.DATA_DIR}, and its settings in {options_path().name} there.",
            f"Next, run `{command_name()} install claude-code`, or give any MCP client this:",
            json.dumps(block, ensure_ascii=False, indent=2),
            *notices,
        ]
        self.report({"data": str(settings.DATA_DIR), **block, "notices": notices}, "\n".join(lines))
