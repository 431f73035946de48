"""What other apps may read of knowledge. Empty `domains` means all of them."""

from collections.abc import Iterable
from datetime import datetime

from config.accounts.grants import Grant, Scope
from knowledge.context import agenda
from knowledge.context.briefing import briefing as briefing_for
from knowledge.text import domain_key


def briefing(domains: Iterable[str]) -> str:
    return briefing_for(_reader(domains))


def open_threads(domains: Iterable[str]) -> list[str]:
    return agenda.open_threads(_reader(domains))


def upcoming(now: datetime, domains: Iterable[str]) -> list[str]:
    """Remembered things dated within days of `now`, which is in the person's zone."""
    return agenda.upcoming(_reader(domains), now.date())


def _reader(domains: Iterable[str]) -> Grant:
    return Grant("reader", frozenset({Scope.READ}), tuple(map(domain_key, domains)))
