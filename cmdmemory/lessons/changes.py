"""The part in which two commands differ: an owner, a flag, a wrapper."""

import re
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache

from cmdmemory.lessons.failures import Failure

GAP = "…"
LONGEST_WHOLE = 160  # a longer command is quoted only around its change
MAX_WORDS = 200

_NAME = re.compile(r"[\w@+-]+(?:\.[\w@+-]+)*")
# These change only what is printed, or how long it is waited for.
COSMETIC = re.compile(
    r"-[qvsx]+|--|-r[a-zA-Z]|-X|--(?:quiet|verbos\S*|silent|(?:no-)?(?:colou?r|progress|header)\S*|tb\S*"
    r"|reporter\S*|stacktrace|info|debug|nocapture|log-?level\S*|durations\S*|maxfail\S*|bail)"
    r"|\w*(?:DEBUG|BACKTRACE|_LOG|COLOR|VERBOSE)\w*=\S*|time|nice"
)


@dataclass(frozen=True)
class Change:
    """Some words of a command, and those that took their place. Either may be empty."""

    place: int  # how many words come before it
    old: str
    new: str
    label: str = ""  # the flag or key that it is the value of

    @property
    def gone(self) -> list[str]:
        """The names that were taken out: `acme/shop` to `acme-inc/shop` loses only `acme`."""
        return [name for name in names_in(self.old) if name not in names_in(self.new)]

    @property
    def came(self) -> list[str]:
        return [name for name in names_in(self.new) if name not in names_in(self.old)]

    @property
    def is_cosmetic(self) -> bool:
        words = re.sub(r"\btimeout \S+", "", f"{self.old} {self.new}").split()
        return all(map(COSMETIC.fullmatch, words))

    @property
    def swaps_a_value(self) -> bool:
        return bool(self.place and self.gone and self.came) and not self.old.startswith("-")

    @property
    def is_value(self) -> bool:
        """A flag's value or a part of a word was replaced, and not a whole argument."""
        is_part = len(self.gone) < len(names_in(self.old))
        return self.swaps_a_value and (bool(self.label) or is_part)

    @property
    def gist(self) -> str:
        """What two changes share if they are the same fix. A right value is right whatever it replaced."""
        if self.swaps_a_value:
            return self.came[0]
        return f"{self.gone[:1]} → {self.new}"

    def is_blamed_by(self, failure: Failure) -> bool:
        """A name that the command has elsewhere too may be what the error is about instead."""
        typed = names_in(failure.command.text)
        names = (
            [name for name in self.gone if typed.count(name) <= 1] if self.gone else [self.old.strip("'\"")]
        )
        return len(f"{self.old} {self.new}".split()) <= 4 and any(map(failure.blames, names))

    def labelled(self, words: str) -> str:
        return f"{self.label} {words}".strip().rstrip(",")

    def apply(self, command: str) -> str:
        words = command.split()
        words[self.place : self.place + len(self.old.split())] = self.new.split()
        return " ".join(words)

    def around(self, command: str) -> tuple[str, str]:
        """The command before and after this change. A long one is cut to its first words and the change."""
        if is_quotable(command):
            return command, self.apply(command)
        words, start = command.split(), self.place - bool(self.label)
        head = words[:start] if start <= 3 else [*words[:3], GAP]
        tail = [] if self.place else words[len(self.old.split()) :][:2]
        before, after = ([*head, self.labelled(part), *tail, GAP] for part in (self.old, self.new))
        return " ".join(filter(None, before)), " ".join(filter(None, after))


def names_in(text: str) -> list[str]:
    return _NAME.findall(text)


@lru_cache(maxsize=256)
def changes_between(before: str, after: str) -> tuple[Change, ...]:
    old, new = before.split()[:MAX_WORDS], after.split()[:MAX_WORDS]
    changes = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            changes += _paired(start, old[start:end], new[new_start:new_end])
    return tuple(_with_label(change, old) for change in changes)


def _paired(place: int, old: list[str], new: list[str]) -> list[Change]:
    """A value and its replacement are a change of their own, apart from what changed beside them."""
    if place and len(old) == len(new):
        return [Change(place + at, word, new[at]) for at, word in enumerate(old)]
    if place and old and new and all(word.startswith("-") for word in old[1:2] + new[1:2]):
        return [Change(place, old[0], new[0]), Change(place + 1, " ".join(old[1:]), " ".join(new[1:]))]
    return [Change(place, " ".join(old), " ".join(new))]


def _with_label(change: Change, words: list[str]) -> Change:
    previous = words[change.place - 1] if change.place else ""
    is_label = previous.startswith("-") or previous.endswith(":")
    if is_label and change.old and change.new and not change.old.startswith("-"):
        return replace(change, label=previous.rpartition("(")[2])
    return change


def telling_change(failure: Failure, fix: str) -> Change | None:
    """The one part that the fix changes in the failed command, or the part that the error blames."""
    changes = changes_between(failure.command.text, fix)
    blamed = [change for change in changes if change.is_blamed_by(failure)]
    real = [change for change in changes if not change.is_cosmetic]
    if blamed:
        return blamed[0]
    return real[0] if len(real) == 1 else None


def is_quotable(command: str) -> bool:
    return len(command) <= LONGEST_WHOLE and GAP not in command and "\n" not in command
