"""Finds given words in stored text, however they were wrapped, quoted, escaped or cut short there."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate
from typing import Any
from urllib.parse import quote

from config.privacy.redaction import map_texts

ERASED = "[erased]"
# In bytes. Anything shorter counts only as a whole word: "Ann" is not in "planning".
DISTINCTIVE = 8
# How much of a phrase must stand before "…" to count as a shortened copy.
TELLING_START = 16

_PIECE = re.compile(r"[A-Za-z0-9]+|\S")
_GAP = r"(?:[\s*_`+>-]|\\[nrt ]|%20){0,12}?"
_CUT = r"(?=\s?(?:…|\.\.\.))"
_MARKS = re.compile(r"(\[(?:erased|REDACTED|private)\])")
_TWINS = {"'": "’", "’": "'", '"': "“”", "“": '"', "”": '"', ",": "，", "，": ","}


def texts_in(value: Any) -> Iterator[str]:
    """Each text of a column's value, which may be JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from texts_in(item)


def _spellings(piece: str) -> list[str]:
    forms = {piece, unicodedata.normalize("NFD", piece), *_TWINS.get(piece, "")}
    escaped = {spelled for form in forms for spelled in (json.dumps(form)[1:-1], quote(form, safe=""))}
    return sorted({form.lower() for form in forms | escaped} | {piece}, key=len, reverse=True)


class Phrase:
    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text)
        pieces = _PIECE.findall(self.text)
        self._pieces = [_spellings(piece) for piece in pieces]
        sizes = accumulate(len(piece.encode()) + piece.isascii() for piece in pieces)
        self._head = 1 + sum(size < TELLING_START for size in sizes)

    def may_be_in(self, lowered: str) -> bool:
        """Far quicker than the pattern, which is slow to compile too."""
        return all(any(form in lowered for form in forms) for forms in self._pieces[: self._head])

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        parts = ["(?:" + "|".join(map(re.escape, forms)) + ")" for forms in self._pieces]
        source = _GAP.join(parts[: self._head])
        for forms, part in zip(self._pieces[self._head :], parts[self._head :], strict=True):
            # A cut may fall inside a word. After it, each remaining piece matches nothing.
            starts = "".join(f" ?{re.escape(forms[-1][:end])}|" for end in range(1, min(len(forms[-1]), 20)))
            source += f"(?>{_GAP}{part}|(?:{starts}){_CUT})"
        if len(self.text.encode()) < DISTINCTIVE:
            source = self._edge(0, r"(?:(?<!{})|(?<=\\[nt]))") + source + self._edge(-1, "(?!{})")
        return re.compile(source, re.IGNORECASE)

    def _edge(self, at: int, template: str) -> str:
        letter = self.text[at]
        if letter.isdigit():
            return template.format("[0-9a-z]")
        return template.format("[a-zà-ɏа-я]") if letter.isalpha() and letter < "⺀" else ""


class Phrases:
    def __init__(self, texts: Iterable[str | Phrase] = (), mark: str = ERASED) -> None:
        phrases = [text if isinstance(text, Phrase) else Phrase(text) for text in dict.fromkeys(texts)]
        self.phrases = sorted(phrases, key=lambda phrase: -len(phrase.text))
        self.mark = mark

    def __bool__(self) -> bool:
        return bool(self.phrases)

    def likely_in(self, value: Any) -> "Phrases":
        """Those worth looking for in any part of this value."""
        lowered = "\n".join(texts_in(value)).lower() if self.phrases else ""
        return Phrases((phrase for phrase in self.phrases if phrase.may_be_in(lowered)), self.mark)

    def are_in(self, value: Any) -> bool:
        likely = self.likely_in(value)
        return bool(likely) and any(likely._blank_text(text) != text for text in texts_in(value))

    def blank(self, value: Any) -> Any:
        likely = self.likely_in(value)
        return map_texts(value, likely._blank_text) if likely else value

    def _blank_text(self, text: str) -> str:
        for phrase in self.phrases:
            # A mark is no part of anyone's words, unless the phrase itself holds one.
            parts = [text] if _MARKS.search(phrase.text) else _MARKS.split(text)
            parts[::2] = [phrase.pattern.sub(self.mark, part) for part in parts[::2]]
            text = "".join(parts)
        return text
