import os
import sys
from argparse import BooleanOptionalAction
from contextlib import suppress
from getpass import getpass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.assistants import CLIENTS, claude_code
from config.database.upgrades import prepare_store
from config.errors import FamiliarError
from config.install import installer, service
from config.install.edits import Setup
from config.install.installer import InstallerCommand, install
from config.install.link import Link, has_token, remote_link, save_remote


class Command(InstallerCommand):
    help = "Connect an assistant to Familiar, or start Familiar at login."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--allow-tools",
            action=BooleanOptionalAction,
            help="let Claude Code use Familiar's tools without asking (default: ask, in a terminal)",
        )
        parser.add_argument("--url", help="a server on another machine; its token is FAMILIAR_TOKEN")

    def handle(self, *args: Any, client: str, project: Path | None, dry_run: bool, **options: Any) -> None:
        if options["url"] and client == "service":
            raise FamiliarError("The service runs a server on this machine.", "--url")
        if options["allow_tools"] and client != "claude-code":
            raise FamiliarError("Only Claude Code takes this rule.", "--allow-tools")
        url = "" if client == "service" else options["url"] or os.environ.get("FAMILIAR_URL", "")
        link = remote_link(url) if url else Link(settings.DATA_DIR)
        in_terminal = all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
        self.may_ask = in_terminal and not (dry_run or self.as_json)
        allow_tools = options["allow_tools"]
        if allow_tools is None:
            allow_tools = client == "claude-code" and self._wants_allow_rule(project)
        if not dry_run:
            self._connect(url, link) if url else prepare_store()

        setup = Setup(link, project, allow_tools)
        changes = install(client=client, setup=setup, dry_run=dry_run)
        notes = [*installer.about_changes(client, changes), *CLIENTS[client].advice(setup)]
        if client != "service":
            notes += (
                installer.about_remote(url) if url else installer.about_memory(client, stored=not dry_run)
            )
        elif not dry_run:
            notes.insert(0, service.start_service(folder=settings.DATA_DIR))
        self.report_changes(client, changes, notes, dry_run=dry_run)

    def _wants_allow_rule(self, project: Path | None) -> bool:
        if self.may_ask and not claude_code.tools_are_allowed(project):
            with suppress(EOFError):
                answer = input("Let Claude Code use Familiar's own tools without asking each time? [y/N] ")
                return answer.strip().lower() in ("y", "yes")
        return False

    def _connect(self, url: str, link: Link) -> None:
        token = os.environ.get("FAMILIAR_TOKEN", "").strip()
        if not token and has_token(link):
            return
        if not token and not self.may_ask:
            raise FamiliarError(f"Set FAMILIAR_TOKEN to a token that was made on {url}.")
        save_remote(url=url, token=token or getpass("Token: ").strip())
