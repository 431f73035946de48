"""What each app contributes to the admin's home page."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any


@dataclass(frozen=True)
class Decision:
    """Something that waits for the person, such as "3 rules to approve"."""

    text: str
    url: str


@dataclass(frozen=True)
class Overview:
    title: str
    template: str  # the panel's body, rendered with `context`
    context: dict[str, Any]
    empty: bool  # the app has stored nothing yet
    decisions: list[Decision] = field(default_factory=list)
    activity: dict[str, dict[date, int]] = field(default_factory=dict)  # label -> count by day


Source = Callable[[datetime], Overview]
_sources: list[Source] = []


def register(source: Source) -> None:
    """`source(since)` describes the app now, with its activity from `since` on."""
    _sources.append(source)


def collect(since: datetime) -> list[Overview]:
    return [source(since) for source in _sources]
