"""Reads deployment settings from the environment and the data folder's `.env`."""

import io
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from dotenv import dotenv_values

from config.errors import FamiliarError
from config.folder import write_atomically
from config.settings_files import read_text

if sys.platform == "win32":
    import win32api
    import win32security as security

SQLITE_FILE = "familiar.sqlite3"
# How to reach the network, which libraries look up in `os.environ` for themselves.
READ_BY_LIBRARIES = re.compile(r"HF_(ENDPOINT|HOME|HUB_\w+)|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)")


def read_environment(folder: Path) -> environ.Env:
    """The environment over `.env`. Its secrets stay out of `os.environ`, which child processes inherit."""

    class Environment(environ.Env):
        ENVIRON = file_variables(folder) | dict(os.environ)

    for name, value in Environment.ENVIRON.items():
        if READ_BY_LIBRARIES.fullmatch(name.upper()):
            os.environ.setdefault(name, value)
    return Environment()


def file_variables(folder: Path) -> dict[str, str]:
    """What `.env` itself sets. django-environ's reader would take a comment into the value."""
    written = dotenv_values(stream=io.StringIO(read_text(folder / ".env"), newline=None), interpolate=False)
    return {name: value for name, value in written.items() if value is not None}


def remember(folder: Path, name: str, value: str) -> None:
    """Set a variable in `.env`, keeping its other lines."""
    path = folder / ".env"
    lines = (read_text(path) or "").splitlines()
    others = [line for line in lines if not re.match(rf"\s*(export\s+)?{name}\s*=", line)]
    write_atomically(path, "\n".join([*others, f"{name}={value}", ""]))
    path.chmod(0o600)


def close_to_others(folder: Path) -> None:
    """Windows' counterpart of mode 0700. A folder that already inherits no permissions is left as it is."""
    if sys.platform == "win32":
        place = (str(folder), security.SE_FILE_OBJECT)
        with suppress(win32api.error):  # FAT has no permissions, and another's folder is not ours to close
            present = security.GetNamedSecurityInfo(*place, security.DACL_SECURITY_INFORMATION)
            if present.GetSecurityDescriptorControl()[0] & security.SE_DACL_PROTECTED:
                return
            token = security.OpenProcessToken(win32api.GetCurrentProcess(), security.TOKEN_QUERY)
            user = security.ConvertSidToStringSid(security.GetTokenInformation(token, security.TokenUser)[0])
            user_and_system_only = f"D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)"
            private = security.ConvertStringSecurityDescriptorToSecurityDescriptor(user_and_system_only, 1)
            parts = security.DACL_SECURITY_INFORMATION | security.PROTECTED_DACL_SECURITY_INFORMATION
            security.SetNamedSecurityInfo(
                *place, parts, None, None, private.GetSecurityDescriptorDacl(), None
            )


def database(env: environ.Env, folder: Path) -> dict[str, Any]:
    url = env.ENVIRON.get("FAMILIAR_DATABASE_URL")
    return postgres_database(url) if url else sqlite_database(folder / SQLITE_FILE)


def sqlite_database(path: Path) -> dict[str, Any]:
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that later writes fails at once with "database is locked".
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;"
                "PRAGMA journal_size_limit=67108864"
            ),
        },
    }


def postgres_database(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise FamiliarError("FAMILIAR_DATABASE_URL must start with postgresql://. Unset it to use SQLite.")
    try:
        import psycopg  # noqa: F401
    except ImportError as error:
        raise FamiliarError("PostgreSQL needs Familiar's `postgres` extra. Install it with that.") from error
    try:
        parsed = environ.Env.db_url_config(url)
    except ValueError as error:
        raise FamiliarError("FAMILIAR_DATABASE_URL is not a valid URL. Check its host and port.") from error
    parsed["OPTIONS"] = {"connect_timeout": 10, **parsed.get("OPTIONS", {})}
    return {**parsed, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def public_url(env: environ.Env) -> str:
    url: str = env.ENVIRON.get("FAMILIAR_PUBLIC_URL", "").rstrip("/")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and not parts.path and parts.port != 0
    except ValueError:
        valid = False
    if url and not valid:
        raise FamiliarError("FAMILIAR_PUBLIC_URL must be an origin, such as https://familiar.example.org.")
    return url
