"""How other programs run this installation, find its server and start one. Standard library only."""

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
from config.folder import claimed, create_folder
from config.hooks.delivery import local_server

ROOT = Path(__file__).resolve().parents[2]

# Django sets TZ to UTC once it has read the settings, which import this module.
_OWN_ZONE = {"TZ": os.environ["TZ"]} if "TZ" in os.environ else {}

_KEPT_VARIABLES = frozenset(
    {"HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "TMPDIR", "CLAUDE_CONFIG_DIR"}
    | {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}
    | {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"}
)
_KEPT_PREFIXES = ("FAMILIAR_", "OPENMEMORY_", "HF_HOME", "HF_HUB_", "HF_ENDPOINT", "LC_", "XDG_")


def familiar_argv() -> list[str]:
    """The command line of `familiar`, whatever is on the PATH."""
    installed = ROOT / "familiar_manage.py"
    return [sys.executable, "-E", str(installed if installed.exists() else ROOT / "manage.py")]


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
    script = Path(sys.executable).with_name("familiar")
    if not script.exists():
        return shlex.join(familiar_argv())
    on_path = shutil.which("familiar")
    return "familiar" if on_path and script.samefile(on_path) else shlex.quote(str(script))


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
        return Server(*found, (folder / "token").read_text().strip())
    except OSError as error:
        raise FamiliarError(
            f"Cannot read {folder / 'token'}: {error.strerror}. Restart the server."
        ) from error


def start_server(folder: Path) -> subprocess.Popen[bytes] | None:
    """Begin starting a server, unless one runs, is being started, or autostart is off."""
    if _autostart_is_off() or local_server(str(folder)):
        return None
    create_folder(folder)
    try:
        # The starter inherits the lock and exits once the server is ready, so many callers start one.
        with claimed(folder / "start.lock") as lock, open(_start_log(folder), "wb") as log:
            return subprocess.Popen(
                [*familiar_argv(), "serve", "--detach", "--any-port", "--data", str(folder)],
                cwd=folder,
                env=clean_environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
            )
    except BlockingIOError:
        return None


def ensure_server(folder: Path) -> Server:
    """The running server, started first if need be."""
    deadline = time.monotonic() + START_SECONDS
    starter = None
    while (server := find_server(folder)) is None:
        if _autostart_is_off():
            raise FamiliarError("Familiar is not running. Start it with `familiar serve --detach`.")
        starter = starter or start_server(folder)
        if starter and starter.poll():
            reason = _start_log(folder).read_text(errors="replace").strip().removeprefix("familiar: ")
            if "already running" not in reason:
                raise FamiliarError(f"Familiar could not start: {reason}")
        if time.monotonic() > deadline:
            raise FamiliarError("Familiar did not start in time. Run `familiar serve` to see why.")
        time.sleep(0.05)
    return server


def _autostart_is_off() -> bool:
    return os.environ.get("FAMILIAR_AUTOSTART") == "0"


def _start_log(folder: Path) -> Path:
    return folder / "logs" / "start.log"
