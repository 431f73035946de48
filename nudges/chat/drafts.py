"""A reply as it grows, which the thread that writes it shares with the requests that follow it."""

import threading
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from config import llm
from config.accounts.grants import Grant
from nudges.chat.memory import COMPANION
from nudges.environment import reply_seconds
from nudges.models import ToolCall, Turn


@dataclass(frozen=True)
class Progress:
    version: int = 0
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    ended: bool = False


@dataclass
class Draft:
    turn: Turn
    progress: Progress = field(default_factory=Progress)
    grant: Grant = COMPANION  # what it may recall and change
    seconds: float = field(default_factory=reply_seconds)
    is_wanted: Callable[[], bool] = lambda: True  # a nudge may be switched off while it is written
    failure: llm.ModelError | None = None
    _changed: threading.Condition = field(default_factory=threading.Condition)

    @classmethod
    def of_stored(cls, turn: Turn) -> "Draft":
        """Return the ended draft of a turn that nobody is writing."""
        return cls(turn, Progress(1, turn.reply, tuple(turn.calls.all()), ended=True))

    def show_text(self, text: str) -> None:
        if text != self.progress.text:
            self._update(text=text)

    def show_calls(self, calls: list[ToolCall]) -> None:
        self._update(calls=tuple(map(copy, calls)))

    def end(self) -> None:
        self._update(ended=True)

    def _update(self, **news: Any) -> None:
        with self._changed:
            if not self.progress.ended:
                self.progress = replace(self.progress, version=self.progress.version + 1, **news)
                self._changed.notify_all()

    def wait(self, seen: Progress, seconds: float) -> Progress:
        """Wait so long for more than was `seen`."""
        with self._changed:
            self._changed.wait_for(lambda: self.progress.version != seen.version, seconds)
            return self.progress

    def wait_for_end(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.progress.ended, seconds)
