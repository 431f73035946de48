"""Finds given words in stored text, however they were wrapped, quoted, escaped or cut short there.

Once they are erased it knows them by digest alone, so that no import or consolidation brings them back.
"""

import hashlib
import json
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any
from urllib.parse import quote

from config.models import Tombstone
from config.privacy.redaction import map_texts

ERASED = "[erased]"
# In bytes. Anything shorter turns up by chance in other texts.
DISTINCTIVE = 8
# How much of a phrase must stand before "…" to count as a shortened copy.
TELLING_START = 16

_PIECE = re.compile(r"[A-Za-z0-9]{1,16}|\S")  # a long word in parts, so that a cut inside it is known too
_GAP = r"(?:[\s*_`+>-]|\\[nrt ]|%20){0,12}?"
_CUT = r"(?=\s?(?:…|\.\.\.))"
_HUMP = "(?-i:(?<=[a-z])(?=[A-Z]))"  # parts the words of myNotes.md
_AFTER_AN_ESCAPE = r"(?<=\\[nrt])|(?<=%[0-9a-f]{2})|(?<=\\u[0-9a-f]{4})|(?<=[0-9]m)"
_MARKS = re.compile(r"(\[(?:erased|REDACTED|private|private, never closed)\])")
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
    """Matches as whole words, so "I like tea" is not in "I like teaching". A long secret matches anywhere."""

    def __init__(self, text: str, *, is_secret: bool = False) -> None:
        self.text = unicodedata.normalize("NFC", text)
        self._needs_edges = not is_secret or len(self.text.encode()) < DISTINCTIVE
        pieces = _PIECE.findall(self.text)
        self._pieces = [_spellings(piece) for piece in pieces]
        sizes = accumulate(len(piece.encode()) + piece.isascii() for piece in pieces)
        self._head = 1 + sum(size < TELLING_START for size in sizes)

    def may_be_in(self, lowered: str) -> bool:
        """Rule out most texts without the pattern, which is slow to compile and to run."""
        return all(any(form in lowered for form in forms) for forms in self._pieces[: self._head])

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        parts = ["(?:" + "|".join(map(re.escape, forms)) + ")" for forms in self._pieces]
        source = _GAP.join(parts[: self._head])
        for forms, part in zip(self._pieces[self._head :], parts[self._head :], strict=True):
            # A cut may fall inside a word. After it, each remaining piece matches nothing.
            starts = "".join(f" ?{re.escape(forms[-1][:end])}|" for end in range(1, min(len(forms[-1]), 16)))
            source += f"(?>{_GAP}{part}|(?:{starts}){_CUT})"
        if self._needs_edges and (same_word := _continues(self.text[0])):
            source = f"(?:(?<!{same_word})|{_HUMP}|{_AFTER_AN_ESCAPE}){source}"
        if self._needs_edges and (same_word := _continues(self.text[-1])):
            source += f"(?:(?!{same_word})|{_HUMP})"
        return re.compile(source, re.IGNORECASE)


def _continues(character: str) -> str:
    """A pattern for what would make one word with this character. Chinese shows no edges of words."""
    if character.isdigit():
        return "[0-9a-z]"
    return "[a-zà-ɏα-ωа-я]" if character.isalpha() and character < "⺀" else ""


class Phrases:
    def __init__(self, texts: Iterable[str | Phrase] = (), mark: str = ERASED) -> None:
        phrases = [
            text if isinstance(text, Phrase) else Phrase(text, is_secret=mark != ERASED)
            for text in dict.fromkeys(texts)
        ]
        self.phrases = sorted(phrases, key=lambda phrase: -len(phrase.text))
        self.mark = mark

    def __bool__(self) -> bool:
        return bool(self.phrases)

    @property
    def texts(self) -> set[str]:
        return {phrase.text for phrase in self.phrases}

    def likely_in(self, value: Any) -> "Phrases":
        """The phrases that are worth looking for in this value."""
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


