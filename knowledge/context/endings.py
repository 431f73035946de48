"""What became of a point in a conversation. A proposal is never quoted without the answer that it got."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models.functions import Left
from django.utils.translation import gettext as _

from config.accounts.grants import Grant
from knowledge.context.lines import EXCHANGE, MESSAGE, Line
from knowledge.context.retractions import Retractions, unretracted_events
from knowledge.language.cues import agrees, is_routine, objects, sentences, telling_terms
from knowledge.models import Event, Session
from knowledge.text import cut

MESSAGE_LENGTH = 4000
# How many messages are read before a point, and after it.
BEFORE, AFTER = 12, 24
# The terms that a later message must share with a subject to be still about it.
SAME_SUBJECT = 3


class Message(NamedTuple):
    uid: str
    role: str
    text: str
    at: datetime

    @property
    def is_users(self) -> bool:
        return self.role == Event.Role.USER


@dataclass(frozen=True)
class Ending:
    session: Session
    messages: list[Message]  # the last words on the point
    thread: list[Message]  # all that was read around it

    @property
    def text(self) -> str:
        return " ".join(message.text for message in self.messages)

    @property
    def story(self) -> str:
        """All that led up to it."""
        return " ".join(message.text for message in self.thread if message.at <= self.messages[-1].at)


def ending_at(grant: Grant, session: Session, moment: datetime, subject: str = "") -> Ending | None:
    """The last words on what was going on at that moment or, given a `subject`, on that."""
    thread = _around(grant, session, moment)
    if not (earlier := [place for place, message in enumerate(thread) if message.at <= moment]):
        return None
    place, terms = earlier[-1], telling_terms(subject)
    if subject:
        terms |= telling_terms(thread[place].text)
        on_it = (
            at for at, later in enumerate(thread) if len(terms & telling_terms(later.text)) >= SAME_SUBJECT
        )
        place = max(place, *on_it, 0)
    return Ending(session, _last_words(thread, place), thread)


def exchange_at(grant: Grant, message: Event) -> Ending | None:
    """A message with its prompt or its reply, and then the person's answer if they had one."""
    thread = _around(grant, message.session, message.occurred_at)
    if not (places := [place for place, one in enumerate(thread) if one.uid == message.uid]):
        return None
    start, end = _turn(thread, places[0])
    return Ending(
        message.session, list(dict.fromkeys(thread[start:end] + _last_words(thread, places[0]))), thread
    )


def _around(grant: Grant, session: Session, moment: datetime) -> list[Message]:
    said = unretracted_events(grant, session).filter(Event.SPOKEN)
    rows = said.values_list("uid", "role", Left("content", MESSAGE_LENGTH), "occurred_at")
    before = rows.filter(occurred_at__lte=moment).order_by("-occurred_at", "-sequence")[:BEFORE]
    after = rows.filter(occurred_at__gt=moment).order_by("occurred_at", "sequence")[:AFTER]
    return [Message(*row) for row in [*reversed(before), *after]]


def _turn(thread: Sequence[Message], place: int) -> tuple[int, int]:
    """Where the turn that holds a message begins, and where the next does."""
    start = next((at for at in range(place, -1, -1) if thread[at].is_users), place)
    replied = next((at for at in range(start, len(thread)) if not thread[at].is_users), len(thread))
    return start, next((at for at in range(replied, len(thread)) if thread[at].is_users), len(thread))


def _last_words(thread: Sequence[Message], place: int) -> list[Message]:
    """The turn's prompt and last reply. If the person objects to it, the next turn takes its place."""
    start, end = _turn(thread, place)
    while end < len(thread) and objects(thread[end].text):
        start, end = _turn(thread, end)
    words = list(dict.fromkeys([thread[start], thread[end - 1]]))
    if end < len(thread) and (agrees(thread[end].text) or end == len(thread) - 1):
        is_worth_quoting = agrees(thread[end].text) or not is_routine(thread[end].text)
        words += [thread[end]] if is_worth_quoting else []
    return words


def ending_line(ending: Ending, room: int, worth: float = 1) -> Line | None:
    """In about `room` bytes, of which the last reply gets most. None if it repeats what was retracted."""
    retractions = Retractions(ending.session)
    if retractions.are_in(ending.text):
        return None
    labels = {Event.Role.USER.value: _("user"), Event.Role.ASSISTANT.value: _("assistant")}
    texts = [" ".join(sentences(message.text)) for message in ending.messages]
    sizes = _shares(
        [len(text.encode()) for text in texts], [not one.is_users for one in ending.messages], room
    )
    return Line(
        EXCHANGE,
        ending.messages[-1].uid,
        tuple(
            (labels[one.role], cut(text, size))
            for one, text, size in zip(ending.messages, texts, sizes, strict=True)
        ),
        ending.messages[-1].at,
        ending.session.project_name,
        worth,
        session_id=ending.session.uid,
        outdated=retractions.outdate(ending.text),
        covers=tuple((MESSAGE, message.uid) for message in ending.messages),
    )


def _shares(lengths: Sequence[int], counts_double: Sequence[bool], room: int) -> list[int]:
    """What a short text does not need of its share goes to the longer ones."""
    weights = [2 if double else 1 for double in counts_double]
    shares = [0] * len(lengths)
    waiting = sorted(range(len(lengths)), key=lambda place: lengths[place] / weights[place])
    while waiting:
        fair = room * weights[waiting[0]] // sum(weights[place] for place in waiting)
        place = waiting.pop(0)
        shares[place] = min(lengths[place], fair)
        room -= shares[place]
    return shares
