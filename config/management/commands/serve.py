from argparse import SUPPRESS
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.accounts.login import create_login_link, has_logged_in
from config.management.base import FamiliarCommand
from config.options import about_unused_keys
from config.server.control import report_ready
from config.server.discovery import command_name


class Command(FamiliarCommand):
    help = "Run the server and its background workers."
    needs_store = False  # the server migrates once it knows that it is the only one

    def add_arguments(self, parser: CommandParser) -> None:
        host = settings.ENV.ENVIRON.get("FAMILIAR_HOST") or "127.0.0.1"
        port = settings.ENV.ENVIRON.get("FAMILIAR_PORT") or "7411"
        parser.add_argument("--host", default=host, help="default: %(default)s")
        parser.add_argument("--port", type=int, default=port, help="default: %(default)s; 0 picks a free one")
        parser.add_argument("--any-port", action="store_true", help="pick a free port if that one is in use")
        parser.allow_abbrev = (
            False  # config.cli has already acted on --detach; it is declared here for --help
        )
        parser.add_argument("--detach", action="store_true", help="run in the background; return once ready")
        parser.add_argument("--background", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, host: str, port: int, any_port: bool, **options: Any) -> None:
        from config.server.web import serve  # late: `familiar help` need not load the server

        def on_ready(url: str) -> None:
            self.stdout.write("\n".join(_welcome(url)))
            self.stdout.flush()
            if options["background"]:
                report_ready()

        serve(host=host, port=port, any_port=any_port, on_ready=on_ready)


def _welcome(url: str) -> list[str]:
    lines = [f"Familiar is running at {url}, with its data in {settings.DATA_DIR}", *about_unused_keys()]
    if not has_logged_in():
        lines.append(f"Log in to the admin (the link works once): {create_login_link(url)}")
        lines.append(f"Next, connect an assistant: {command_name()} install claude-code")
        lines.append("With no name, `install` offers each assistant on this machine.")
    return lines
