"""Edits text files that belong to the person, and that other programs may be writing too."""

import codecs
import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from config.errors import FamiliarError
from config.store.files import write_atomically

ATTEMPTS = 5
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def read_text(path: Path) -> str | None:
    """The text with its own line ends and no byte-order mark; None if there is no file."""
    return _decode(_read(path), path)


def edit_text(path: Path, change: Callable[[str | None], str | None], *, mode: int = 0o644) -> bool:
    """Replace the text with `change(text)`, where None stands for no file. False if nothing changed."""
    target = Path(os.path.realpath(path))
    for _ in range(ATTEMPTS):
        raw = _read(path)
        before = _decode(raw, path)
        after = change(before)
        if after == before:
            return False
        require_writable(path)
        try:
            with _folder_lock(target.parent):
                if _read(path) != raw:
                    continue
                if after is None and not path.is_symlink():
                    path.unlink()
                else:
                    mark, encoding = _encoding(raw or b"")
                    write_atomically(
                        path, mark + (after or "").encode(encoding, "backslashreplace"), mode=mode
                    )
                return True
        except OSError as error:
            raise FamiliarError(f"Cannot write {path}: {error.strerror}.") from error
    raise FamiliarError(f"Another program keeps changing {path}. Try again.")


def require_writable(path: Path) -> None:
    """Replacing a file would get past its being read-only, which somebody meant."""
    target = Path(os.path.realpath(path))
    folder = next(parent for parent in target.parents if parent.exists())
    if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise FamiliarError(f"Cannot write {path}: it is read-only.")


def _read(path: Path) -> bytes | None:
    try:
        if path.exists() and not path.is_file():
            raise FamiliarError(f"{path} is not a regular file.")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FamiliarError(f"Cannot read {path}: {error.strerror}.") from error


def _encoding(raw: bytes) -> tuple[bytes, str]:
    return next(((mark, name) for mark, name in _MARKS.items() if raw.startswith(mark)), (b"", "utf-8"))


def _decode(raw: bytes | None, path: Path) -> str | None:
    if raw is None:
        return None
    mark, encoding = _encoding(raw)
    try:
        return raw.removeprefix(mark).decode(encoding)
    except UnicodeError as error:
        raise FamiliarError(f"{path} is not UTF-8 text. Familiar leaves it alone until it is.") from error


@contextmanager
def _folder_lock(folder: Path) -> Iterator[None]:
    """Locking the folder keeps our own writers apart, and leaves no lock file in a project."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
