"""What mem0's `get_all` returns, saved as JSON."""

import json
import re
from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from config.importing import Report
from config.privacy.redaction import scrub_json
from knowledge.limits import CONTEXT_LENGTH
from knowledge.transfer.records import Record, Time, skipping, statement
from knowledge.transfer.sources import Source

NAME = gettext_noop("mem0 export")
_OPENING = r'\A\s*(?:\{[\s\S]*?"(results|memories)"\s*:\s*)?\['
_MEMORY = re.compile(r'"memory"\s*:|"results"\s*:\s*\[\s*\]')


class _Memory(BaseModel):
    # Python's SDK writes snake_case, and Node's camelCase.
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    memory: str
    created_at: Time = None
    updated_at: Time = None
    user_id: object = None
    metadata: object = None


def recognises(source: Source, head: str) -> bool:
    return bool(re.match(_OPENING + r"\s*[{\]]", head) and _MEMORY.search(head))


def read(source: Source, report: Report) -> Iterator[Record]:
    opening = re.match(_OPENING, source.head())
    key = opening and opening[1]
    items = f"{key}.item" if key else "item"
    has_several_users = (
        len({_user_of(item) for _place, item in source.json_items(Report(), items)} - {""}) > 1
    )
    for position, item in source.json_items(report, items):
        with skipping(report, position):
            memory = _Memory.model_validate(item)
            # mem0 rewrites a memory in place, so its text dates from the last change.
            said = memory.updated_at or memory.created_at
            # Unnamed, each user's memory would be taken for the person's own.
            is_named = has_several_users and memory.user_id and memory.memory.strip()
            text = f"{memory.user_id}: {memory.memory}" if is_named else memory.memory
            yield statement(source, position, text, said, client="mem0", capture_context=_context(memory))
    if key and any(following for _place, following in source.json_items(Report(), "next")):
        report.skip(
            source.name, _("this is one page of a longer list. Save the next pages, and import them too")
        )


def _user_of(item: object) -> str:
    return str(item.get("user_id") or item.get("userId") or "") if isinstance(item, dict) else ""


def _context(memory: _Memory) -> str:
    details = {"user_id": memory.user_id, **(memory.metadata if isinstance(memory.metadata, dict) else {})}
    given = scrub_json({name: value for name, value in details.items() if value is not None})
    return json.dumps(given, ensure_ascii=False)[:CONTEXT_LENGTH] if given else ""
