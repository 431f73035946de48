"""Recognises what was erased, so that no import or consolidation brings it back. Only digests are kept."""

import hashlib
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from config.models import Tombstone
from config.privacy.phrases import ERASED
from config.privacy.redaction import map_texts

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


def bury(*, phrases: Iterable[str], wholes: Iterable[str]) -> None:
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
    """All that was erased so far. With `said_at`, only later erasures count: a thing may be said anew."""

    def __init__(self) -> None:
        self._times: dict[tuple[int, str], datetime] = {}
        self._lengths: dict[int, set[int]] = defaultdict(set)
        for opening, length, digest, erased_at in Tombstone.objects.values_list(
            "opening", "length", "digest", "erased_at"
        ):
            self._times[length, digest] = erased_at
            self._lengths[opening] |= {length} - {WHOLE}

    def has_id(self, name: str, said_at: datetime | None = None) -> bool:
        return bool(self._times) and self._is_buried(WHOLE, _words(name), said_at)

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
