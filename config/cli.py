"""Turns `familiar X-Y` into the management command `X_Y`, shut off from the caller's project."""

import io
import os
import sys
from importlib import import_module
from pathlib import Path

from config.errors import FamiliarError
from config.folder import data_folder, takes_writes
from config.management.terminal import printable

# These start with every conversation or prompt, so they must not pay for setting up Django.
WITHOUT_DJANGO = {
    "mcp": "knowledge.mcp.stdio",
    "log_event": "knowledge.log_event",
    "forward_spool": "config.hooks.remote",
    "hook_commands": "config.install.link",
}
FOREIGN_VARIABLES = ("DJANGO_", "Q_CLUSTER_NAME")


def run(argv: list[str]) -> None:
    _use_utf8()
    try:
        _dispatch(Path(argv[0]).stem, _take_data_option(argv[1:]))
    except FamiliarError as error:
        sys.exit("familiar: " + printable(" ".join(str(error).split())))
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader (`| head`) left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _use_utf8() -> None:
    """Windows would give a pipe the ANSI code page, which lacks most characters. A console has them all."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and os.name == "nt":
            stream.reconfigure(encoding="utf-8", errors="replace")


def _dispatch(program: str, arguments: list[str]) -> None:
    for variable in [name for name in os.environ if name.startswith(FOREIGN_VARIABLES)]:
        del os.environ[variable]
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"

    if not arguments:
        arguments = ["mcp" if program == "openmemory" else "help"]
    if arguments[0] == "help" and len(arguments) == 2 and not arguments[1].startswith("-"):
        arguments = [arguments[1], "--help"]
    name, rest = arguments[0], arguments[1:]
    if not name.startswith("-"):
        name = name.replace("-", "_")
    if name in WITHOUT_DJANGO:
        sys.exit(import_module(WITHOUT_DJANGO[name]).main(rest))
    if name == "init":
        _take_init_folder(rest)
    if name in ("backup", "export_knowledge") and not takes_writes(data_folder()):
        _work_on_a_copy(rest)
    if name == "serve" and "--detach" in rest and not {"-h", "--help"} & set(rest):
        from config.server.control import detach  # the server that it starts is the one to load Django

        print(detach(data_folder(), [argument for argument in rest if argument != "--detach"]))
        return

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


def _work_on_a_copy(arguments: list[str]) -> None:
    """Even reading needs locks and a log. The copy goes beside the file to write, where there is room."""
    import argparse
    import atexit
    import shutil
    import tempfile

    from config.privacy.pause import PAST_PAUSES

    parser = argparse.ArgumentParser(add_help=False)
    for option in ("--format", "--output", "file"):
        parser.add_argument(option, nargs="?")
    given = parser.parse_known_args(arguments)[0]
    target, folder = given.output or given.file, data_folder()
    try:
        beside = Path(target).expanduser().absolute().parent if target else None
        copy = tempfile.mkdtemp(prefix=".familiar-", dir=beside)
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        for pattern in ("*.sqlite3", "*.sqlite3-wal", "config.json", ".env", "secret_key", PAST_PAUSES):
            for path in folder.glob(pattern):
                shutil.copyfile(path, Path(copy, path.name))
    except OSError as error:
        raise FamiliarError(
            f"{folder} takes no writes, and a working copy failed: {error}. Name a file on another disk."
        ) from error
    os.environ["FAMILIAR_HOME"] = copy
