"""The file of the MCP reference memory server. Each observation becomes a fact about its entity."""

import re
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, Field

from config.importing import Report, read_json_lines
from knowledge.text import name_key
from knowledge.transfer.records import (
    BrokenRecordError,
    Record,
    derived_id,
    entity_type,
    settled_statement,
    skipping,
)
from knowledge.transfer.sources import Source

NAME = gettext_noop("MCP memory server file")
_KEY = re.compile(r'"(?:entityType|relationType)"\s*:')


class _Entity(BaseModel):
    name: str = Field(min_length=1)
    type: str = Field("", alias="entityType")
    observations: list[Any] | None = None


class _Relation(BaseModel):
    source: str = Field(alias="from")
    target: str = Field(alias="to")
    kind: str = Field(alias="relationType")


def recognises(source: Source, head: str) -> bool:
    lines = (line.strip() for line in head.split("\n", 200)[:200])
    return any(line[:1] == "{" and '"type"' in line and _KEY.search(line) for line in lines)


def read(source: Source, report: Report) -> Iterator[Record]:
    defined: set[str] = set()
    relations = []  # kept for last: one may come before its entities, or name some that the file lacks
    with source.text() as text:
        for position, values in read_json_lines(text, report, source.name):
            with skipping(report, position):
                kind = str(values.get("type")).lower()
                if kind == "relation":
                    relations.append((position, _Relation.model_validate(values)))
                elif kind == "entity":
                    entity = _Entity.model_validate(values)
                    defined.add(_id(entity.name))
                    yield from _read_entity(entity, position, source, report)
                else:
                    raise BrokenRecordError(_("type: expected entity or relation"))
    for position, relation in relations:
        for name in (relation.source, relation.target):
            if _id(name) not in defined:
                defined.add(_id(name))
                yield Record("entity", position, {"id": _id(name), "name": name})
        ends = {"source": _id(relation.source), "target": _id(relation.target)}
        yield Record("relationship", position, ends | {"kind": relation.kind})


def _id(name: str) -> str:
    return derived_id("mcp-memory", name_key(name))


def _read_entity(entity: _Entity, position: str, source: Source, report: Report) -> Iterator[Record]:
    uid, spaced = _id(entity.name), entity.name.replace("_", " ")
    yield Record("entity", position, {"id": uid, "name": entity.name, "type": entity_type(entity.type)})
    # The server's own examples write John_Smith, whom people ask for as John Smith.
    if spaced.strip() and spaced != entity.name:
        yield Record("alias", position, {"entity": uid, "name": spaced})
    for number, observation in enumerate(entity.observations or [], 1):
        place = _("%(place)s, observation %(number)d") % {"place": position, "number": number}
        if not isinstance(observation, str) or not observation.strip():
            report.skip(place, _("expected text"))
            continue
        named = observation.startswith((f"{entity.name} ", f"{spaced} "))
        content = observation if named else f"{entity.name}: {observation}"
        fact, capture = settled_statement(source, place, content, client="mcp-memory")
        yield from (fact, capture, Record("mention", place, {"fact": fact.values["id"], "entity": uid}))
