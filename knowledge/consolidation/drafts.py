"""Facts that were drawn from a conversation, on their way to being filed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import QuerySet

from config.accounts.grants import Grant
from config.privacy.phrases import ERASED, Erased
from config.projects.directory import PERSONAL
from knowledge.language.meaning import Verdict
from knowledge.language.reader import are_opposed, is_same_request
from knowledge.limits import QUOTE_LENGTH
from knowledge.memory.captures import new_capture
from knowledge.models import Capture, Citation, Event, Fact, Origin, Session
from knowledge.projects import in_project
from knowledge.text import content_hash, shorten, spoken_length

CONFIDENCE = 0.5
MOST_DROPPED = 200
SHORTEST_PART = 12


def overlaps(one: str, other: str) -> bool:
    """Whether one text holds all of the other, which is more than a word or two, and means it."""
    part, whole = sorted((text.casefold().strip(" .。") for text in (one, other)), key=len)
    return spoken_length(part) >= SHORTEST_PART and part in whole and not are_opposed(one, other)


@dataclass
class Draft:
    capture: Capture
    event_id: int | None  # the message that it rests on
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    def is_stale(self, erased: Erased) -> bool:
        """Whether it was erased, or its message is gone or has given these very words already."""
        capture = self.capture
        if any(erased.holds(text, capture.occurred_at) for text in (capture.content, capture.quote)):
            return True
        if self.event_id is None:
            return False
        message = Event.objects.filter(pk=self.event_id).exclude(content=ERASED)
        return not message.exclude(citations__capture__content_hash=capture.content_hash).exists()

    def save(self) -> None:
        self.capture.save()
        if self.event_id:
            Citation.objects.create(capture=self.capture, event_id=self.event_id)


class Source:
    """A conversation as a source of facts: what it may know and add to, and what the person has dropped."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.grant: Grant = session.writers_grant
        here = in_project(session.project or PERSONAL)
        self.facts: QuerySet[Fact] = Fact.objects.visible_to(self.grant).own().filter(here)
        self.active = self.facts.filter(status=Fact.Status.ACTIVE)
        self._retracted = self.facts.filter(status=Fact.Status.RETRACTED)
        self.dropped = list(self._retracted.order_by("-retired_at")[:MOST_DROPPED])

    def was_dropped(self, *wordings: str) -> bool:
        """Whether the person dropped a fact with these very words, or lately one that is much like them."""
        if self._retracted.filter(content_hash__in=map(content_hash, wordings)).exists():
            return True
        return any(
            overlaps(wording, earlier) or is_same_request(wording, earlier)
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
            project=None if personal and not self.grant.projects else self.session.project,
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
