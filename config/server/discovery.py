"""How other programs run this installation, find its server and start one. Standard library only."""

import filecmp
import ipaddress
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from config.errors import FamiliarError
from config.folder import create_folder
from config.hooks.delivery import local_server

ROOT = Path(__file__).resolve().parents[2]

# Django sets TZ to UTC once it has read the settings, which import this module.
_OWN_ZONE = {"TZ": os.environ["TZ"]} if "TZ" in os.environ else {}

_KEPT_VARIABLES = frozenset(
    {"HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TMPDIR"}
    | {"CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME", "QWEN_HOME"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
    # Without these, Windows' programs find neither the network nor their own files.
    | {"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "PROGRAMDATA"}
    | {"USERPROFILE", "USERNAME", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES"}
)
_KEPT_PREFIXES = ("FAMILIAR_", "OPENMEMORY_", "HF_HOME", "HF_HUB_", "HF_ENDPOINT", "LC_", "XDG_")


def familiar_argv() -> list[str]:
    """The command line of `familiar`, whatever is on the PATH."""
    installed = ROOT / "familiar_manage.py"
    python = sys.executable.replace("pythonw.exe", "python.exe")  # which the Task Scheduler starts us with
    return [python, "-E", str(installed if installed.exists() else ROOT / "manage.py")]


def own_environment() -> dict[str, str]:
    """The environment with the person's time zone in it, and not Django's."""
    return {name: value for name, value in os.environ.items() if name != "TZ"} | _OWN_ZONE


def clean_environment() -> dict[str, str]:
    """The environment without what belongs to the project that we were started in."""
    kept = {
        name: value
        for name, value in own_environment().items()
        if name.upper() in _KEPT_VARIABLES or name.startswith(_KEPT_PREFIXES)
    }
    kept.pop("FAMILIAR_TOKEN", None)
    project_env = os.environ.get("VIRTUAL_ENV")
    kept["PATH"] = os.pathsep.join(
        entry
        for entry in os.environ.get("PATH", os.defpath).split(os.pathsep)
        if os.path.isabs(entry)
        and "node_modules" not in entry
        and not (project_env and Path(entry).is_relative_to(project_env))
    )
    return kept


def command_name() -> str:
    """What a person types to run this installation."""
    script = Path(sys.executable).with_name("familiar.exe" if os.name == "nt" else "familiar")
    on_path = shutil.which("familiar")
    if script.exists() and on_path and filecmp.cmp(script, on_path):  # on Windows, uv and pipx copy it
        return "familiar"
    return command_line([str(script)] if script.exists() else familiar_argv())


def command_line(argv: list[str]) -> str:
    """As a person would type it on this system."""
    return subprocess.list2cmdline(argv) if os.name == "nt" else shlex.join(argv)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


START_SECONDS = 60


class Server(NamedTuple):
    url: str
    pid: int
    token: str


def find_server(folder: Path) -> Server | None:
    """The server that runs on this data folder. A stale server.json gives None."""
    found = local_server(str(folder))
    if found is None:
        return None
    try:
        return Server(*found, (folder / "token").read_text("utf-8").strip())
    except OSError as error:
        raise FamiliarError(
            f"Cannot read {folder / 'token'}: {error.strerror}. Restart the server."
        ) from error


def start_apart(
    argv: list[str], folder: Path, environment: dict[str, str] | None = None, output: int = subprocess.DEVNULL
) -> subprocess.Popen[str]:
    """Start a program that outlives this one and its terminal. On Windows it gets a hidden console."""
    return subprocess.Popen(
        argv,
        cwd=folder,
        env=environment or own_environment(),
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def start_server(folder: Path, output: int = subprocess.DEVNULL) -> subprocess.Popen[str] | None:
    """Begin starting a server, unless one runs or autostart is off. The starter ends once it is ready."""
    if _autostart_is_off() or local_server(str(folder)):
        return None
    create_folder(folder)
    argv = [*familiar_argv(), "serve", "--detach", "--any-port", "--data", str(folder)]
    return start_apart(argv, folder, clean_environment(), output)


def ensure_server(folder: Path, seconds: float = START_SECONDS) -> Server:
    """The running server, started first if need be."""
    deadline = time.monotonic() + seconds
    starter = None
    while (server := find_server(folder)) is None:
        if _autostart_is_off():
            raise FamiliarError("Familiar is not running. Start it with `familiar serve --detach`.")
        if starter is None:
            starter = start_server(folder, subprocess.PIPE)
        elif starter.poll() is not None:
            reason = starter.communicate()[0].strip().removeprefix("familiar: ")
            if starter.returncode and "already running" not in reason:
                raise FamiliarError(f"Familiar could not start: {reason}")
            starter = None
        if time.monotonic() > deadline:
            raise FamiliarError("Familiar did not start in time. Run `familiar serve` to see why.")
        time.sleep(0.05)
    return server


def _autostart_is_off() -> bool:
    return os.environ.get("FAMILIAR_AUTOSTART") == "0"
