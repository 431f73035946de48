"""OpenMemory's database. Its ids are kept. It has no foreign keys, so any link may lead nowhere."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext_noop

from config.importing import Report
from knowledge.models import Relationship
from knowledge.text import content_hash
from knowledge.transfer.records import Record, derived_id, entity_type, yearly_date
from knowledge.transfer.sources import Database, Row, Source, open_copy

NAME = gettext_noop("OpenMemory database")
_NO_SESSION = derived_id("openmemory", "no session")


def recognises(source: Source, head: str) -> bool:
    # A young database that is in use has even its tables in the WAL file.
    return head.startswith("SQLite format 3\x00") and ("session_facts" in head or "CREATE TABLE" not in head)


def read(source: Source, report: Report) -> Iterator[Record]:
    with open_copy(source) as database:
        yield from _conversations(database)
        yield from _consolidations(database)
        yield from _facts(database)
        yield from _graph(database)


def _pick(row: Row, *same: str, **renamed: str) -> Row:
    return {name: row.get(name) for name in same} | {
        ours: row.get(theirs) for ours, theirs in renamed.items()
    }


def _json(text: Any, expected: type) -> Any:
    try:
        value = json.loads(text or "null")
    except (ValueError, TypeError, RecursionError):
        value = str(text)
    if isinstance(value, expected) or value is None:
        return value or expected()
    return {"value": value} if expected is dict else [value]


def _conversations(database: Database) -> Iterator[Record]:
    listed = set()
    for position, row in database.rows("sessions"):
        listed.add(row.get("id"))
        values = _pick(row, "id", "project", "started_at", "last_activity_at", client="source_tool")
        yield Record("session", position, values)
    for position, row in database.rows("session_events", order="sequence"):
        # A hook's session has no row of its own, and an event may have no session at all.
        session = (
            row.get("client_session_id") or row.get("mcp_session_id") or row.get("session_id") or _NO_SESSION
        )
        if session not in listed:
            listed.add(session)
            values = _pick(row, started_at="created_at", last_activity_at="created_at")
            yield Record("session", position, values | {"id": session})
        values = _pick(row, "id", "sequence", "role", "event_type", "content_type", "content", "content_ref")
        values |= _pick(row, "created_at", occurred_at="created_at")
        yield Record(
            "event", position, values | {"session": session, "metadata": _json(row.get("metadata"), dict)}
        )


def _consolidations(database: Database) -> Iterator[Record]:
    for position, row in database.rows("consolidations"):
        values = row | _pick(row, session="session_id", started_at="created_at", finished_at="created_at")
        yield Record("consolidation", position, values | {"trigger": "import", "provider": "openmemory"})
        for text in _json(row.get("open_threads"), list):
            yield Record(
                "thread", position, _pick(row, consolidation="id", opened_at="created_at") | {"text": text}
            )


def _telling(row: Row) -> Row:
    values = _pick(row, "id", "content", "confidence", "importance", "capture_context", "created_at")
    return values | _pick(row, client="source_tool", session="session_id", occurred_at="created_at")


def _facts(database: Database) -> Iterator[Record]:
    """A fact leads through `sources` to its first capture. Later tellings share only its text."""
    first_capture = {
        row.get("id"): str(_json(row.get("metadata"), dict).get("session_fact_id"))
        for _, row in database.rows("sources")
    }
    by_capture, by_text, domains = {}, {}, {}
    for _, row in database.rows("facts", order="created_at"):
        by_capture[first_capture.get(row.get("source_id"))] = row.get("id")
        by_text[content_hash(str(row.get("content")))] = row.get("id")
        domains[row.get("id")] = row.get("domain")
    fact_of, firsts = {}, {}
    for _, row in database.rows("session_facts"):
        if (uid := row.get("id")) in by_capture:
            fact_of[uid] = by_capture[uid]
            firsts[by_capture[uid]] = _pick(row, origin="source_origin", occurred_at="created_at")
        elif row.get("consolidation_id"):
            fact_of[uid] = by_text.get(content_hash(str(row.get("content"))))
    tellings = Counter(fact_of.values())

    for position, row in database.rows("facts"):
        uid, status = row.get("id"), row.get("status")
        told = _telling(row) | firsts.get(uid, {"origin": "imported"})
        values = _pick(row, "domain", "subdomain", "superseded_by", "valid_until") | {
            "status": "retracted" if status == "rejected" else status,
            "valid_from": row.get("valid_from") or row.get("created_at"),
            "retired_at": row.get("system_retired_at")
            or (row.get("valid_until") if status != "active" else None),
            "source_count": tellings[uid] + (uid not in firsts),
            "decided_by": "openmemory",
            "recurs_on": yearly_date(str(row.get("content"))),
        }
        yield Record("fact", position, told | values)
        if uid not in firsts:
            yield Record(
                "capture", position, told | _pick(row, "domain", fact="id", consolidated_at="created_at")
            )

    for position, row in database.rows("session_facts"):
        values = _telling(row) | _pick(
            row, "domain_hint", origin="source_origin", consolidation="consolidation_id"
        )
        if (uid := row.get("id")) in fact_of:
            values |= {
                "fact": fact_of[uid],
                "domain": domains.get(fact_of[uid]),
                "consolidated_at": row.get("created_at"),
            }
            values["error"] = "" if fact_of[uid] else "OpenMemory made no fact of it."
        yield Record("capture", position, values)
    yield from _citations(database)


def _citations(database: Database) -> Iterator[Record]:
    linked = set()
    for position, row in database.rows("session_fact_sources"):
        linked.add((row.get("session_fact_id"), row.get("event_id")))
        values = _pick(row, "relevance", capture="session_fact_id", event="event_id", kind="extraction_type")
        yield Record("citation", position, values)
    for position, row in database.rows("session_facts"):
        if row.get("source_event_id") and (row.get("id"), row["source_event_id"]) not in linked:
            yield Record("citation", position, _pick(row, capture="id", event="source_event_id"))


def _graph(database: Database) -> Iterator[Record]:
    for position, row in database.rows("entities"):
        values = {"type": entity_type(row.get("type")), "metadata": _json(row.get("metadata"), dict)}
        yield Record("entity", position, _pick(row, "id", "name", "created_at") | values)
    for position, row in database.rows("fact_entities"):
        yield Record("mention", position, _pick(row, "relationship", fact="fact_id", entity="entity_id"))
    for position, row in database.rows("entity_edges"):
        values = _pick(row, source="from_entity", target="to_entity", kind="relationship")
        if isinstance(strength := row.get("strength"), int | float) and strength > 0:
            values["weight"] = math.log(1 - min(strength, 0.9999), Relationship.DOUBT_LEFT_BY_A_TELLING)
        yield Record("relationship", position, values)
