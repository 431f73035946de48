"""The data folder, and writing files so that a crash never leaves half of one. Standard library only."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from config.errors import FamiliarError

HELD_OPEN_SECONDS = 2 if os.name == "nt" else 0
Result = TypeVar("Result")


def write_atomically(path: Path, content: str | bytes, *, mode: int = 0o600) -> None:
    """Replace the file whole. A symlink is followed, and an existing file keeps its mode."""
    target = Path(os.path.realpath(path))
    with suppress(FileNotFoundError):
        mode = target.stat().st_mode & 0o7777
    with _draft(target, content, mode) as draft:
        once_let_go(lambda: os.replace(draft, target), target)


def once_let_go(use: Callable[[], Result], path: Path) -> Result:
    """Read, rename or delete a file. Windows may refuse while a reader or a virus scanner holds it open."""
    deadline = time.monotonic() + HELD_OPEN_SECONDS
    while True:
        try:
            return use()
        except PermissionError as error:
            if not HELD_OPEN_SECONDS:
                raise
            if time.monotonic() > deadline:
                reason = "another program holds it open, or it is read-only"
                raise PermissionError(error.errno, reason, str(path)) from error
        time.sleep(0.05)


def write_once(path: Path, content: str) -> None:
    """Create a private file whole, unless it exists. Of several racing writers, one wins."""
    if not path.exists():
        with _draft(path, content, 0o600) as draft, suppress(FileExistsError):
            os.link(draft, path)


@contextmanager
def _draft(target: Path, content: str | bytes, mode: int) -> Iterator[Path]:
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.chmod(mode)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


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
        if (
            sys.platform != "win32"
            and status.st_mode & 0o077
            and status.st_uid == os.geteuid()
            and not shared
        ):
            folder.chmod(0o700)
        (folder / "logs").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise FamiliarError(f"Cannot write to the data folder {folder}: {error.strerror}. {cure}") from error


def takes_writes(folder: Path) -> bool:
    """False for a folder that exists, on a disk that is full or read-only."""
    try:
        with _draft(folder / "trial", bytes(2**20), 0o600):
            return True
    except OSError:
        return not folder.is_dir()


def generated_secret(path: Path, prefix: str = "") -> str:
    """The secret in this file, made on first use."""
    try:
        write_once(path, prefix + os.urandom(32).hex())
        secret = path.read_text("utf-8").strip()
    except OSError as error:
        raise FamiliarError(
            f"Cannot use {path}: {error.strerror}. Check the disk and permissions."
        ) from error
    if not secret:
        raise FamiliarError(f"{path} is empty. Delete it, and a new secret will be made.")
    return secret