# Each Chinese character is a word. So are "c++" and "c#", which are not "c".
_WORD = re.compile(r"[⺀-鿿가-힯](?<=\w)|[^\W_⺀-鿿가-힯]+[+#]*")
WHOLE = 0  # as a tombstone's length: it stands for a whole text or an id, and not for part of one


def _words(text: str) -> list[str]:
    return [unicodedata.normalize("NFKC", word).casefold() for word in _WORD.findall(text)]


def _digest(words: list[str]) -> str:
    return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()


def _opening(word: str) -> int:
    """Ten bits: enough to skip most places in a text, and too few to tell the word."""
    return zlib.crc32(word.encode(errors="replace")) % 1024


def said_in(conversation: str, message: str) -> str:
    """What an erased message is known by, whichever id a transcript gives it."""
    return f"{conversation} {message}"


def bury(*, phrases: Iterable[str], wholes: Iterable[str]) -> None:
    """Keep the digests of erased phrases, and of ids and texts that count only as a whole."""
    stones = {
        (length, _digest(words)): _opening(words[0])
        for texts, is_phrase in ((phrases, True), (wholes, False))
        for words in filter(None, map(_words, texts))
        for length in [len(words) if is_phrase else WHOLE]
    }
    Tombstone.objects.bulk_create(
        [
            Tombstone(length=length, digest=digest, opening=first)
            for (length, digest), first in stones.items()
        ],
        update_conflicts=True,
        unique_fields=["digest", "length"],
        update_fields=["erased_at"],
        batch_size=500,
    )


class Erased:
    """All that was erased, or only what was erased `since` some time.

    Given `said_at`, a method counts only later erasures, since a thing may be said anew.
    """

    def __init__(self, since: datetime | None = None) -> None:
        stones = Tombstone.objects.filter(erased_at__gte=since) if since else Tombstone.objects.all()
        self._times: dict[tuple[int, str], datetime] = {}
        self._lengths: dict[int, set[int]] = defaultdict(set)
        for opening, length, digest, erased_at in stones.values_list(
            "opening", "length", "digest", "erased_at"
        ):
            self._times[length, digest] = erased_at
            self._lengths[opening] |= {length} - {WHOLE}

    def has_id(self, name: str, said_at: datetime | None = None) -> bool:
        return bool(self._times) and self._is_buried(WHOLE, _words(name), said_at)

    def has_message(self, conversation: str, message: str) -> bool:
        """Was this message of this conversation erased whole? Whatever reads a transcript must ask."""
        return self.has_id(said_in(conversation, message))

    def holds(self, text: str, said_at: datetime | None = None) -> bool:
        """Is this an erased text, or does it have erased words or their mark in it?"""
        if not self._times:
            return False
        words = _words(text)
        return ERASED in text or self._is_buried(WHOLE, words, said_at) or any(self._find(words, said_at))

    def blank(self, value: Any, said_at: datetime | None = None) -> Any:
        """A text or a JSON value without its erased words."""
        return map_texts(value, lambda text: self._blank(text, said_at)) if self._times else value

    def _blank(self, text: str, said_at: datetime | None) -> str:
        found = list(self._find(_words(text), said_at))
        spans = [word.span() for word in _WORD.finditer(text)] if found else []
        kept, position = [], 0
        for first, last in found:
            if spans[first][0] >= position:
                kept += [text[position : spans[first][0]], ERASED]
            position = max(position, spans[last][1])
        return "".join(kept) + text[position:]

    def _find(self, words: list[str], said_at: datetime | None) -> Iterator[tuple[int, int]]:
        for at, word in enumerate(words):
            for length in self._lengths.get(_opening(word), ()):
                if at + length <= len(words) and self._is_buried(length, words[at : at + length], said_at):
                    yield at, at + length - 1

    def _is_buried(self, length: int, words: list[str], said_at: datetime | None) -> bool:
        erased_at = self._times.get((length, _digest(words)))
        return erased_at is not None and (said_at is None or said_at <= erased_at)
