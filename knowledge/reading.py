"""What other apps may read of knowledge. Empty `domains` means all of them."""

from collections.abc import Iterable
from datetime import datetime

from config.accounts.grants import Grant, Scope
from knowledge.context import agenda
from knowledge.context.briefing import brief
from knowledge.options import current
from knowledge.projects import PERSONAL
from knowledge.text import domain_key


def briefing(domains: Iterable[str]) -> str:
    """The personal one, which holds nothing of any project."""
    return brief(_reader(domains), PERSONAL).text


def briefs_assistants() -> bool:
    return current().recall.briefing


def open_threads(domains: Iterable[str], limit: int = 5) -> list[str]:
    return agenda.open_threads(_reader(domains), limit)


def upcoming(now: datetime, domains: Iterable[str], limit: int = 5) -> list[str]:
    """Remembered things dated within days of `now`, which is in the person's zone."""
    return agenda.upcoming(_reader(domains), now.date(), limit)


def _reader(domains: Iterable[str]) -> Grant:
    return Grant("reader", frozenset({Scope.READ}), tuple(map(domain_key, domains)))
