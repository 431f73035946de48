import os
import sys
from contextlib import ExitStack
from typing import Any

from django.core.management.base import CommandParser

from config.management.base import FamiliarCommand
from knowledge.transfer.exporter import export_json_lines, export_markdown


class Command(FamiliarCommand):
    help = "Print all knowledge as JSON Lines, which import-knowledge reads back, or as Markdown."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--format", choices=["jsonl", "markdown"], default="jsonl", help="default: jsonl")
        parser.add_argument("--output", metavar="FILE", help="write a new file, readable only by you")

    def handle(self, *args: Any, **options: Any) -> None:
        lines = export_markdown() if options["format"] == "markdown" else export_json_lines()
        with ExitStack() as stack:
            # Bytes, so that the export is UTF-8 whatever the terminal's encoding.
            output = sys.stdout.buffer
            if options["output"]:
                descriptor = os.open(options["output"], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
                output = stack.enter_context(open(descriptor, "wb"))
            output.writelines(f"{line}\n".encode() for line in lines)
            output.flush()
