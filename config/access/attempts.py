"""Limits how often a password can be guessed."""

from django.core.cache import cache

MOST_FAILURES = 10
WINDOW_SECONDS = 300

# One count for all callers: behind a proxy they share an address, and a link still lets the owner in.
_KEY = "failed-logins"


def too_many_failures() -> bool:
    return cache.get(_KEY, 0) >= MOST_FAILURES


def count_failure(**signal_arguments: object) -> None:
    cache.set(_KEY, cache.get(_KEY, 0) + 1, WINDOW_SECONDS)
