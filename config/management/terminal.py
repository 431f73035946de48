"""Text for a terminal. Standard library only."""

from unicodedata import category

_UNSEEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}  # controls, invisible formatting, lone surrogates, line breaks
_KEPT = "\n\t\u200c\u200d"  # emoji and Persian are spelled with the two joiners


def printable(text: str) -> str:
    """Remembered text and a backend's words may hold codes that a terminal would obey, or that hide words."""
    return "".join(char for char in text if char in _KEPT or category(char) not in _UNSEEN)
