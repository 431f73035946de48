from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.accounts.grants import OWNER
from config.management.base import FamiliarCommand
from config.projects.folders import as_typed_in_shell
from knowledge.memory.captures import capture_fact
from knowledge.tools import wire
from knowledge.tools.caller import Caller
from knowledge.tools.calls import refuse_if_not_recording
from knowledge.tools.catalogue import CaptureFact


class Command(FamiliarCommand):
    help = "Remember a fact."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("content", metavar="TEXT")
        parser.add_argument("--kind", help="instruction, decision, gotcha, environment or other")
        parser.add_argument(
            "--file", dest="files", metavar="PATH", action="append", help="from the repository's top"
        )
        parser.add_argument("--domain", dest="domain_hint", metavar="DOMAIN")
        parser.add_argument("--project", type=as_typed_in_shell, help="a name or a folder")
        parser.add_argument("--confidence", help="from 0 to 1")
        parser.add_argument("--importance", help="from 0 to 1")
        parser.add_argument("--occurred-at", help="when it was said, in ISO 8601")
        parser.add_argument("--session-id")

    def handle(self, *args: Any, **options: Any) -> None:
        wire.refuse_in_ignored(settings.DATA_DIR, [wire.working_folder()])
        refuse_if_not_recording(Caller(OWNER), options["project"] or "")
        arguments = CaptureFact.check({name: options.get(name) for name in CaptureFact.model_fields})
        result = capture_fact(Caller(OWNER), **arguments.given())
        self.report(
            result, f"{'Already known as' if result['duplicate'] else 'Captured'} {result['fact_id']}."
        )
