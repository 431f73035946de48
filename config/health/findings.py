"""Checks that apps register, and that `doctor` and the home page show."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    OFFER = "offer"  # nothing is wrong, but there is something to gain; `init` shows these too
    WARNING = "warning"
    FAULT = "fault"


@dataclass(frozen=True)
class Finding:
    name: str
    level: Level
    detail: str
    cure: str = ""


Check = Callable[[], Iterable[Finding]]
_checks: list[Check] = []


def register(check: Check) -> None:
    """A check runs on every visit to the home page, so it must be quick and use no network."""
    _checks.append(check)


def collect() -> list[Finding]:
    return [finding for check in _checks for finding in check()]
