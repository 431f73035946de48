"""Edits other programs' settings files, keeping their layout, encoding, mode and symlinks."""

import codecs
import fcntl
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from config.errors import FamiliarError
from config.folder import write_atomically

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


_SPACE = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Style:
    indent: str | None  # None in a file of one line
    newline: str


@dataclass(frozen=True)
class _Member:
    lead: str  # the space before it
    label: str  # `"key": `, or nothing in a list
    key: str | None
    text: str
    value: Any


def rewrite(text: str, new: dict[str, Any]) -> str:
    """`text`, a JSON object or blank, changed to hold `new`."""
    body = text.strip()
    newline = "\r\n" if "\r\n" in text else "\n"
    if not body:
        return _fresh(new, _Style("  ", newline), "") + newline
    old = json.loads(body)
    indented = re.search(r"\n([ \t]*)\S", body)
    indent = "  " if not old else indented[1] if indented else None
    before, _, after = text.partition(body)
    return before + _rewrite(body, old, new, _Style(indent, newline), "") + after


def _rewrite(text: str, old: Any, new: Any, style: _Style, margin: str) -> str:
    if _same(old, new):
        return text
    if not (old and new and isinstance(old, dict | list) and type(old) is type(new)):
        return _fresh(new, style, margin)
    members, closing = _split(text)
    usual_lead = members[-1].lead if len(members) > 1 or "\n" in members[0].lead else " "
    parts = []
    for position, (key, value, member) in enumerate(_pair(members, new)):
        lead = members[position].lead if position < len(members) else usual_lead
        inner = lead.rpartition("\n")[2] if "\n" in lead else margin
        if member:
            parts.append(lead + member.label + _rewrite(member.text, member.value, value, style, inner))
        else:
            label = "" if key is None else json.dumps(key, ensure_ascii=False) + ": "
            parts.append(lead + label + _fresh(value, style, inner))
    return text[0] + ",".join(parts) + closing


def _pair(members: list[_Member], new: Any) -> list[tuple[str | None, Any, _Member | None]]:
    """Each new key and value, with the member whose text it can start from."""
    if isinstance(new, dict):
        by_key = {member.key: member for member in members}
        return [(key, value, by_key.get(key)) for key, value in new.items()]
    unused = dict(enumerate(members))
    found = []
    for value in new:
        same = (index for index, member in unused.items() if _same(member.value, value))
        found.append(unused.pop(next(same, -1), None))
    return [(None, value, found[index] or unused.get(index)) for index, value in enumerate(new)]


def _split(text: str) -> tuple[list[_Member], str]:
    """The members of a valid, non-empty object or list, and the text that closes it."""
    members = []
    position = 1
    while True:
        start = value_start = _skip(_SPACE, text, position)
        key = None
        if text[0] == "{":
            key, key_end = _DECODER.raw_decode(text, start)
            value_start = _skip(_COLON, text, key_end)
        value, end = _DECODER.raw_decode(text, value_start)
        members.append(
            _Member(text[position:start], text[start:value_start], key, text[value_start:end], value)
        )
        position = _skip(_SPACE, text, end) + 1
        if text[position - 1] != ",":
            return members, text[end:]


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _fresh(value: Any, style: _Style, margin: str) -> str:
    return json.dumps(value, ensure_ascii=False, indent=style.indent).replace("\n", style.newline + margin)


def _same(old: Any, new: Any) -> bool:
    # The second test tells true from 1, and one order of keys from another.
    return bool(old == new) and json.dumps(old) == json.dumps(new)


Document = dict[str, Any]


def read_json(path: Path) -> Document:
    """The object in the file; an empty one if the file is missing or blank."""
    return parse_json(read_text(path) or "", path)


def edit_json(path: Path, change: Callable[[Document], object], *, mode: int = 0o644) -> bool:
    """Let `change` alter the document in place, and say whether it did. `mode` is for a new file.

    `change` runs again if another program writes meanwhile. A file that does not parse is left untouched.
    """
    return edit_text(path, lambda text: changed_json(text, change, path), mode=mode)


def changed_json(text: str | None, change: Callable[[Document], object], path: Path) -> str | None:
    document = parse_json(text or "", path)
    before = json.dumps(document)
    change(document)
    return text if json.dumps(document) == before else rewrite(text or "", document)


def parse_json(text: str, path: Path) -> Document:
    try:
        document = json.loads(text, parse_constant=_refuse) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise FamiliarError(
            f"{path} is not valid JSON: {error}. Familiar leaves it alone until it is."
        ) from error
    if not isinstance(document, dict):
        raise FamiliarError(f"{path} must hold a JSON object. Familiar leaves it alone until it does.")
    return document


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not allowed")
