"""The complete export in JSON Lines, and the one for reading in Markdown."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import F, Field, Value
from django.db.models.functions import Coalesce

from config.database.engines import one_moment
from config.zones import day_of
from knowledge.models import Capture, Fact
from knowledge.shapes import timestamp
from knowledge.transfer.tables import TABLES, VERSION

MARKDOWN_TITLE = "What Familiar knows"
NOT_SORTED = "Not sorted yet"
# Legal inside JSON strings, but many programs split lines on them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def export_json_lines() -> Iterator[str]:
    yield _line({"record": "familiar", "version": VERSION})
    with one_moment(connections[DEFAULT_DB_ALIAS]):
        for kind, table in TABLES.items():
            columns = [_column(field) for field in table.fields.values()]
            for row in table.model.objects.order_by("pk").values_list(*columns).iterator(chunk_size=200):
                yield _line({"record": kind, **dict(zip(table.fields, row, strict=True))})
    yield _line({"record": "end"})


def _column(field: "Field[Any, Any]") -> Any:
    if field.name == "project":
        return Coalesce("project__name", Value(""))
    return f"{field.name}__uid" if field.is_relation else field.name


def _line(values: dict[str, Any]) -> str:
    return json.dumps(values, ensure_ascii=False, default=timestamp).translate(_LINE_BREAKS)


def export_markdown() -> Iterator[str]:
    yield f"# {MARKDOWN_TITLE}"
    by_project = F("project__name").asc(nulls_first=True)
    with one_moment(connections[DEFAULT_DB_ALIAS]):
        current = (
            Fact.objects.active().select_related("project").order_by(by_project, "domain", "valid_from", "pk")
        )
        for (project, domain), facts in groupby(
            current.iterator(), lambda fact: (fact.project_name, fact.domain)
        ):
            yield _heading(project, domain)
            yield from (f"- {_dated(fact)}" for fact in facts)
        pending = Capture.objects.pending().select_related("project").order_by(by_project, "pk")
        for project, captures in groupby(pending.iterator(), lambda capture: capture.project_name):
            yield _heading(project, NOT_SORTED)
            yield from (f"- {_dated(capture)}" for capture in captures)
        if (retired := Fact.objects.exclude(status=Fact.Status.ACTIVE).order_by("valid_from", "pk")).exists():
            yield "\n## No longer true\n"
            yield from (f"- ~~{_dated(fact)}~~" for fact in retired.iterator())


def _heading(project: str, group: str) -> str:
    return f"\n## {_plain(f'{project}: {group}' if project else group)}\n"


def _dated(told: Fact | Capture) -> str:
    return f"[{day_of(told.occurred_at)}] {_plain(told.content)}"


def _plain(text: str) -> str:
    """One line, in which a viewer finds no HTML and no image to fetch."""
    return " ".join(text.split()).replace("<", "\\<").replace("![", "!\\[")
