"""Text for a terminal. Standard library only."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Remembered text and a backend's words may hold escape codes, which a terminal would obey."""
    return _CONTROLS.sub("", text)
