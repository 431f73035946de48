"""Reads deployment settings from the environment and the data folder's `.env`."""

import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from config.errors import FamiliarError
from config.folder import write_atomically

SQLITE_FILE = "familiar.sqlite3"
# How to reach the network, which libraries look up in `os.environ` for themselves.
READ_BY_LIBRARIES = re.compile(r"HF_(ENDPOINT|HOME|HUB_\w+)|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)")
_ASSIGNMENT = re.compile(r"""(?:export\s+)?(\w+)\s*=\s*(".*?"|'.*?'|.*?)(?:(?<=\s)#.*|\s+#.*)?""", re.ASCII)


def read_environment(folder: Path) -> environ.Env:
    """The environment over `.env`. Its secrets stay out of `os.environ`, which child processes inherit."""

    class Environment(environ.Env):
        ENVIRON = dict(os.environ)

    for name, value in file_variables(folder).items():
        Environment.ENVIRON.setdefault(name, value)
    for name, value in Environment.ENVIRON.items():
        if READ_BY_LIBRARIES.fullmatch(name.upper()):
            os.environ.setdefault(name, value)
    return Environment()


def file_variables(folder: Path) -> dict[str, str]:
    """What `.env` itself sets, whatever the environment holds."""

    class File(environ.Env):
        ENVIRON: dict[str, str] = {}

    if (folder / ".env").is_file():
        File.read_env(io.StringIO("\n".join(_assignments(folder / ".env"))))
    return File.ENVIRON


def _assignments(path: Path) -> Iterator[str]:
    """django-environ takes a comment or a space into the value, and prints a line that it cannot read."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError as error:
        raise FamiliarError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise FamiliarError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    for number, line in enumerate(map(str.strip, lines), 1):
        if found := _ASSIGNMENT.fullmatch(line):
            yield f"{found[1]}={found[2]}"
        elif line and not line.startswith("#"):
            print(f"familiar: line {number} of {path} is not NAME=value, and is ignored.", file=sys.stderr)


def remember(folder: Path, name: str, value: str) -> None:
    """Set a variable in `.env`, keeping its other lines."""
    path = folder / ".env"
    lines = path.read_text(encoding="utf-8-sig").splitlines() if path.exists() else []
    others = [line for line in lines if not re.match(rf"\s*(export\s+)?{name}\s*=", line)]
    write_atomically(path, "\n".join([*others, f"{name}={value}", ""]))
    path.chmod(0o600)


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
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON;"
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
