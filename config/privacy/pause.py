"""Whether something may be recorded at all: pauses, and the ignored folders. Standard library only.

Both have small files of their own in the data folder, so they hold with no server and a broken config.json.
"""

import json
import os
import re
import time
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

from config.folder import write_atomically
from config.projects.folders import main_checkout_of

PAUSED = "paused"  # exists during a pause, and holds the time of its start
PAST_PAUSES = "pauses"  # each line is a start and an end, in seconds since 1970
LAST_IGNORED = "ignored.json"  # the ignored folders, as config.json last gave them


# Pauses


def is_paused(folder: Path) -> bool:
    return os.path.exists(os.path.join(folder, PAUSED))


def set_paused(folder: Path, paused: bool) -> None:
    """Begin or end a pause. One that ends is kept, so that no import reads what was said in it."""
    start = _start_of_pause(folder)
    if paused and start is None:
        write_atomically(folder / PAUSED, str(time.time()))
    elif not paused and start is not None:
        add_past_pauses(folder, f"{start} {time.time()}")
        (folder / PAUSED).unlink(missing_ok=True)


def was_paused(folder: Path, moment: datetime) -> bool:
    """Did this moment fall in a pause, past or present? Whatever reads a transcript must ask."""
    seconds = moment.timestamp()
    present = _start_of_pause(folder)
    if present is not None and present <= seconds:
        return True
    return any(start <= seconds <= end for start, end in _parse_pauses(_read(folder / PAST_PAUSES)))


def add_past_pauses(folder: Path, lines: str) -> None:
    """Join these lines of a pauses file, such as a backup's, with the folder's own."""
    pauses = {*_parse_pauses(_read(folder / PAST_PAUSES)), *_parse_pauses(lines)}
    write_atomically(folder / PAST_PAUSES, "".join(f"{start} {end}\n" for start, end in sorted(pauses)))


def _start_of_pause(folder: Path) -> float | None:
    try:
        return float(_read(folder / PAUSED) or (folder / PAUSED).stat().st_mtime)
    except FileNotFoundError:
        return None
    except ValueError:  # the file was made by hand
        return (folder / PAUSED).stat().st_mtime


def _parse_pauses(lines: str) -> list[tuple[float, float]]:
    return [(float(start), float(end)) for start, end in re.findall(r"(\d+\.?\d*) (\d+\.?\d*)", lines)]


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        return ""


# Ignored folders

_HOME = re.compile(r"^(?:\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(?=/|$)", re.IGNORECASE)
_ROOT = re.compile(r"/|[A-Za-z]:(?:/|$)")
_DEPENDS_ON_THE_SHELL = re.compile(r"\$[\w{]|%\w+%|~|\.\.?(?:/|$)")
_LISTED = re.compile(r'"ignored_folders"\s*:\s*\[?((?:[\s,]*"(?:[^"\\\n]|\\.)*"(?!\s*:))*)')


def folder_meant(spelled: str) -> str:
    """An ignored folder as it was typed, in one spelling: `$HOME/client/*` gives `/home/ada/client`."""
    path = spelled.strip().strip("\"'").strip().replace("\\ ", " ").replace("\\", "/")
    path = os.path.expanduser(_HOME.sub("~", path)).replace("\\", "/")
    return re.sub(r"(?<=.)(?:/+\**)+$", "", path)


def is_whole_path(spelled: str) -> bool:
    return _ROOT.match(folder_meant(spelled)) is not None


def is_understood(spelled: str) -> bool:
    """False for `$WORK/client` and `../client`, whose meaning depends on a shell."""
    return _DEPENDS_ON_THE_SHELL.match(folder_meant(spelled)) is None


def is_ignored(places: Iterable[object], ignored_folders: Iterable[str], *, local: bool = True) -> bool:
    """Is any of `places` in an ignored folder, or in a worktree of a repository that is?

    Only `local` places are looked at on disk. A name that is no whole path means every folder of that name.
    """
    ignored = [folder_meant(spelled) for spelled in ignored_folders if spelled.strip()]
    if not ignored:
        return False
    paths = {place for place in places if isinstance(place, str) and place and "\0" not in place}
    if local:
        ignored += [os.path.realpath(folder) for folder in ignored if os.path.isabs(folder)]
        paths |= {same for path in paths for same in _also_known_as(path)}
    return any(_is_within(path, folder) for path in paths for folder in ignored)


def _also_known_as(place: str) -> list[str]:
    """The place without symlinks, and the main checkout of each worktree that it is in."""
    real = Path(os.path.realpath(place))
    around = [str(folder) for folder in (real, *real.parents)]
    return [str(real), *{main_checkout_of(folder, local=True) for folder in around}.difference(around)]


def _is_within(path: str, folder: str) -> bool:
    names, wanted = _names_in(path), _names_in(folder)
    room = len(names) - len(wanted)
    starts = range(min(room, 0) + 1) if _ROOT.match(folder) else range(room + 1)
    return any(all(map(_name_matches, names[start:], wanted)) for start in starts)


def _names_in(path: str) -> list[str]:
    """In lower case, since macOS and Windows take `Client` and `client` for one folder."""
    folded = unicodedata.normalize("NFC", os.path.normpath(path.replace("\\", "/"))).casefold()
    return [name for name in re.split(r"[/\\]", folded) if name]


def _name_matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def ignored_folders(folder: Path) -> list[str]:
    """The ignored folders, for programs that have neither Django nor the options' schema.

    While config.json is broken, they are the last good list and whatever can still be read in the file.
    """
    try:
        listed = json.loads((folder / "config.json").read_bytes()).get("recording", {})
        listed = listed.get("ignored_folders", [])
        if isinstance(listed, list) and all(isinstance(name, str) for name in listed):
            remember_ignored(folder, listed)
            return listed
    except FileNotFoundError:
        return []
    except (OSError, ValueError, AttributeError, RecursionError):
        pass
    return list(dict.fromkeys([*_last_ignored(folder), *_legible_in_broken_file(folder)]))


def remember_ignored(folder: Path, listed: list[str]) -> None:
    with suppress(OSError):  # a full disk must not stop the settings from loading
        if listed != _last_ignored(folder):
            write_atomically(folder / LAST_IGNORED, json.dumps(listed))


def _last_ignored(folder: Path) -> list[str]:
    try:
        return [str(name) for name in json.loads(_read(folder / LAST_IGNORED))]
    except (OSError, ValueError, TypeError):
        return []


def _legible_in_broken_file(folder: Path) -> list[str]:
    try:
        listed = _LISTED.search(_read(folder / "config.json"))
    except OSError:
        return []
    names = re.findall(r'"((?:[^"\\]|\\.)*)"', listed[1]) if listed else []
    return [name.replace("\\\\", "\\") for name in names]


# Both together

_ERASING = re.compile(
    r"""(?:\bfamiliar|\bopenmemory|manage(?:\.py)?)(?:\.exe)?["']?\s+"""
    r"""(?:--data[ =]+(?:"[^"]*"|'[^']*'|\S+)\s+)?erase\b"""
)


def may_record(folder: Path, places: list[object]) -> bool:
    """May what is said now, in these places, be kept? `folder` is the data folder."""
    return not is_paused(folder) and not is_ignored(places, ignored_folders(folder))


def is_erasing(command: str) -> bool:
    """An assistant that runs `familiar erase` would put the words straight back, with all their excerpts."""
    return _ERASING.search(command) is not None
