"""Removes secrets and private text before anything is stored, logged or sent to a model.

Standard library only: the hook client imports this when it has to spool.
"""

import re
from typing import Any

from config.privacy.secrets import CUES, MARK, RULES, SECRET_NAME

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
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def scrub(text: str, limit: int | None = None) -> str:
    """The text without secrets or `<private>` parts. Past `limit` characters its middle is cut."""
    # Blocks go first, since a cut could take away the line that marks where one starts.
    text = _remove_keys(_remove_private(storable(text)))
    if limit is not None and len(text) > limit + len(CUT_MARK):
        text = _cut_middle(text, limit)
    return _apply_rules(text)


def scrub_json(value: Any, limit: int | None = None) -> Any:
    """`scrub` every string of a JSON value, and hide those under a key such as "password"."""
    if isinstance(value, str):
        return scrub(value, limit)
    if isinstance(value, list):
        return [scrub_json(item, limit) for item in value]
    if isinstance(value, dict):
        return {
            storable(key) if key.isidentifier() and len(key) < 24 else scrub(key, limit): (
                MARK if _is_secret(key, item) else scrub_json(item, limit)
            )
            for key, item in value.items()
        }
    return value


def storable(text: str) -> str:
    """Replace what databases refuse: NUL, and halves of surrogate pairs."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def _apply_rules(text: str) -> str:
    """Patterns are slow and substring tests quick, so a pattern reads only the lines that hold its cues."""
    lowered = text.lower()
    present = {cue for cue in CUES if cue in lowered}
    if not present:
        return text
    cued = [rule for rule in RULES if not present.isdisjoint(rule.cues)]
    lines, lowered_lines = text.split("\n"), lowered.split("\n")
    lines_with = {cue: {n for n, line in enumerate(lowered_lines) if cue in line} for cue in present}
    for rule in cued:
        if not rule.spans_lines:
            for number in set().union(*(lines_with.get(cue, ()) for cue in rule.cues)):
                lines[number] = rule.pattern.sub(_hide, lines[number])
    text = "\n".join(lines)
    for rule in cued:
        if rule.spans_lines:
            text = rule.pattern.sub(_hide, text)
    return text


def _is_secret(key: str, value: Any) -> bool:
    return isinstance(value, str) and bool(value) and SECRET_NAME.search(key[-60:]) is not None


def _hide(match: re.Match[str]) -> str:
    """The match with its secret replaced. Quotes stay, so that a command or JSON still parses."""
    secret = match["secret"]
    quote = next((mark for mark in ('\\"', '"', "'") if secret.startswith(mark)), "")
    closing = quote if secret[len(quote) :].endswith(quote) else ""
    before = match.string[match.start() : match.start("secret")]
    after = match.string[match.end("secret") : match.end()]
    return f"{before}{quote}{MARK}{closing}{after}"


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
