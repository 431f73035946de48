import os
import shlex
import sys
from argparse import BooleanOptionalAction
from contextlib import suppress
from getpass import getpass
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import CommandParser

from config.assistants import ASSISTANTS, claude_code
from config.database.upgrades import prepare_store
from config.errors import FamiliarError
from config.health.assistants import connections, link_of
from config.health.findings import Level
from config.hooks.remote import Remote, spool_folder_of
from config.install import installer, service
from config.install.edits import Setup
from config.install.installer import CLIENTS, Change, InstallerCommand, Target, install
from config.install.link import Link, links_by_token, remote_link, save_remote
from config.server.discovery import command_name


class Command(InstallerCommand):
    help = "Connect an assistant to Familiar, or start Familiar at login."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "client", nargs="?", choices=list(CLIENTS), help="default: offer each assistant on this machine"
        )
        super().add_arguments(parser)
        parser.add_argument(
            "--yes", action="store_true", help="with no client, connect every one that is found"
        )
        parser.add_argument(
            "--allow-tools",
            action=BooleanOptionalAction,
            help="let the assistant use Familiar's tools without asking (default: ask, in a terminal)",
        )
        parser.add_argument("--url", help="a server on another machine; its token is FAMILIAR_TOKEN")

    def handle(
        self, *args: Any, client: str | None, project: Path | None, dry_run: bool, **options: Any
    ) -> None:
        if options["url"] and client == "service":
            raise FamiliarError("The service runs a server on this machine.", "--url")
        if options["allow_tools"] and client and not CLIENTS[client].takes_allow_tools:
            able = ", ".join(one.title for one in CLIENTS.values() if one.takes_allow_tools)
            raise FamiliarError(f"Only {able} take this rule.", "--allow-tools")
        self.url = "" if client == "service" else options["url"] or os.environ.get("FAMILIAR_URL", "")
        self.project, self.dry_run, self.allow_tools = project, dry_run, options["allow_tools"]
        in_terminal = all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
        self.may_ask = in_terminal and not (dry_run or self.as_json)
        if not client:
            return self._offer_each(yes=options["yes"])
        changes, notes = self._install(client)
        if client != "service":
            notes += self._closing_notes([client])
        elif not dry_run:
            notes.insert(0, service.start_service(folder=settings.DATA_DIR))
        self.report_changes(changes, notes, dry_run=dry_run, client=client)
        if client != "service":
            self._offer_to_learn([client])

    def _offer_each(self, *, yes: bool) -> None:
        found = [
            one for one in ASSISTANTS.values() if one.is_present() and (one.per_project or not self.project)
        ]
        changes: list[Change] = []
        notes, installed, errors = [], [], []
        for one in found:
            if not self.url and self._is_connected(one.name):
                notes.append(f"{one.title} is connected already.")
            elif yes or self.dry_run or self._agrees(f"Connect {one.title}? [Y/n] ", default=True):
                try:
                    its_changes, its_notes = self._install(one.name)
                except FamiliarError as error:  # one broken file must not keep the others out
                    errors.append(f"{one.title}: {error}")
                    continue
                changes, notes = changes + its_changes, notes + [f"{one.title}: {note}" for note in its_notes]
                installed.append(one.name)
            else:
                notes.append(f"Found {one.title}. To connect it: {self._command_for(one.name)}")
        if installed:
            notes += self._closing_notes(installed)
        elif not found:
            notes.append(f"No assistant was found. Name one of these: {', '.join(ASSISTANTS)}.")
        names = [one.name for one in found]
        self.report_changes(changes, notes, dry_run=self.dry_run, found=names, installed=installed)
        if errors:
            raise FamiliarError(" ".join(errors))
        self._offer_to_learn(installed)

    def _offer_to_learn(self, clients: list[str]) -> None:
        """Not after an install for one project, since the conversations may be from any."""
        if clients and not (self.url or self.project or self.dry_run or self.as_json):
            call_command("learn", *clients, verbosity=0, stdout=self.stdout)

    def _command_for(self, client: str) -> str:
        words = ["install", client]
        words += ["--project", str(self.project)] if self.project else []
        words += ["--url", self.url] if self.url else []
        if self.allow_tools is not None and CLIENTS[client].takes_allow_tools:
            words.append("--allow-tools" if self.allow_tools else "--no-allow-tools")
        return f"{command_name()} {shlex.join(words)}"

    def _is_connected(self, client: str) -> bool:
        found = connections([Target(client, self.project)])
        return self.allow_tools is None and any(one.finding.level is Level.OK for one in found)

    def _install(self, client: str) -> tuple[list[Change], list[str]]:
        link = self._connect(Target(client, self.project)) if self.url else Link(settings.DATA_DIR)
        setup = Setup(link, self.project, self._wants_allow_rule(client), self.allow_tools is False)
        if not (self.url or self.dry_run):
            prepare_store()
        changes = install(client=client, setup=setup, dry_run=self.dry_run)
        return changes, [*installer.about_changes(client, changes), *CLIENTS[client].advice(setup)]

    def _closing_notes(self, clients: list[str]) -> list[str]:
        if self.url:
            return installer.about_remote(self.url)
        return installer.about_memory(clients, stored=not self.dry_run)

    def _wants_allow_rule(self, client: str) -> bool:
        if self.allow_tools is not None or not CLIENTS[client].takes_allow_tools:
            return bool(self.allow_tools)
        if client == "claude-code" and claude_code.tools_are_allowed(self.project):
            return False
        question = f"Let {CLIENTS[client].title} use Familiar's own tools without asking each time? [y/N] "
        return self._agrees(question, default=False)

    def _agrees(self, question: str, *, default: bool) -> bool:
        if self.may_ask:
            with suppress(EOFError):
                answer = input(question).strip().lower()
                return answer in ("y", "yes") if answer else default
        return False

    def _connect(self, target: Target) -> Link:
        """A token is replaced only where that cannot change what another assistant may do."""
        folder = settings.DATA_DIR
        link, saved = remote_link(folder, self.url), links_by_token(folder, self.url)
        own = link_of(target) if saved else link
        fitting = [own] if own in saved.values() else list(saved.values())
        token = os.environ.get("FAMILIAR_TOKEN", "").strip()
        if not token and (len(fitting) == 1 or self.dry_run):
            return fitting[0] if fitting else link
        token = token or self._ask_for_token()
        others = {*installer.read_records().targets} - {target, Target("service")}
        if saved and (others or fitting != [link]):
            link = saved.get(token) or Link(spool_folder_of(folder, Remote(self.url, token)), remote=True)
        if not self.dry_run:
            save_remote(link=link, url=self.url, token=token)
        return link

    def _ask_for_token(self) -> str:
        if not self.may_ask:
            raise FamiliarError(f"Set FAMILIAR_TOKEN to a token that was made on {self.url}.")
        return getpass("Token: ").strip()
