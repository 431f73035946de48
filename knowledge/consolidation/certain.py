"""What is kept of a conversation with no model: only what is certain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db.models import Q
from django.db.models.functions import Left

from knowledge.consolidation.drafts import Draft, Source, overlaps
from knowledge.language.meaning import Saying
from knowledge.language.reader import (
    Request,
    best_wording,
    find_sayings,
    is_same_request,
    names_given,
    requests_in,
)
from knowledge.language.terms import subject_terms
from knowledge.models import Event, Fact, FactKind, Origin, Session
from knowledge.text import content_hash

# In how many conversations a request must be made, and how many earlier ones are looked through.
OFTEN, LOOK_BACK = 3, 150
MOST_STANDING, MESSAGE_LENGTH = 300, 4000


class Occasion(NamedTuple):
    """The requests of one conversation that are like a given one."""

    message: Event
    requests: list[Request]


def plain_sayings(source: Source, messages: Sequence[Event], *, requested_only: bool) -> Iterator[Draft]:
    """What the person asks to have remembered, lays down for good, or says of themselves."""
    for message in messages:
        sayings = find_sayings(message.content or "")
        captured = list(message.citations.values_list("capture__content", flat=True)) if sayings else []
        for saying in sayings:
            is_wanted = saying.requested or not (requested_only or source.was_dropped(saying.text))
            if not is_wanted or _is_covered(saying, captured):
                continue
            # The person may have moved it out of this project, where filing would not look for it.
            if known := source.active.filter(content_hash=content_hash(saying.text)).first():
                yield from source.said_again(
                    known, quote=saying.text, at=message.occurred_at, event_id=message.pk
                )
            else:
                yield source.draft(
                    saying.text,
                    quote=saying.text,
                    at=message.occurred_at,
                    event_id=message.pk,
                    personal=saying.personal,
                    kind=saying.kind,
                )


def _is_covered(saying: Saying, captured: Sequence[str]) -> bool:
    """Whether this was taken from the same message already, in whatever words."""
    if names := names_given(saying.text):  # to use a name is not to say whose it is
        return any(names[0] in names_given(text) for text in captured)
    terms = set(subject_terms(saying.text))
    return any(4 * len(terms.intersection(subject_terms(text))) >= 3 * len(terms) for text in captured)


class Recurrence:
    """What the person asked for in a project's other conversations."""

    def __init__(self, source: Source) -> None:
        self.source, session = source, source.session
        others = Session.objects.filter(project=session.project, is_scripted=False, limits=session.limits)
        latest = others.exclude(pk=session.pk).order_by("-last_activity_at").values_list("pk", flat=True)
        said = Event.objects.filter(Event.TYPED, session__in=list(latest[:LOOK_BACK])).select_related(
            "session"
        )
        rows = said.defer("content").annotate(opening=Left("content", MESSAGE_LENGTH)).order_by("occurred_at")
        self._requests = [(message, one) for message in rows for one in requests_in(message.opening)]
        standing = source.active.filter(Q(kind=FactKind.INSTRUCTION) | Q(origin=Origin.REPEATED))
        self._standing = list(standing.order_by("-pk")[:MOST_STANDING])

    def said_before(self, messages: Sequence[Event]) -> list[str]:
        """The requests here that were also made elsewhere: a hint for a model, which sees only this one.

        They are in this conversation's words, since another vendor may have held the others.
        """
        found: list[Request] = []
        for message in messages:
            for request in requests_in((message.content or "")[:MESSAGE_LENGTH]):
                if not any(request.is_like(other) for other in found) and self._earlier(request):
                    found.append(request)
        return [request.text for request in found]

    def drafts(self, messages: Sequence[Event]) -> Iterator[Draft]:
        """A known instruction that is said again is counted. A request that keeps coming becomes a fact."""
        told: list[Request] = []
        for message in messages:
            requests = requests_in((message.content or "")[:MESSAGE_LENGTH])
            for request in requests:
                if any(request.is_like(other) for other in told):
                    continue
                if fact := self._known_as(request):
                    told.append(request)
                    yield from self.source.said_again(
                        fact, quote=request.text, at=message.occurred_at, event_id=message.pk
                    )
                elif self._recurs(request, earlier := self._earlier(request)):
                    # A clause may give it away, while the whole sentence says it best.
                    wordings = [one for one in requests if one is request or request.text in one.text]
                    told += [request, *(one for occasion in earlier for one in occasion.requests)]
                    yield from self._new_fact([*earlier, Occasion(message, wordings)])

    def _known_as(self, request: Request) -> Fact | None:
        for fact in self._standing:
            if fact.origin == Origin.REPEATED:
                wordings = fact.captures.values_list("quote", flat=True)[:OFTEN]
                if any(request.is_like(Request.of(text)) for text in (fact.content, *wordings)):
                    return fact
            elif any(is_same_request(request.text, text) for text in (fact.content, fact.quote)):
                return fact
        return None

    def _earlier(self, request: Request) -> list[Occasion]:
        like: dict[int, list[tuple[Event, Request]]] = defaultdict(list)
        for message, other in self._requests:
            if request.is_like(other):
                like[message.session_id].append((message, other))
        return [Occasion(found[0][0], [other for _message, other in found]) for found in like.values()]

    def _recurs(self, request: Request, earlier: Sequence[Occasion]) -> bool:
        again = (other for occasion in earlier for other in occasion.requests if request.is_close_to(other))
        is_plain = request.is_plain_at_once and any(other.is_plain_at_once for other in again)
        return is_plain or len(earlier) + 1 >= OFTEN

    def _new_fact(self, occasions: Sequence[Occasion]) -> Iterator[Draft]:
        """One telling for each conversation. It is an instruction only if each time it said how to work.

        "Push it" may be asked every day, and is still no standing permission.
        """
        best = best_wording([occasion.requests for occasion in occasions])
        # A sentence that was kept the first time must not come again with the rest of its message.
        is_kept = any(overlaps(best.text, fact.content) for fact in self._standing)
        if is_kept or self.source.was_dropped(best.text):
            return
        is_instruction = all(
            any(one.sets_a_way and one.is_close_to(best) for one in occasion.requests)
            for occasion in occasions
        )
        for message, requests in occasions:
            draft = self.source.draft(
                best.text,
                quote=requests[0].text,
                at=message.occurred_at,
                event_id=message.pk,
                kind=FactKind.INSTRUCTION if is_instruction and best.sets_a_way else FactKind.OTHER,
                origin=Origin.REPEATED,
            )
            draft.capture.session = message.session
            yield draft
