"""The data folder, and the secrets that are generated into it."""

import os
from pathlib import Path

from config.errors import FamiliarError
from config.store.files import write_once


def data_folder() -> Path:
    named = os.environ.get("FAMILIAR_HOME") or os.environ.get("OPENMEMORY_DATA") or "~/.familiar"
    return Path(os.path.abspath(os.path.expanduser(named)))


def create_folder(folder: Path) -> None:
    """Make the folder if need be, open to its owner alone."""
    cure = "Fix its permissions, or name another with --data or FAMILIAR_HOME."
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise FamiliarError(f"The data folder {folder} is not writable. {cure}")
        status = folder.stat()
        shared = status.st_mode & 0o1000  # sticky, like /tmp: not ours to close
        if status.st_mode & 0o077 and status.st_uid == os.geteuid() and not shared:
            folder.chmod(0o700)
        (folder / "logs").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise FamiliarError(f"Cannot write to the data folder {folder}: {error.strerror}. {cure}") from error


def generated_secret(path: Path, prefix: str = "") -> str:
    """The secret in this file, made on first use."""
    try:
        write_once(path, prefix + os.urandom(32).hex())
        secret = path.read_text().strip()
    except OSError as error:
        raise FamiliarError(
            f"Cannot use {path}: {error.strerror}. Check the disk and permissions."
        ) from error
    if not secret:
        raise FamiliarError(f"{path} is empty. Delete it, and a new secret will be made.")
    return secret
