"""Edits other programs' settings files, keeping their layout, comments, encoding, mode and symlinks."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from config.errors import FamiliarError
from config.folder import data_folder, once_let_go, write_atomically

ATTEMPTS = 5


def read_text(path: Path) -> str | None:
    """The text with its own line ends and no byte-order mark; None if there is no file."""
    return _decode(_read(path), path)[0]


def edit_text(path: Path, change: Callable[[str | None], str | None], *, mode: int = 0o644) -> bool:
    """Replace the text with `change(text)`, where None stands for no file. False if nothing changed."""
    from filelock import FileLock  # late: hooks import the assistants without any library

    target = Path(os.path.realpath(path))
    for _ in range(ATTEMPTS):
        raw = _read(path)
        before, encoding = _decode(raw, path)
        after = change(before)
        if after == before:
            return False
        require_writable(path)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(data_folder() / "settings-files.lock"):  # there, and not in the person's project
                if _read(path) != raw:
                    continue
                if after is None and not path.is_symlink():
                    once_let_go(path.unlink, path)
                else:
                    write_atomically(path, (after or "").encode(encoding, "backslashreplace"), mode=mode)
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


def _decode(raw: bytes | None, path: Path) -> tuple[str | None, str]:
    """The text, and the encoding that writes it back. No assistant reads an older encoding."""
    encoding = json.detect_encoding(raw or b"")  # UTF-8, or the UTF-16 that Windows PowerShell writes
    with suppress(UnicodeError):
        return None if raw is None else raw.decode(encoding), encoding
    raise FamiliarError(f"{path} is not UTF-8 text. Familiar leaves it alone until it is.")


_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = r"//[^\r\n]*+|(?>/\*[\s\S]*?\*/)"
_GAP = rf"(?:[ \t\r\n]|{_COMMENT})*+"
_EXTRAS = re.compile(rf"({_STRING})|{_COMMENT}|,(?={_GAP}[\]}}])")
_SPACE = re.compile(r"[ \t\r\n]*")
_COLON = re.compile(r"[ \t\r\n]*:[ \t\r\n]*")
_DECODER = json.JSONDecoder()


def _plain(text: str) -> str:
    """With spaces for its comments and trailing commas, so that everything else keeps its position."""
    return _EXTRAS.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


@dataclass(frozen=True)
class _Style:
    indent: str | None  # None in a file of one line
    newline: str


@dataclass(frozen=True)
class _Member:
    notes: str  # the comments before it
    lead: str  # the space before it
    label: str  # `"key": `, or nothing in a list
    key: str | None
    text: str
    value: Any
    trail: str  # what stands between it and its comma


def rewrite(text: str, new: dict[str, Any]) -> str:
    """`text`, a JSON object or blank, changed to hold `new`. No comment outside a removed value is lost."""
    plain = _plain(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    if not plain.strip():
        return (text.strip() and text.rstrip() + newline) + _fresh(new, _Style("  ", newline), "") + newline
    start, end = plain.index("{"), plain.rindex("}") + 1
    old = json.loads(plain)
    indented = re.search(r"\n([ \t]*)\S", plain[start:end])
    indent = "  " if not old else indented[1] if indented else None
    return text[:start] + _rewrite(text[start:end], old, new, _Style(indent, newline), "") + text[end:]


def _rewrite(text: str, old: Any, new: Any, style: _Style, margin: str) -> str:
    if _same(old, new):
        return text
    if not (isinstance(old, dict | list) and type(old) is type(new) and text[1:-1].strip()):
        return _fresh(new, style, margin)
    members, last_comma, closing = _split(text)
    pairs = _pair(members, new)
    kept = {id(member) for _, _, member in pairs}
    notes_of, notes = {}, ""
    for old_member in members:  # a removed member's comments pass to the next
        notes += old_member.notes
        if id(old_member) in kept:
            notes_of[id(old_member)], notes = notes, ""
    notes += closing.rstrip()
    leads = [member.lead for member in members] or [style.newline + margin + (style.indent or "")]
    usual_lead = leads[-1] if len(leads) > 1 or "\n" in leads[0] else " "
    parts = []
    for position, (key, value, member) in enumerate(pairs):
        lead = leads[position] if position < len(leads) else usual_lead
        inner = lead.rpartition("\n")[2] if "\n" in lead else margin
        if member:
            before, body = notes_of[id(member)], _rewrite(member.text, member.value, value, style, inner)
            lead, body = member.lead if before and member.notes else lead, member.label + body + member.trail
        else:
            label = "" if key is None else json.dumps(key, ensure_ascii=False) + ": "
            before, body = "", label + _fresh(value, style, inner)
            if position >= len(kept) - 1:  # the last comment stays beside what it is about
                before, notes = notes, ""
        parts.append(_after_notes(before, lead, style) + body)
    space = closing[len(closing.rstrip()) :] if parts or notes else ""
    return (
        text[0]
        + ",".join(parts)
        + (last_comma if parts else "")
        + _after_notes(notes, space, style)
        + text[-1]
    )


def _after_notes(notes: str, space: str, style: _Style) -> str:
    swallows_the_line = not _plain(notes + space + "0").endswith("0")
    return notes + (style.newline if swallows_the_line else "") + space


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


def _split(text: str) -> tuple[list[_Member], str, str]:
    """The members of a valid object or list, its trailing comma if any, and the gap before its bracket."""
    plain, members, position = _plain(text), [], 1
    while (start := _skip(_SPACE, plain, position)) < len(text) - 1:
        key, value_start = None, start
        if text[0] == "{":
            key, key_end = _DECODER.raw_decode(plain, start)
            value_start = _skip(_COLON, plain, key_end)
        value, end = _DECODER.raw_decode(plain, value_start)
        comma = _skip(re.compile(_GAP), text, end)
        trail, notes = text[end:comma] if text[comma] == "," else "", text[position:start].rstrip()
        lead, label = text[position + len(notes) : start], text[start:value_start]
        members.append(_Member(notes, lead, label, key, text[value_start:end], value, trail))
        position = comma + 1 if text[comma] == "," else end
    return members, "," if text[position - 1] == "," else "", text[position:-1]


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _fresh(value: Any, style: _Style, margin: str) -> str:
    return json.dumps(value, ensure_ascii=False, indent=style.indent).replace("\n", style.newline + margin)


def _same(old: Any, new: Any) -> bool:
    # The second test tells true from 1, and one order of keys from another.
    return bool(old == new) and json.dumps(old) == json.dumps(new)


Document = dict[str, Any]


def read_json(path: Path, *, comments: bool = False) -> Document:
    """The object in the file; an empty one if the file is missing or blank."""
    return parse_json(read_text(path) or "", path, comments=comments)


def edit_json(path: Path, change: Callable[[Document], object], *, mode: int = 0o644) -> bool:
    """Let `change` alter the document in place, and say whether it did. `mode` is for a new file.

    `change` runs again if another program writes meanwhile. A file that does not parse is left untouched.
    """
    return edit_text(path, lambda text: changed_json(text, change, path), mode=mode)


def changed_json(
    text: str | None, change: Callable[[Document], object], path: Path, *, comments: bool = False
) -> str | None:
    document = parse_json(text or "", path, comments=comments)
    before = json.dumps(document)
    change(document)
    return text if json.dumps(document) == before else rewrite(text or "", document)


def parse_json(text: str, path: Path, *, comments: bool = False) -> Document:
    """`comments` allows those, and trailing commas, for the programs that do."""
    text = _plain(text) if comments else text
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
