"""What is made of one telling before it is filed, by the heuristic or by a model."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from config.options.file import current
from config.process.zones import server_zone
from knowledge.heuristic.dates import Dated, find_date
from knowledge.heuristic.domains import choose_domain, weigh
from knowledge.heuristic.graph import Graph
from knowledge.heuristic.names import find_names
from knowledge.heuristic.statements import Statement, read_statement
from knowledge.heuristic.threads import is_unfinished
from knowledge.heuristic.verdicts import Verdict
from knowledge.models import Capture, Fact
from knowledge.providers.choice import HEURISTIC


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
