"""The export for reading. Imported again, it gives the current facts without their projects or history."""

from collections.abc import Iterator
from itertools import groupby

from django.db import DEFAULT_DB_ALIAS, connections

from config.database.engines import one_moment
from knowledge.models import Capture, Fact


def export_markdown() -> Iterator[str]:
    yield "# What Familiar knows"
    with one_moment(connections[DEFAULT_DB_ALIAS]):
        current = Fact.objects.filter(status=Fact.Status.ACTIVE).order_by(
            "project", "domain", "valid_from", "pk"
        )
        for (project, domain), facts in groupby(current.iterator(), lambda fact: (fact.project, fact.domain)):
            yield f"\n## {_plain(f'{project}: {domain}' if project else domain)}\n"
            yield from (f"- {_dated(fact)}" for fact in facts)
        if (pending := Capture.objects.filter(consolidated_at=None).order_by("pk")).exists():
            yield "\n## Not sorted yet\n"
            yield from (f"- {_dated(capture)}" for capture in pending.iterator())
        if (retired := Fact.objects.exclude(status=Fact.Status.ACTIVE).order_by("valid_from", "pk")).exists():
            yield "\n## No longer true\n"
            yield from (f"- ~~{_dated(fact)}~~" for fact in retired.iterator())


def _dated(told: Fact | Capture) -> str:
    return f"[{told.occurred_at.date().isoformat()}] {_plain(told.content)}"


def _plain(text: str) -> str:
    """One line, in which a viewer finds no HTML and no image to fetch."""
    return " ".join(text.split()).replace("<", "\\<").replace("![", "!\\[")
