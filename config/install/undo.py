"""Changes to a JSON document that `uninstall` can take back, whatever else has changed since."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from config.errors import FamiliarError
from config.settings_files import Document

Keys = list[str]


@dataclass
class Swap:
    """`old` gave way to `new`. None stands for nothing: an addition, or a removal."""

    keys: Keys  # of the list or object that holds the value
    name: str | None  # the value's key, in an object
    position: int
    old: Any
    new: Any


@dataclass
class Undo:
    new_file: bool = True
    new_folders: list[str] = field(default_factory=list)
    were_empty: list[Keys] = field(default_factory=list)
    swaps: list[Swap] = field(default_factory=list)
    blank: str | None = None  # the text of a file that was there, but held nothing

    def open(self, document: Document, keys: Keys, kind: type) -> Any:
        """The list or object at `keys`, made if need be."""
        value: Any = document
        for depth, key in enumerate(keys, 1):
            wanted = kind if depth == len(keys) else dict
            if value.get(key) == wanted() and keys[:depth] not in self.were_empty:
                self.were_empty.append(keys[:depth])
            value = value.setdefault(key, wanted())
            if not isinstance(value, wanted):
                shape = "a list" if wanted is list else "an object"
                raise FamiliarError(f"“{'.'.join(keys[:depth])}” must be {shape}.")
        return value

    def swap_item(self, document: Document, keys: Keys, position: int, new: Any) -> None:
        """Replace or remove an item of a list, or add one at the position past its end."""
        items = find(document, keys, list)
        old = items[position] if position < len(items) else None
        self.swaps.append(Swap(keys, None, position, old, deepcopy(new)))
        items[position : position + 1] = [] if new is None else [new]

    def swap_value(self, document: Document, keys: Keys, name: str, new: Any) -> None:
        values = find(document, keys, dict)
        self.swaps.append(Swap(keys, name, list(values).index(name), values[name], new))
        if new is None:
            del values[name]
        else:
            values[name] = new

    def restore(self, document: Document) -> None:
        """Take back each swap whose result is still there."""
        found = deepcopy(document)
        for swap in reversed(self.swaps):
            if swap.new is None:
                Undo().open(document, swap.keys, list if swap.name is None else dict)
            if swap.name is None:
                _restore_item(find(document, swap.keys, list), swap, find(found, swap.keys, list))
            else:
                _restore_value(find(document, swap.keys, dict), swap.name, swap)
            if swap.old is None:
                self.prune(document, swap.keys)

    def prune(self, document: Document, keys: Keys) -> None:
        """Drop the containers on this path that are there only because of us."""
        to_refill = [swap.keys for swap in self.swaps if swap.old is not None]
        while keys and keys not in [*self.were_empty, *to_refill]:
            parent = find(document, keys[:-1], dict)
            if parent.get(keys[-1]) not in ([], {}):
                return
            del parent[keys[-1]]
            keys = keys[:-1]


def find(document: Document, keys: Keys, kind: type) -> Any:
    """The list or object at `keys`, or an empty one that belongs to nothing."""
    value: Any = document
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else kind()


def _restore_item(items: list[Any], swap: Swap, already_back: list[Any]) -> None:
    if swap.new is None:
        if swap.old not in already_back:
            items.insert(swap.position, swap.old)
    elif swap.new in items:
        in_place = items[swap.position : swap.position + 1] == [swap.new]
        position = swap.position if in_place else items.index(swap.new)
        items[position : position + 1] = [] if swap.old is None else [swap.old]


def _restore_value(values: dict[str, Any], name: str, swap: Swap) -> None:
    if values.get(name) != swap.new:
        return
    pairs = [pair for pair in values.items() if pair[0] != name]
    pairs.insert(swap.position, (name, swap.old))
    values.clear()
    values.update(pairs)
