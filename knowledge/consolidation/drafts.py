"""Facts that were drawn from a conversation, on their way to being filed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from config.accounts.grants import Grant
from knowledge import visibility
from knowledge.language.meaning import Verdict
from knowledge.language.reader import is_same_request
from knowledge.limits import QUOTE_LENGTH
from knowledge.memory.captures import new_capture
from knowledge.models import Capture, Fact, Origin, Session
from knowledge.projects import in_project
from knowledge.text import shorten

CONFIDENCE = 0.5
MOST_DROPPED = 200


@dataclass
class Draft:
    capture: Capture
    event_id: int | None  # the message that it rests on
    verdicts: dict[str, Verdict] = field(default_factory=dict)


class Source:
    """A conversation as a source of facts: what it may know and add to, and what the person has dropped."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.grant: Grant = session.writers_grant
        here = in_project(session.project) if session.project else Q(project="")
        self.facts: QuerySet[Fact] = visibility.facts(self.grant).filter(here)
        self.active = self.facts.filter(status=Fact.Status.ACTIVE)
        retracted = self.facts.filter(status=Fact.Status.RETRACTED).order_by("-retired_at")
        self.dropped = list(retracted[:MOST_DROPPED])

    def was_dropped(self, *wordings: str) -> bool:
        return any(
            is_same_request(wording, earlier)
            for fact in self.dropped
            for earlier in filter(None, [fact.content, fact.quote])
            for wording in wordings
        )

    def draft(
        self,
        text: str,
        *,
        quote: str,
        at: datetime,
        event_id: int | None,
        personal: bool = False,
        origin: Origin = Origin.INFERRED,
        **fields: Any,
    ) -> Draft:
        capture = new_capture(
            content=text,
            quote=shorten(quote, QUOTE_LENGTH),
            confidence=CONFIDENCE,
            session=self.session,
            client=self.session.client,
            project="" if personal and not self.grant.projects else self.session.project,
            domain_limits=list(self.grant.domains),
            use_model=False,
            origin=origin,
            **fields,
        )
        capture.occurred_at = at
        return Draft(capture, event_id)

    def said_again(self, fact: Fact, *, quote: str, at: datetime, event_id: int | None) -> Sequence[Draft]:
        """One more telling of a fact, unless this conversation has told it already."""
        if fact.captures.filter(session=self.session).exists():
            return []
        again = self.draft(
            fact.content, quote=quote, at=at, event_id=event_id, kind=fact.kind, origin=Origin.REPEATED
        )
        again.capture.project, again.capture.domain_hint = fact.project, fact.domain
        return [again]
