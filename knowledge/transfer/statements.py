"""What the readers of plain lists of facts share."""

from datetime import datetime
from typing import Any

from django.utils import timezone

from config.privacy.redaction import scrub
from knowledge.language.rules.dates import find_date
from knowledge.language.rules.domains import choose_domain, weigh
from knowledge.limits import FACT_LENGTH
from knowledge.models import Origin
from knowledge.options import current
from knowledge.text import content_hash
from knowledge.transfer.records import Record, derived_id
from knowledge.transfer.sources import Source


def statement(
    source: Source, position: str, content: str, said: datetime | None = None, **more: Any
) -> Record:
    """A capture to consolidate. It is known again by its text and date, whichever file holds it."""
    content = scrub(content).strip()
    uid = derived_id("statement", content_hash(content), str(said))
    values = {"id": uid, "content": content, "occurred_at": said or source.modified}
    return Record("capture", position, values | {"origin": Origin.IMPORTED.value} | more)


def settled_statement(source: Source, position: str, content: str, **more: Any) -> tuple[Record, Record]:
    """A fact and its capture, for a source that has sorted what it holds and links other records to it."""
    told, domains = statement(source, position, content, **more).values, current().domains
    told["domain"] = choose_domain(content, domains)
    filed = {
        "valid_from": source.modified,
        "importance": weigh(content, told["domain"], domains),
        "recurs_on": yearly_date(content),
    }
    capture = told | {"fact": told["id"], "consolidated_at": timezone.now()}
    return Record("fact", position, told | filed), Record("capture", position, capture)


def yearly_date(content: str) -> str:
    """Other tools do not mark birthdays and anniversaries, which nudges look for."""
    dated = find_date(content[:FACT_LENGTH], timezone.now().date())
    return dated.recurs_on if dated else ""
