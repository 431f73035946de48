"""What a fact names, and how it links them."""

from typing import NamedTuple


class Name(NamedTuple):
    text: str
    type: str = "other"
    role: str = ""  # what it is to the user
    aliases: tuple[str, ...] = ()
    certain: bool = True  # False for what may be a plain word: it counts only if the name is already known


class Link(NamedTuple):
    source: str
    kind: str
    target: str


class Graph(NamedTuple):
    names: tuple[Name, ...] = ()
    links: tuple[Link, ...] = ()
