"""Removes secrets and private text before anything is stored, logged or sent to a model.

`shapes` finds the secrets, and `private` the private parts.
Standard library only: the hook client imports this when it has to spool.
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from config.privacy.kinds import Kind, kind_of
from config.privacy.names import (
    fits,
    is_secret_literal,
)
from config.privacy.private import PRIVATE_MARK, UNCLOSED_MARK, remove_private, remove_private_lines
from config.privacy.shapes import find_secrets
from config.privacy.values import (
    is_name,
    is_random,
)

MARK = "[REDACTED]"
# Raise it whenever the rules change what they find: stored text is then checked again.
EDITION = 3
CUT_MARK = "\n[cut]\n"


def gettext_noop(text: str) -> str:
    """Mark a text for translation, without Django."""
    return text


# What each mark stands for, in reports.
HIDDEN_PARTS = {
    MARK: gettext_noop("secrets"),
    PRIVATE_MARK: gettext_noop("private parts"),
    UNCLOSED_MARK: gettext_noop("all that follows a <private> tag which is never closed"),
    CUT_MARK: gettext_noop("the middle of very long texts"),
}

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z0-9 ]{0,60}-----|\Z)", re.DOTALL
)
# `tail` shows the end of a key without its beginning.
_HEADLESS_KEY = re.compile(
    r"(?m)^(?:[A-Za-z0-9+/=]{1,100}\r?\n){1,120}(?=-----END [A-Z0-9 ]{0,40}PRIVATE KEY)"
)
_COLOUR = re.compile(r"(?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))\[[0-9;]{0,20}[mK]")
# Gemini CLI and Qwen Code put a label before the first line of a command's output.
_LONE_WORD = re.compile(r"(?m)(?:^|(?<=^Output: ))[!-~]{8,2000}(?=\r?$)")
_SECRET_HEADERS = ("authorization", "cookie", "set-cookie")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Framed(str):
    """Familiar's own wording around stored texts, each of which has been through `scrub` by itself.

    `withhold` does not apply the rules to it again. They would read across the end of a text into the frame.
    """


def scrub(text: str, limit: int | None = None) -> str:
    """The text without secrets or `<private>` parts. Past `limit` characters its middle is cut."""
    # Blocks go first, since a cut could take away the line that marks where one starts.
    text = _remove_keys(remove_private(storable(text)))
    if limit is not None and len(text) > limit + len(CUT_MARK):
        text = _cut_middle(text, limit)
    return _hide_secrets(text)


def scrub_json(value: Any, limit: int | None = None) -> Any:
    """`scrub` every string of a JSON value, and hide those under a key such as "password"."""
    if isinstance(value, str):
        return scrub(value, limit)
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            value = remove_private_lines(value)
        return [
            MARK if _follows_its_name(before, item) else scrub_json(item, limit)
            for before, item in pairwise([None, *value])
        ]
    if isinstance(value, dict):
        label = next((value[key] for key in ("name", "key", "Name", "Key") if key in value), "")
        names = dict.fromkeys(("value", "Value"), label) if isinstance(label, str) else {}
        return {
            storable(key) if key.isidentifier() and len(key) < 24 else scrub(key, limit): (
                MARK if _is_secret(names.get(key) or key, item) else scrub_json(item, limit)
            )
            for key, item in value.items()
        }
    return value


def count_marks(text: str) -> Counter[str]:
    """How many parts of each kind were taken out of a text, by their mark."""
    return +Counter({mark: text.count(mark) for mark in HIDDEN_PARTS})


def about_hidden_parts(text: str) -> str:
    """Say what `scrub` leaves out of a text, for whoever asked to store it. Empty if nothing is."""
    counts = count_marks(scrub(text))
    return "; ".join(f"Left out: {HIDDEN_PARTS[mark]} ({count})" for mark, count in counts.items())


def without_marks(text: str) -> str:
    """What a scrubbed text still says."""
    return text.replace(MARK, "").replace(PRIVATE_MARK, "").replace(UNCLOSED_MARK, "").strip()


def hide_answer(command: str, output: Any) -> Any:
    """`gh auth token` prints a secret with no name beside it: only the command says what it is."""
    kinds = {kind_of(word) for word in re.findall(r"[\w-]{2,60}", command[:500])}
    if kinds.isdisjoint({Kind.PASSWORD, Kind.KEY}) and not re.match(r"\s*pass ", command):
        return output

    def hide(word: re.Match[str]) -> str:
        is_other = is_name(word[0]) or re.search(r"[=:][^=]|\.\w{1,4}$", word[0])
        return MARK if is_random(word[0]) and not is_other else word[0]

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
