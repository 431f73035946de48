"""The complete export, in JSON Lines."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

from config.database.engines import one_moment
from knowledge.shapes import timestamp
from knowledge.transfer.tables import TABLES, VERSION

# Legal inside JSON strings, but many programs split lines on them.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def export_json_lines() -> Iterator[str]:
    yield _line({"record": "familiar", "version": VERSION})
    with one_moment(connections[DEFAULT_DB_ALIAS]):
        for kind, table in TABLES.items():
            columns = [
                f"{field.name}__uid" if field.is_relation else field.name for field in table.fields.values()
            ]
            for row in table.model.objects.order_by("pk").values_list(*columns).iterator(chunk_size=200):
                yield _line({"record": kind, **dict(zip(table.fields, row, strict=True))})
    yield _line({"record": "end"})


def _line(values: dict[str, Any]) -> str:
    return json.dumps(values, ensure_ascii=False, default=timestamp).translate(_LINE_BREAKS)
