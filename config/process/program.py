"""How to run this installation of Familiar from elsewhere. Standard library only."""

import os
import shlex
import shutil
import sys
from pathlib import Path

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
