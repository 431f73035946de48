"""Paths and globs from a repository's top, as a fact names its files. No Django here."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from knowledge.limits import PATH_LENGTH

_WILDCARD = re.compile(r"[*?]")
_NAMED = re.compile(
    r"(?<![\w./:@-])(?:[\w.-]{1,80}/){0,12}[\w-]{2,80}(?:\.[\w-]{1,30}){0,3}\.[a-z]{1,5}(?![\w/(])", re.ASCII
)


def tidy_path(spelled: str) -> str:
    return re.sub(r"^(?:\./)+", "", spelled.strip().replace("\\", "/"))


def is_path_in_repository(path: str) -> bool:
    """Whether it could name something below the top, and not everything."""
    is_relative = not re.match(r"[/~]|[A-Za-z]:", path) and ".." not in path.split("/")
    return is_relative and len(path) <= PATH_LENGTH and bool(re.search(r"[^*?/.\s]", path))


def stem_of(pattern: str) -> str:
    """A path itself, or the folders that a glob begins with."""
    before, *wildcard = _WILDCARD.split(pattern, maxsplit=1)
    return (before.rpartition("/")[0] if wildcard else before).rstrip("/")


def stems_over(path: str) -> list[str]:
    """The stems of all the patterns that could match a path."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in range(len(parts) + 1)]


def is_glob(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))


def matches(pattern: str, path: str) -> bool:
    """A folder matches all that is in it. As in .gitignore, a glob with no slash matches in any folder."""
    if is_glob(pattern) and "/" not in pattern:
        pattern = f"**/{pattern}"
    return _parts_match(tuple(pattern.rstrip("/").split("/")), tuple(path.split("/")))


@lru_cache(maxsize=4096)
def _parts_match(pattern: tuple[str, ...], path: tuple[str, ...]) -> bool:
    if not pattern or not path:
        return not pattern
    if pattern[0] == "**":
        return any(_parts_match(pattern[1:], path[skipped:]) for skipped in range(len(path)))
    # Brackets are part of many a route's file name.
    return fnmatchcase(path[0], pattern[0].replace("[", "[[]")) and _parts_match(pattern[1:], path[1:])


def paths_named_in(text: str) -> list[str]:
    """The words that look like a file's path."""
    return list(dict.fromkeys(filter(is_path_in_repository, map(tidy_path, _NAMED.findall(text)))))[:5]
