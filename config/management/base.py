"""What every Familiar command shares."""

import json
from typing import Any, NoReturn

from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DatabaseError

from config.errors import FamiliarError
from config.management.terminal import printable
from config.privacy.redaction import scrub
from config.store.prepare import prepare_store


class FamiliarCommand(BaseCommand):
    reports = False  # takes --json
    needs_store = True  # the folder, config.json and database are made ready first

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand.replace("_", "-"), **kwargs)

        def refuse(message: str) -> NoReturn:
            raise FamiliarError(f"{message}. See `{parser.prog} --help`.")

        parser.error = refuse  # type: ignore[method-assign]
        # config.cli has already acted on --data; it is declared here for --help.
        parser.add_argument("--data", metavar="DIR", help="the data folder (default: ~/.familiar)")
        if self.reports:
            parser.add_argument("--json", action="store_true", help="print JSON")
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.as_json = options.get("json", False)
        try:
            if self.needs_store:
                prepare_store()
            return super().execute(*args, **options)
        except ValidationError as error:
            raise FamiliarError(_in_one_line(error)) from error
        except DatabaseError as error:
            damaged = type(error) is DatabaseError  # SQLite's corruption errors have no subclass
            cure = "Put back a backup with `familiar restore`." if damaged else "Check its disk or server."
            raise FamiliarError(f"The database failed: {scrub(str(error)).strip()}. {cure}") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise FamiliarError(f"{error.filename or 'System error'}: {error.strerror or error}") from error

    def report(self, data: Any, text: str) -> None:
        """Print `data` under --json, else `text`."""
        if self.as_json:
            self.stdout.write(json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2))
        else:
            self.stdout.write(printable(text))


def _in_one_line(error: ValidationError) -> str:
    if not hasattr(error, "error_dict"):
        return " ".join(error.messages)
    return " ".join(f"{field}: {' '.join(messages)}" for field, messages in error.message_dict.items())
