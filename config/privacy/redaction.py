"""Removes secrets and private text before anything is stored, logged or sent to a model.

Standard library only: the hook client imports this when it has to spool.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from config.privacy.names import Kind, fits, is_secret_literal, kind_of
from config.privacy.secrets import MARK, find_secrets
from config.privacy.values import is_random

PRIVATE_MARK = "[private]"
CUT_MARK = "\n[cut]\n"

_PRIVATE_TAG = re.compile(r"<(/?)private\s{0,9}>", re.IGNORECASE)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]{0,60}-----|\Z)", re.DOTALL
)
# `tail` shows the end of a key without its beginning.
_HEADLESS_KEY = re.compile(
    r"(?m)^(?:[A-Za-z0-9+/=]{1,100}\r?\n){1,120}(?=-----END [A-Z0-9 ]{0,40}PRIVATE KEY)"
)
_COLOUR = re.compile(r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[0-9;]{0,20}[mK]")
_LONE_WORD = re.compile(r"(?m)^[!-~]{8,2000}(?=\r?$)")
_SECRET_HEADERS = ("authorization", "cookie", "set-cookie")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def scrub(text: str, limit: int | None = None) -> str:
    """The text without secrets or `<private>` parts. Past `limit` characters its middle is cut."""
    # Blocks go first, since a cut could take away the line that marks where one starts.
    text = _remove_keys(_remove_private(storable(text)))
    if limit is not None and len(text) > limit + len(CUT_MARK):
        text = _cut_middle(text, limit)
    return _hide_secrets(text)


def scrub_json(value: Any, limit: int | None = None) -> Any:
    """`scrub` every string of a JSON value, and hide those under a key such as "password"."""
    if isinstance(value, str):
        return scrub(value, limit)
    if isinstance(value, list):
        return [
            MARK if _follows_its_name(before, item) else scrub_json(item, limit)
            for before, item in pairwise([None, *value])
        ]
    if isinstance(value, dict):
        label = next((value[key] for key in ("name", "key", "Name", "Key") if key in value), "")
        names = dict.fromkeys(("value", "Value"), label) if isinstance(label, str) else {}
        return {
            storable(key) if key.isidentifier() and len(key) < 24 else scrub(key, limit): (
                MARK if _is_secret(names.get(key, key), item) else scrub_json(item, limit)
            )
            for key, item in value.items()
        }
    return value


def hide_answer(command: str, output: Any) -> Any:
    """`gh auth token` prints a secret with no name beside it: only the command says what it is."""
    kinds = {kind_of(word) for word in re.findall(r"[\w-]{2,60}", command[:500])}
    if kinds.isdisjoint({Kind.PASSWORD, Kind.KEY}) and not re.match(r"\s*pass ", command):
        return output

    def hide(word: re.Match[str]) -> str:
        return MARK if is_random(word[0]) and not re.search(r"[=:][^=]|\.\w{1,4}$", word[0]) else word[0]

    return map_texts(output, lambda text: _LONE_WORD.sub(hide, text))


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A text or a JSON value, with each text in it changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list | tuple):
        return [map_texts(item, change) for item in value]
    if isinstance(value, dict):
        return {map_texts(key, change): map_texts(item, change) for key, item in value.items()}
    return value


def storable(text: str) -> str:
    """Replace what databases refuse: NUL, and halves of surrogate pairs."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def secrets_in(text: str) -> list[str]:
    """What `scrub` would take out as secrets."""
    keys = [*_PRIVATE_KEY.findall(text), *_HEADLESS_KEY.findall(text)] if "PRIVATE KEY" in text else []
    text = _COLOUR.sub("", _remove_keys(text))
    return keys + [text[start:end] for start, end in find_secrets(text)]


def _hide_secrets(text: str) -> str:
    """Colour codes part a name from its value, so a text that holds a secret loses them."""
    plain = _COLOUR.sub("", text)
    kept, position = [], 0
    for start, end in find_secrets(plain):
        kept += [plain[position:start], MARK]
        position = end
    return "".join(kept) + plain[position:] if kept else text


def _is_secret(name: str, value: Any) -> bool:
    if not isinstance(value, str | int) or isinstance(value, bool):
        return False
    if name.lower() in _SECRET_HEADERS:
        return bool(value)
    kind = kind_of(name[-60:])
    return kind is not None and is_secret_literal(name, kind, str(value))


def _follows_its_name(before: Any, item: Any) -> bool:
    """As in a list of arguments."""
    kind = kind_of(before) if isinstance(before, str) and len(before) < 40 and " " not in before else None
    return kind is not None and isinstance(item, str) and fits(kind, item)


def _remove_private(text: str) -> str:
    """Tags may nest, and one that is never closed hides the rest."""
    if "<" not in text:
        return text
    kept, depth, position = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not tag[1]:
            if depth == 0:
                kept += [text[position : tag.start()], PRIVATE_MARK]
            depth += 1
        elif depth:
            depth -= 1
            position = tag.end()
    return "".join(kept) + ("" if depth else text[position:])


def _remove_keys(text: str) -> str:
    if "PRIVATE KEY" not in text:
        return text
    text = _PRIVATE_KEY.sub(MARK, text)
    return _HEADLESS_KEY.sub(MARK + "\n", text) if "PRIVATE KEY" in text else text


def _cut_middle(text: str, limit: int) -> str:
    """Keep both ends, less the lines that the cut splits: they may hold a secret without its name."""
    head, tail = text[: limit // 2], text[-(limit // 2) :]
    margin = min(2000, limit // 8)
    head = head[: max(head.rfind("\n"), len(head) - margin)]
    line_end = tail.find("\n", 0, margin)
    return head + CUT_MARK + tail[margin if line_end < 0 else line_end + 1 :]
