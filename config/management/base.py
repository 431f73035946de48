"""What every Familiar command shares, and Django's command runner with our own help and one-line errors."""

import json
import sys
from difflib import get_close_matches
from importlib.metadata import version
from typing import Any, NoReturn

from django.core.exceptions import ValidationError
from django.core.management import ManagementUtility, get_commands, load_command_class
from django.core.management.base import BaseCommand, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DatabaseError

from config.database.engines import OWN_APPS
from config.errors import FamiliarError
from config.management.terminal import printable
from config.privacy.redaction import scrub


class FamiliarCommand(BaseCommand):
    reports = False  # takes --json
    quotes_memory = False  # reports stored text, and an assistant may be the reader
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
                _prepare_store()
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
        if self.quotes_memory:
            from config.privacy.recheck import withhold  # this module is loaded before the apps are

            data, text = withhold(data), withhold(text)
        if self.as_json:
            self.stdout.write(json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2))
        else:
            self.stdout.write(printable(text))


def _prepare_store() -> None:
    from config.database.upgrades import prepare_store  # late: some commands run without the apps

    prepare_store()


def _in_one_line(error: ValidationError) -> str:
    if not hasattr(error, "error_dict"):
        return " ".join(error.messages)
    return " ".join(f"{field}: {' '.join(messages)}" for field, messages in error.message_dict.items())


DESCRIBED_HERE = {
    "mcp": "Run the MCP server on stdio.",
    "hook_commands": "Print the shell commands that Claude Code's plugin runs.",
    "log_event": "Record one conversation event.",
}


class Utility(ManagementUtility):
    def execute(self) -> None:
        name = self.argv[1]
        if name in ("version", "--version"):
            sys.stdout.write(f"familiar {version('familiar-memory')}\n")
        elif name in ("stop", "pause", "resume"):
            # These need no app, and loading the apps would be most of their time.
            load_command_class("config", name).run_from_argv(self.argv)
        else:
            super().execute()

    def main_help_text(self, commands_only: bool = False) -> str:
        summaries = DESCRIBED_HERE | {
            name: load_command_class(app, name).help
            for name, app in get_commands().items()
            if app in OWN_APPS
        }
        lines = [f"  {name.replace('_', '-'):<19}{summaries[name]}" for name in sorted(summaries)]
        usage = "Usage: familiar COMMAND [--data DIR] [options]"
        return "\n".join([usage, "", *lines, "", "`familiar COMMAND --help` lists a command's options."])

    def fetch_command(self, subcommand: str) -> BaseCommand:
        name = subcommand.replace("-", "_")
        if name not in get_commands():
            close = get_close_matches(name, [*get_commands(), *DESCRIBED_HERE], n=1)
            cure = f"Did you mean {close[0].replace('_', '-')}?" if close else "See `familiar help`."
            raise FamiliarError(f"Unknown command {name.replace('_', '-')!r}. {cure}")
        if name in ("createsuperuser", "changepassword"):  # Django's own, which expect its tables
            _prepare_store()
        return super().fetch_command(name)
