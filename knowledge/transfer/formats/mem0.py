"""What mem0's `get_all` returns, saved as JSON."""

import json
import re
from collections.abc import Iterator

from pydantic import BaseModel

from config.importing import Report
from config.privacy.redaction import scrub_json
from knowledge.limits import CONTEXT_LENGTH
from knowledge.transfer.json_items import read_items
from knowledge.transfer.records import Record, Time, skipping, statement
from knowledge.transfer.sources import Source

NAME = "mem0 export"
_OPENING = r'\A\s*(?:\{[\s\S]*?"(?:results|memories)"\s*:\s*)?\['
_MEMORY = re.compile(r'"memory"\s*:|"results"\s*:\s*\[\s*\]')


class _Memory(BaseModel):
    memory: str
    created_at: Time = None
    updated_at: Time = None
    user_id: object = None
    metadata: object = None


def recognises(name: str, head: str) -> bool:
    return bool(re.match(_OPENING + r"\s*[{\]]", head) and _MEMORY.search(head))


def read(source: Source, report: Report) -> Iterator[Record]:
    with source.text() as text:
        for position, item in read_items(text, report, source.name, key="memory", opening=_OPENING):
            with skipping(report, position):
                memory = _Memory.model_validate(item)
                # mem0 rewrites a memory in place, so its text dates from the last change.
                said = memory.updated_at or memory.created_at
                yield statement(
                    source, position, memory.memory, said, client="mem0", capture_context=_context(memory)
                )


def _context(memory: _Memory) -> str:
    details = {"user_id": memory.user_id, **(memory.metadata if isinstance(memory.metadata, dict) else {})}
    given = scrub_json({name: value for name, value in details.items() if value is not None})
    return json.dumps(given, ensure_ascii=False)[:CONTEXT_LENGTH] if given else ""
