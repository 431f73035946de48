"""The kinds of cause that a command fails for, and the advice for each."""

from dataclasses import dataclass
from enum import StrEnum

from django.utils.translation import gettext_lazy as _


class Kind(StrEnum):
    TOOL = "missing_tool"
    MODULE = "missing_module"
    SCRIPT = "missing_script"
    VARIABLE = "missing_variable"
    PATH = "missing_path"
    PACKAGE = "missing_package"
    PERMISSION = "permission"
    PORT = "port_in_use"
    SERVICE = "service_down"
    NETWORK = "network"
    LOGIN = "login"
    DISK = "disk_full"
    MEMORY = "out_of_memory"
    LOCK = "locked"
    VERSION = "version"
    MIGRATION = "migration"
    PLACE = "wrong_folder"
    USAGE = "usage"
    CODE = "code"  # a failing assertion, compile error or lint finding: editing mends it
    OTHER = "other"
    MANUAL = "manual"  # a person wrote the lesson


@dataclass(frozen=True)
class Cause:
    signature: str
    kind: Kind
    subject: str = ""  # the name of the missing thing


_ADVICE = {
    Kind.TOOL: _(
        "`%(name)s` is not installed or not on the PATH. Install it, or start it through the project's own "
        "runner."
    ),
    Kind.MODULE: _(
        "The module `%(name)s` is missing. Install the project's dependencies, or use its own environment."
    ),
    Kind.SCRIPT: _("There is no script or target `%(name)s` here. List the ones that the project defines."),
    Kind.VARIABLE: _(
        "The environment variable `%(name)s` is not set. Set it, or load the project's env file."
    ),
    Kind.PATH: _("`%(name)s` does not exist. Check the path and the working folder, or create it first."),
    Kind.PACKAGE: _("The registry has no such package or version. Check its name and version."),
    Kind.PERMISSION: _(
        "Permission was denied. Check the file's mode and owner, or use a place you may write to."
    ),
    Kind.PORT: _("The port is already in use. Use the server that is running, or choose another port."),
    Kind.SERVICE: _("A service that it needs is not answering. Start that service, or check its address."),
    Kind.NETWORK: _(
        "The host could not be reached. Check its name, the network, the proxy and certificates."
    ),
    Kind.LOGIN: _("The login is missing or has expired. Ask the person to sign in again."),
    Kind.DISK: _("The disk is full. Free some space first."),
    Kind.MEMORY: _("It ran out of memory. Run less at once, or raise the limit."),
    Kind.LOCK: _("Another process holds a lock. Wait for it to finish."),
    Kind.VERSION: _("Versions conflict. Use the runtime and dependency versions that the project asks for."),
    Kind.MIGRATION: _("The database lacks a table or column. Run the project's migrations."),
    Kind.PLACE: _(
        "This folder is not the repository or project that the tool expects. Change to the right one."
    ),
    Kind.USAGE: _("The installed version does not accept this option or subcommand. Read its help."),
    Kind.CODE: _(
        "A test, the compiler or a linter found a fault in the code. Change the code, not the command."
    ),
    Kind.OTHER: _("It has failed in the same way before. Deal with the cause before running it again."),
    Kind.MANUAL: _("The person has marked this command as one to avoid here."),
}


def advise(kind: Kind, subject: str) -> str:
    return str(_ADVICE[kind]) % {"name": subject.replace("`", "'")}
