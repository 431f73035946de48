"""The forms in which facts and names are compared and shown."""

import hashlib
import re
import unicodedata

from config.accounts.grants import domain_named
from knowledge.limits import DOMAIN_LENGTH, NAME_LENGTH

# What `familiar search` prints in a shell is recalled memory as much as a tool's result is.
OWN_COMMAND = re.compile(
    r"\s*(?:familiar|openmemory) (?:search|recall|briefing|capture|consolidate|export-knowledge)\b"
)


def is_bare_command(message: str) -> bool:
    """Whether it is a slash command with no arguments, such as `/clear`, which says nothing."""
    return bool(re.fullmatch(r"/[\w:-]+", message.strip()))


def content_hash(content: str) -> str:
    """The same for two texts that differ only in case, spacing or a final full stop."""
    folded = " ".join(unicodedata.normalize("NFC", content).casefold().split()).rstrip(".!。！ ")
    return hashlib.sha256(folded.encode()).hexdigest()


def name_key(name: str) -> str:
    """What an entity's name or alias is looked up by: "José " and "jose" give the same key."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    # Only Latin-style accents go: in Japanese or Hindi a combining mark makes another word.
    bare = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    return " ".join(unicodedata.normalize("NFC", bare).split())[:NAME_LENGTH]


def domain_key(name: str) -> str:
    return domain_named(name)[:DOMAIN_LENGTH]


def spoken_length(text: str) -> int:
    """Its length in English letters: a Chinese character says about as much as three."""
    return len(text) if text.isascii() else sum(3 if letter >= "\u2e80" else 1 for letter in text)


def shorten(text: str, length: int) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def cut(text: str, size: int) -> str:
    """One line of at most `size` bytes."""
    line = " ".join(text.split())
    raw = line.encode(errors="replace")
    return line if len(raw) <= size else raw[: size - 3].decode(errors="ignore").rstrip() + "…"


def keep_ends(text: str, length: int) -> str:
    """For text that is already redacted: a cut could otherwise part a secret from its name."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}\n[cut]\n{text[-(length // 2) :]}"
