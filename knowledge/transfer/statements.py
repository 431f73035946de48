"""What the readers of plain lists of facts share."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from config.options.file import current
from config.privacy.redaction import scrub
from knowledge.heuristic.domains import choose_domain, weigh
from knowledge.models import Origin
from knowledge.text import content_hash
from knowledge.transfer.records import Record, derived_id


def statement(position: str, content: str, said: datetime, **more: Any) -> Record:
    """A capture for consolidation to sort. It is known again by its text, whichever file holds it."""
    content = scrub(content).strip()
    values = {"id": derived_id("statement", content_hash(content)), "content": content, "occurred_at": said}
    return Record("capture", position, values | {"origin": Origin.IMPORTED.value} | more)


def settled_statement(position: str, content: str, said: datetime, **more: Any) -> tuple[Record, Record]:
    """A fact and its capture, for a source that has sorted what it holds and links other records to it."""
    told = statement(position, content, said, **more).values
    domains = current().domains
    told["domain"] = choose_domain(content, domains)
    filed = {"valid_from": said, "importance": weigh(content, told["domain"], domains)}
    fact = Record("fact", position, told | filed)
    return fact, Record("capture", position, told | {"fact": told["id"], "consolidated_at": timezone.now()})
