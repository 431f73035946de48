"""Writing and locking files so that a crash or a rival never leaves half of one."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def write_atomically(path: Path, content: str | bytes, *, mode: int = 0o600) -> None:
    """Replace the file whole. A symlink is followed, and an existing file keeps its mode."""
    target = Path(os.path.realpath(path))
    with suppress(FileNotFoundError):
        mode = target.stat().st_mode & 0o7777
    with _draft(target, content, mode) as draft:
        os.replace(draft, target)


def write_once(path: Path, content: str) -> None:
    """Create a private file whole, unless it exists. Of several racing writers, one wins."""
    if not path.exists():
        with _draft(path, content, 0o600) as draft, suppress(FileExistsError):
            os.link(draft, path)


@contextmanager
def _draft(target: Path, content: str | bytes, mode: int) -> Iterator[Path]:
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[int]:
    """Hold an exclusive lock, which the kernel drops if we die. BlockingIOError if taken and not `wait`."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield descriptor
    finally:
        os.close(descriptor)
