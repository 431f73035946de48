"""Recall: the facts, earlier exchanges, conversations and lessons that bear on a query, in one list."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.utils import timezone

from config.accounts.grants import Grant
from config.errors import FamiliarError
from config.extending import additions
from config.models import Project
from config.zones import day_of, server_zone
from knowledge.context.endings import Ending, ending_line, exchange_at
from knowledge.context.files import Opener, all_about
from knowledge.context.lines import Key, Line, fact_line, lesson_line, with_disputes
from knowledge.context.summaries import conversation_line, conversations, last_on_branch, mention_line
from knowledge.language.cues import asks_about_work, is_question, sentences
from knowledge.language.dates import find_periods
from knowledge.language.terms import query_terms
from knowledge.models import Capture, Event, Fact, Session
from knowledge.paths import tidy_path
from knowledge.search.services import CLEARLY_RELEVANT, find_facts, find_messages
from knowledge.shapes import Shape
from knowledge.tools.caller import Caller

PROMPT_PART_BYTES, TOOL_PART_BYTES = 260, 700
CANDIDATES, MESSAGES_FOR_A_HOOK = 8, 3
OTHER_PROJECTS = 0.85
RESTATED = 0.6  # of a prompt's words in its facts: it then adds nothing to them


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

    @property
    def scope(self) -> dict[str, Any]:
        """As keywords for a search."""
        when = {"since": self.since, "until": self.until, "now": self.now}
        return when | {"project": self.project, "limit": self.limit, "wait": not self.for_hook}


def recall(
    caller: Caller,
    *,
    query: str = "",
    file: str = "",
    project: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
    limit: int = 10,
) -> Shape:
    """Without a project it looks in all, and favours the caller's."""
    here, wanted, now = caller.project(), caller.project_named(project), timezone.now()
    if not (query or file):
        raise FamiliarError("Give a query, a file, or both.", "query")
    lines = _about_file(caller, wanted or here, file) if file else []
    if wanted is None and here.name and asks_about_work(query) and not _periods(query, now):
        wanted = here  # where the work stopped is a question about this repository
    found = (
        _gather(Query(caller.grant, query, wanted, now, caller.session_id, since, until, limit))
        if query
        else []
    )
    if here.name and not wanted:
        own = {"", here.name}
        found.sort(key=lambda line: -line.worth * (1 if line.project in own else OTHER_PROJECTS))
    unique = {line.key: line for line in [*lines, *found]}
    return {"results": [_shape(line) for line in list(unique.values())[:limit]]}


def _about_file(caller: Caller, project: Project, file: str) -> list[Line]:
    if not project.name:
        raise FamiliarError("This conversation is in no repository. Name the file's project.", "file")
    path = tidy_path(file)
    for top in (caller.repository.top, project.path):
        path = path.removeprefix(tidy_path(top) + "/") if top else path
    return [replace(line, worth=1) for line in all_about(Opener(caller.grant, project), path)]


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
    extras = {
        "session_id": line.session_id,
        "outdated": line.outdated,
        "shared": line.is_shared,
        "disputed_by": rivals,
    }
    return shape | {name: value for name, value in extras.items() if value}


def _gather(query: Query) -> list[Line]:
    """Surest first."""
    work = work_done(query) if asks_about_work(query.text) else []
    best: dict[Key, Line] = {}
    for line in sorted(
        [*work, *facts(query), *exchanges(query), *lessons(query)], key=lambda line: -line.worth
    ):
        best.setdefault(line.key, line)
    return with_disputes(query.grant, list(best.values()))


