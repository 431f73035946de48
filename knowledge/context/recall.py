"""Recall: the facts, earlier exchanges, conversations and lessons that bear on a query, in one list."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext as _

from config import memories
from config.accounts.grants import Grant
from config.zones import server_zone
from knowledge import visibility
from knowledge.context.lines import (
    EXCHANGE,
    MESSAGE,
    Key,
    Line,
    day_of,
    fact_line,
    lesson_line,
    remembered,
    size,
    with_disputes,
)
from knowledge.context.retractions import Retractions
from knowledge.context.summaries import SLIGHT, Message, conversation_line, conversations
from knowledge.language.cues import asks_about_work, is_question, may_ask_from_memory, sentences
from knowledge.language.dates import find_periods
from knowledge.language.terms import query_terms
from knowledge.models import Citation, Event, Fact
from knowledge.projects import Project, directory
from knowledge.search.services import CLEARLY_RELEVANT, PROMPT_LENGTH, find_facts, find_messages, says_enough
from knowledge.shapes import Shape
from knowledge.text import cut, spoken_length
from knowledge.tools.caller import Caller

BUDGET, MOST_LINES = 1200, 4  # for a prompt: bytes and lines
PROMPT_PART_BYTES, TOOL_PART_BYTES = 260, 700
CANDIDATES = 8
# A question asks for what is known, so it takes less to be worth answering than an order does.
ANSWERS_A_QUESTION = 0.35
NEAR_THE_BEST = 0.6
OTHER_PROJECTS = 0.85
RESTATED = 0.6  # of a prompt's words in its facts: it then adds nothing to them
MESSAGE_LENGTH = 8000


@dataclass(frozen=True)
class Query:
    grant: Grant
    text: str
    project: Project | None  # None for all
    now: datetime
    session_id: str = ""  # the asker's conversation, which it need not be told about
    since: datetime | None = None
    until: datetime | None = None
    limit: int = CANDIDATES
    least: float = 0  # confidence
    for_hook: bool = False  # short, and without waiting for a model or the index

    @property
    def part_bytes(self) -> int:
        return PROMPT_PART_BYTES if self.for_hook else TOOL_PART_BYTES


def recall_for_prompt(
    grant: Grant, prompt: str, *, project: Project | None, session_id: str, now: datetime, given: set[Key]
) -> list[Line]:
    """The little that clearly bears on a prompt, less what its conversation was `given`. Mostly nothing."""
    text = prompt.strip()[:PROMPT_LENGTH]
    if not (says_enough(text) or asks_about_work(text)):
        return []
    least = ANSWERS_A_QUESTION if may_ask_from_memory(text) else CLEARLY_RELEVANT
    found = gather(Query(grant, text, project, now, session_id, least=least, for_hook=True))
    kept, room = [], BUDGET - size(remembered())
    for line in found:
        is_wanted = not line.is_in(given) and line.worth >= NEAR_THE_BEST * found[0].worth
        if is_wanted and size(line.render()) <= room:
            kept.append(line)
            room -= size(line.render())
    return kept[:MOST_LINES]


def as_text(lines: Sequence[Line]) -> str:
    return "\n".join([remembered(), *(line.render() for line in lines)]) if lines else ""


def recall(
    caller: Caller,
    *,
    query: str,
    project: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = 10,
) -> Shape:
    """Without a project it looks in all, and favours the caller's."""
    here, wanted = caller.project(directory()), caller.project_named(project)
    if wanted is None and here.name and asks_about_work(query) and not _periods(query, timezone.now()):
        wanted = here  # where the work stopped is a question about this repository
    lines = gather(Query(caller.grant, query, wanted, timezone.now(), caller.session_id, since, until, limit))
    if here.name and not wanted:
        own = {"", *here.labels}
        lines.sort(key=lambda line: -line.worth * (1 if line.project in own else OTHER_PROJECTS))
    return {"results": [_shape(line) for line in lines[:limit]]}


def _shape(line: Line) -> Shape:
    shape: Shape = {
        "kind": line.kind,
        "id": line.id,
        "text": line.text,
        "date": str(day_of(line.date)),
        "project": line.project or None,
        "confidence": round(line.worth, 2),
    }
    rivals = [{"id": rival.id, "text": rival.text, "date": str(day_of(rival.date))} for rival in line.rivals]
    extras = {"session_id": line.session_id, "outdated": line.outdated, "disputed_by": rivals}
    return shape | {name: value for name, value in extras.items() if value}


