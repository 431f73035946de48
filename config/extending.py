"""How an app extends `config`, which imports none: its module `additions` holds one `Additions`.

Those modules import most of Familiar, so they are loaded only when something asks for them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from django.db.models import Model
    from django_stubs_ext import StrOrPromise

    from config.accounts.grants import Grant
    from config.admin.home import Overview
    from config.health.findings import Finding
    from config.hooks.events import Event, Reply
    from config.llm import Endpoint
    from config.memories import Memory, PastRun
    from config.models import Project
    from config.privacy.erasing import Keeper

# An event reaches the apps in this order, and their panels and findings are shown in it.
APPS = ("config", "knowledge", "cmdmemory", "nudges")


@dataclass(frozen=True)
class Loop:
    """Light work that a thread of the web process repeats. Unless `at_once`, it begins with its pause."""

    function: Callable[[], object]
    seconds: float
    at_once: bool = True


@dataclass(frozen=True)
class Job:
    """Work for django-q2. With `minutes`, it repeats by itself."""

    function: Callable[..., object]
    title: StrOrPromise
    minutes: int | None = None

    @property
    def name(self) -> str:
        """Return the dotted name under which django-q2 stores it."""
        return f"{self.function.__module__}.{self.function.__name__}"


@dataclass
class Additions:
    # A handler stores an event. It runs under the write lock, so it must be quick.
    handlers: list[Callable[[Event], Reply | None]] = field(default_factory=list)
    # Whether the app's handler may answer this finished tool. If none may, it is stored after the answer.
    may_answer: list[Callable[[Event], bool]] = field(default_factory=list)
    # An adviser answers a live event, outside the write lock. It may fail.
    advisers: list[Callable[[Event], Reply | None]] = field(default_factory=list)
    # A source is given a project, or None for all, and for recall the query.
    # It returns the best first, and leaves out what the grant may not read.
    briefing_sources: list[Callable[[Grant, Project], list[Memory]]] = field(default_factory=list)
    recall_sources: list[Callable[[Grant, Project | None, str], list[Memory]]] = field(default_factory=list)
    # So many of a project's latest runs of commands.
    run_sources: list[Callable[[Project | None, int], list[PastRun]]] = field(default_factory=list)
    # How many instructions had to be said again, by each week's Monday.
    repeat_sources: list[Callable[[Project | None], dict[date, int]]] = field(default_factory=list)
    # The model that held a conversation, by its id, if the app itself asked that model.
    endpoints: list[Callable[[str], Endpoint | None]] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    jobs: list[Job] = field(default_factory=list)
    # A check runs on every visit to the home page, so it must be quick and use no network.
    checks: list[Callable[[], Iterable[Finding]]] = field(default_factory=list)
    # What `install` tells a person. These may not use the database.
    notices: list[Callable[[], str]] = field(default_factory=list)
    # A panel of the home page describes the app now, with its activity from the given time on.
    panels: list[Callable[[datetime], Overview]] = field(default_factory=list)
    keepers: list[type[Keeper]] = field(default_factory=list)
    # Each row lets a browser in, and logging out deletes it. A restore must not bring one back.
    login_tables: list[type[Model]] = field(default_factory=list)
    # The domains that a token can be limited to, each as a value and a label.
    domains: list[Callable[[], list[tuple[str, str]]]] = field(default_factory=list)


@cache
def additions() -> Additions:
    """Return what all the apps add, joined."""
    joined = Additions()
    for app in APPS:
        added = import_module(f"{app}.additions").ADDITIONS
        for part in fields(Additions):
            getattr(joined, part.name).extend(getattr(added, part.name))
    return joined