def facts(query: Query) -> Iterator[Line]:
    for match in find_facts(query.grant, query.text, **query.scope):
        is_gone = isinstance(match.record, Fact) and match.record.drift == Fact.Drift.GONE
        if match.confidence >= query.least and not (is_gone and query.for_hook):
            yield fact_line(match.record, match.confidence, query.part_bytes * 3 // 2)


def work_done(query: Query) -> list[Line]:
    """For "what did I do on Tuesday?", that day's conversations. For "where were we?", the handoff."""
    sessions = conversations(query.grant, query.project, query.since, query.until)
    others = sessions.exclude(uid=query.session_id)
    if periods := _periods(query.text, query.now):
        found = [
            session
            for start, end in periods[:2]
            for session in others.filter(last_activity_at__gte=start, started_at__lt=end)[: query.limit]
        ]
    elif query.since or query.until:
        found = list(others[: query.limit])
    else:
        return [line for line in _where_we_were(query) if line.parts]
    lines = (conversation_line(query.grant, one, query.now, part_bytes=query.part_bytes) for one in found)
    return [line for line in lines if line.parts]


def _where_we_were(query: Query) -> list[Line]:
    """A conversation that has done work of its own means that. Any that runs beside it is only mentioned."""
    grant, now = query.grant, query.now
    sessions = conversations(grant, query.project)
    own = sessions.filter(uid=query.session_id, events__role=Event.Role.ASSISTANT).first()
    branch = Session.objects.filter(uid=query.session_id).values_list("branch", flat=True).first()
    others = sessions.exclude(uid=query.session_id)
    if (last := own or last_on_branch(others, branch or "", now) or others.first()) is None:
        return []
    handoff = conversation_line(grant, last, now, part_bytes=query.part_bytes, is_own=last is own)
    running = [one for one in others.exclude(pk=last.pk)[:2] if one.is_running(now)]
    return [handoff, *(mention_line(grant, one, now) for one in running)]


def _periods(text: str, now: datetime) -> list[tuple[datetime, datetime]]:
    periods = find_periods(text, now.astimezone(server_zone()))
    return [(period.start, period.end) for period in periods if period.start < now]


def lessons(query: Query) -> Iterator[Line]:
    if query.project and not query.project.ids and query.for_hook:
        return
    least = CLEARLY_RELEVANT if query.for_hook else query.least
    found = (
        memory
        for source in additions().recall_sources
        for memory in source(query.grant, query.project, query.text)
    )
    for memory in found:
        in_time = (query.since or memory.date) <= memory.date <= (query.until or memory.date)
        in_place = not (query.project and memory.project) or memory.project.pk in query.project.ids
        if in_time and in_place and memory.confidence >= least:
            yield lesson_line(memory)


def messages_like(query: Query) -> list[tuple[Event, float]]:
    """Other conversations' messages, each with its confidence, surest first."""
    found = find_messages(query.grant, query.text, without_session=query.session_id or None, **query.scope)
    sure = [(match.record, match.confidence) for match in found if match.confidence >= query.least]
    return sorted(sure, key=lambda match: -match[1])[: MESSAGES_FOR_A_HOOK if query.for_hook else None]


def exchanges(query: Query) -> Iterator[Line]:
    """Each matching message with its turn. Where a fact says the same or overrules it, that fact."""
    for message, confidence in messages_like(query):
        exchange = exchange_at(query.grant, message)
        if exchange is None or _is_unanswered(query, exchange):
            continue
        prompt = exchange.messages[0]
        captures = list(Capture.objects.filter(citations__event__uid=prompt.uid).select_related("fact"))
        current = _current_facts(query, captures)
        is_restated = bool(current) and message.uid == prompt.uid and _restate(captures, prompt.text)
        is_outdated = any(one.fact and one.fact.status == Fact.Status.SUPERSEDED for one in captures)
        if is_restated or is_outdated:
            yield from (fact_line(fact, confidence) for fact in current)
        line = ending_line(_from_the_match(exchange, query), 2 * query.part_bytes, confidence)
        if line and not is_restated:
            yield replace(line, id=prompt.uid, outdated=line.outdated or is_outdated)


def _is_unanswered(query: Query, exchange: Ending) -> bool:
    first = exchange.messages[0]
    return len(exchange.messages) == 1 and first.is_users and (query.for_hook or is_question(first.text))


def _current_facts(query: Query, captures: list[Capture]) -> list[Fact | Capture]:
    """What these captures have come to, as far as the asker may see."""
    keys = {None, *query.project.ids} if query.project else None
    tellings = (_latest(capture.fact) if capture.fact else capture for capture in captures)
    seen = (one for one in tellings if one and one.is_visible_to(query.grant))
    return [one for one in seen if keys is None or one.project_id in keys]


def _restate(captures: list[Capture], prompt: str) -> bool:
    words = set(query_terms(prompt))
    in_facts = words.intersection(query_terms(" ".join(capture.content for capture in captures)))
    return len(in_facts) >= RESTATED * len(words)


def _from_the_match(exchange: Ending, query: Query) -> Ending:
    """With each long message begun at its sentence that holds most of the query's terms."""
    terms, messages = set(query_terms(query.text)), []
    for message in exchange.messages:
        parts = sentences(message.text)
        if len(message.text.encode()) > query.part_bytes and parts:
            start = max(range(len(parts)), key=lambda at: len(terms.intersection(query_terms(parts[at]))))
            message = message._replace(text="…" * bool(start) + " ".join(parts[start:]))
        messages.append(message)
    return replace(exchange, messages=messages)


def _latest(fact: Fact) -> Fact | None:
    seen = set()
    while fact.superseded_by and fact.pk not in seen:
        seen.add(fact.pk)
        fact = fact.superseded_by
    return fact if fact.status == Fact.Status.ACTIVE else None