def gather(query: Query) -> list[Line]:
    """Surest first."""
    scope: dict[str, Any] = {"project": query.project, "since": query.since, "until": query.until}
    scope |= {"now": query.now, "wait": not query.for_hook}
    facts = [
        fact_line(match.record, match.confidence, query.part_bytes * 3 // 2)
        for match in find_facts(query.grant, query.text, limit=query.limit, **scope)
        if match.confidence >= query.least
    ]
    messages = find_messages(
        query.grant, query.text, without_session=query.session_id or None, limit=query.limit, **scope
    )
    sure = [(match.record, match.confidence) for match in messages if match.confidence >= query.least]
    sure = sorted(sure, key=lambda match: -match[1])[: MOST_LINES if query.for_hook else None]
    lines = [*_work(query), *facts, *(_exchanges(query, sure) if sure else ()), *_lessons(query)]
    best: dict[Key, Line] = {}
    for line in sorted(lines, key=lambda line: -line.worth):
        best.setdefault(line.key, line)
    return with_disputes(query.grant, list(best.values()))


def _work(query: Query) -> list[Line]:
    """For "what did I do on Tuesday?", that day's conversations. For "where were we?", the last."""
    if not asks_about_work(query.text):
        return []
    sessions = conversations(query.grant, query.project, query.since, query.until).exclude(
        uid=query.session_id
    )
    if periods := _periods(query.text, query.now):
        found = [
            session
            for start, end in periods[:2]
            for session in sessions.filter(last_activity_at__gte=start, started_at__lt=end)[: query.limit]
        ]
    else:
        found = list(sessions[: query.limit if query.since or query.until else 1])
    return [conversation_line(query.grant, session, part_bytes=query.part_bytes) for session in found]


def _periods(text: str, now: datetime) -> list[tuple[datetime, datetime]]:
    periods = find_periods(text, now.astimezone(server_zone()))
    return [(period.start, period.end) for period in periods if period.start < now]


def _lessons(query: Query) -> Iterable[Line]:
    if query.project and not query.project.path and query.for_hook:
        return
    path = query.project.path if query.project else ""
    for memory in (
        one for source in memories.recall_sources for one in source(query.grant, path, query.text)
    ):
        in_time = (query.since or memory.date) <= memory.date <= (query.until or memory.date)
        in_place = query.project is None or memory.project in ("", path)
        if in_time and in_place and memory.confidence >= max(query.least, CLEARLY_RELEVANT * query.for_hook):
            yield lesson_line(memory, (query.project or directory().at(memory.project)).name)


def _exchanges(query: Query, messages: Sequence[tuple[Event, float]]) -> Iterable[Line]:
    """Each message with its prompt or its reply. Where a fact says the same or overrules it, that fact."""
    pairs = list(_pairs(query.grant, [message for message, _confidence in messages]))
    sources = defaultdict(list)
    cited = Citation.objects.filter(event__uid__in=[pair[0][0] for pair in pairs])
    if cited.exists():  # few messages are, and the join is slow to build
        for citation in cited.select_related("event", "capture__fact"):
            sources[citation.event.uid].append(citation.capture)
    for (message, confidence), pair in zip(messages, pairs, strict=True):
        is_alone = len(pair) == 1 and message.role == Event.Role.USER
        if is_alone and (query.for_hook or is_question(pair[0][2])):
            continue  # nobody answered it
        uid, _role, opening = pair[0]
        captures = sources[uid]
        facts = [capture.fact for capture in captures if capture.fact]
        if any(fact.status == Fact.Status.RETRACTED for fact in facts):
            continue
        if Retractions(message.session).are_in("\n".join(text for _uid, _role, text in pair)):
            continue
        told = [
            telling
            for capture in captures
            if (telling := _latest(capture.fact) if capture.fact else capture)
            and visibility.may_see(query.grant, telling)
        ]
        words = set(query_terms(opening))
        in_facts = words.intersection(query_terms(" ".join(capture.content for capture in captures)))
        restated = message.uid == uid and told and len(in_facts) >= RESTATED * len(words)
        outdated = any(fact.status == Fact.Status.SUPERSEDED for fact in facts)
        if restated or outdated:
            labels = {"", *query.project.labels} if query.project else None
            yield from (fact_line(one, confidence) for one in told if not labels or one.project in labels)
        if not restated:
            yield replace(_exchange_line(query, message, pair), worth=confidence, outdated=outdated)


def _pairs(grant: Grant, messages: Sequence[Event]) -> Iterator[list[Message]]:
    """For each, the id, role and text of a prompt and its reply, or of the message alone."""
    said = (
        visibility.events(grant)
        .filter(Event.SPOKEN)
        .values_list("uid", "role", Left("content", MESSAGE_LENGTH))
    )
    onwards, backwards = said.order_by("sequence"), said.order_by("-sequence")
    for message in messages:
        own = (message.uid, message.role, (message.content or "")[:MESSAGE_LENGTH])
        if message.role == Event.Role.USER:
            other = onwards.filter(session=message.session_id, sequence__gt=message.sequence).first()
            yield [own, other] if other and other[1] != message.role else [own]
        else:
            other = backwards.filter(session=message.session_id, sequence__lt=message.sequence).first()
            yield [other, own] if other and other[1] != message.role else [own]


def _exchange_line(query: Query, message: Event, pair: Sequence[Message]) -> Line:
    labels = {Event.Role.USER.value: _("user"), Event.Role.ASSISTANT.value: _("assistant")}
    terms = set(query_terms(query.text))
    return Line(
        EXCHANGE,
        pair[0][0],
        tuple((labels[role], excerpt(text, terms, query.part_bytes)) for _uid, role, text in pair),
        message.occurred_at,
        message.session.project,
        session_id=message.session.uid,
        covers=tuple(
            (MESSAGE, uid) for uid, _role, text in pair if uid == message.uid or spoken_length(text) >= SLIGHT
        ),
    )


def excerpt(text: str, terms: set[str], length: int) -> str:
    """A long text from its sentence that holds most of the terms."""
    parts = sentences(text)
    if len(text.encode()) <= length or not parts:
        return cut(text, length)
    start = max(range(len(parts)), key=lambda at: len(terms.intersection(query_terms(parts[at]))))
    return cut("…" * bool(start) + " ".join(parts[start:]), length)


def _latest(fact: Fact) -> Fact | None:
    seen = set()
    while fact.superseded_by and fact.pk not in seen:
        seen.add(fact.pk)
        fact = fact.superseded_by
    return fact if fact.status == Fact.Status.ACTIVE else None
