"""Paths and globs from a repository's top, as a fact names its files. No Django here."""

import re

LONGEST = 300


def tidy_path(spelled: str) -> str:
    return re.sub(r"^(?:\./)+", "", spelled.strip().replace("\\", "/"))


def is_path_in_repository(path: str) -> bool:
    """Whether it could name something below the top, and not everything."""
    is_relative = not re.match(r"[/~]|[A-Za-z]:", path) and ".." not in path.split("/")
    return is_relative and len(path) <= LONGEST and bool(re.search(r"[^*?/.\s]", path))
