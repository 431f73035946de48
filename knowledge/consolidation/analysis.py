"""What is made of one telling before it is filed, by the heuristic or by a model."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from config.zones import server_zone
from knowledge.language.dates import Dated, find_date
from knowledge.language.meaning import Graph, Verdict
from knowledge.language.rules.domains import choose_domain, weigh
from knowledge.language.rules.names import find_names
from knowledge.language.rules.statements import Statement, read_statement
from knowledge.language.rules.threads import is_unfinished
from knowledge.language.usage import HEURISTIC
from knowledge.models import Capture, Fact
from knowledge.options import current


@dataclass
class Analysis:
    statement: Statement
    domain: str
    importance: float
    dated: Dated | None
    graph: Graph
    thread: str
    subdomain: str = ""
    decided_by: str = HEURISTIC
    # A model's verdicts on the facts that it was shown, by their ids. The heuristic judges the others.
    verdicts: dict[str, Verdict] = field(default_factory=dict)


def analyse(telling: Capture | Fact) -> Analysis:
    text, domains = telling.content, current().domains
    domain = telling.domain or choose_domain(text, domains)
    said = said_at(telling)
    dated = find_date(text, said.date())
    return Analysis(
        statement=read_statement(text),
        domain=domain,
        importance=weigh(text, domain, domains) if telling.importance is None else telling.importance,
        dated=dated,
        graph=find_names(text),
        thread=text if is_unfinished(text, dated, said.date()) else "",
    )


def said_at(telling: Capture | Fact) -> datetime:
    """On the speaker's clock, which decides what day "yesterday" was."""
    offset = telling.utc_offset if isinstance(telling, Capture) else None
    return telling.occurred_at.astimezone(
        server_zone() if offset is None else timezone(timedelta(minutes=offset))
    )
