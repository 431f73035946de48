"""Django's command runner, with Familiar's own help, version and one-line errors."""

import sys
from difflib import get_close_matches
from importlib.metadata import version

from django.core.management import BaseCommand, ManagementUtility, get_commands, load_command_class

from config.errors import FamiliarError
from config.store.schema import OWN_APPS

DESCRIBED_HERE = {
    "mcp": "Run the MCP server on stdio.",
    "log_event": "Record one conversation event.",
}


class Utility(ManagementUtility):
    def execute(self) -> None:
        if self.argv[1] in ("version", "--version"):
            sys.stdout.write(f"familiar {version('familiar-memory')}\n")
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
        return super().fetch_command(name)
