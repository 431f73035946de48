"""Argument parsing for the two commands that run without Django."""

from argparse import ArgumentParser
from typing import NoReturn

from config.errors import FamiliarError


class CommandLine(ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(prog=f"familiar {command}", description=description)
        # config.cli has already acted on --data; it is declared here for --help.
        self.add_argument("--data", metavar="DIR", help="the data folder (default: ~/.familiar)")

    def error(self, message: str) -> NoReturn:
        """Not argparse's exit status of 2, with which a hook blocks the person's prompt."""
        raise FamiliarError(f"{message}. See `{self.prog} --help`.")
