"""Edits other programs' JSON settings, keeping their layout, encoding, mode and symlinks."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from config.errors import FamiliarError
from config.store.json_text import rewrite
from config.store.text_files import edit_text, read_text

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
