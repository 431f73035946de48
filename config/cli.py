"""Turns `familiar X-Y` into the management command `X_Y`, shut off from the caller's project."""

import os
import sys
from importlib import import_module

from config.errors import FamiliarError
from config.management.terminal import printable

# These start with every conversation or prompt, so they must not pay for setting up Django.
WITHOUT_DJANGO = {"mcp": "knowledge.mcp.stdio", "log_event": "knowledge.log_event"}
FOREIGN_VARIABLES = ("DJANGO_", "Q_CLUSTER_NAME")


def run(argv: list[str]) -> None:
    try:
        _dispatch(os.path.basename(argv[0]), _take_data_option(argv[1:]))
    except FamiliarError as error:
        sys.exit("familiar: " + printable(" ".join(str(error).split())))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader (`| head`) left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _dispatch(program: str, arguments: list[str]) -> None:
    for variable in [name for name in os.environ if name.startswith(FOREIGN_VARIABLES)]:
        del os.environ[variable]
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"

    if not arguments:
        arguments = ["mcp" if program == "openmemory" else "help"]
    name, rest = arguments[0], arguments[1:]
    if not name.startswith("-"):
        name = name.replace("-", "_")
    if name in WITHOUT_DJANGO:
        sys.exit(import_module(WITHOUT_DJANGO[name]).main(rest))
    if name == "init":
        _take_init_folder(rest)

    from config.management.base import Utility

    Utility(["familiar", name, *rest]).execute()


def _take_data_option(arguments: list[str]) -> list[str]:
    """Move `--data DIR` into the environment: the settings need it before any parser runs."""
    kept: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        option, equals, value = argument.partition("=")
        if argument == "--":
            return [*kept, argument, *remaining]
        if option != "--data":
            kept.append(argument)
        elif folder := value if equals else next(remaining, ""):
            os.environ["FAMILIAR_HOME"] = folder
        else:
            raise FamiliarError("--data needs a folder.")
    return kept


def _take_init_folder(arguments: list[str]) -> None:
    for argument in arguments:
        if not argument.startswith("-"):
            os.environ["FAMILIAR_HOME"] = argument
            return
