"""What a prompt is given, which is usually nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from config.accounts.grants import Grant
from config.models import Project
from knowledge.context.endings import ending_at, ending_line
from knowledge.context.given import Given, wanted
from knowledge.context.lines import Line, fitting, with_disputes
from knowledge.context.recall import Query, exchanges, facts, lessons, messages_like, work_done
from knowledge.context.standing import instructions
from knowledge.language.cues import (
    asks_about_past,
    asks_about_work,
    is_routine,
    is_slash_command,
    may_ask_from_memory,
    telling_terms,
)
from knowledge.models import Event, Session
from knowledge.search.services import CLEARLY_RELEVANT, PROMPT_LENGTH, says_enough

BUDGET, MOST_LINES = 1200, 6  # bytes and lines
# A question asks for what is known, so it takes less to be worth answering than an order does.
ANSWERS_A_QUESTION, SURELY_AN_ANSWER = 0.35, 0.7
NEAR_THE_BEST = 0.6
# What is quoted from another conversation must hold all of a prompt's terms, or for a question this share of
# them. Of a long prompt, this many are enough. An order with less than the fewest tells no task from another.
CLOSE_SHARE, CLOSE_TERMS, FEWEST_TERMS = 0.6, 5, 4
ENDING_BYTES = 800
SHORT_PROMPT = 12  # terms
# An instruction that is learned after a briefing is passed on if it is this fresh, and so no import.
LATELY = timedelta(hours=6)
_THE_USER = telling_terms("user 用户")  # of whom most facts speak


@dataclass(frozen=True)
class Prompt:
    """Search finds candidates. Whether one is worth interrupting for is judged by the words shown."""

    query: Query
    terms: frozenset[str]
    # Once a conversation is under way, a terse prompt is most likely about that conversation itself.
    sets_the_task: bool

    def shares(self, line: Line) -> int:
        return len(self.terms & telling_terms(line.text) - _THE_USER)

    @property
    def is_short(self) -> bool:
        return len(self.terms) <= SHORT_PROMPT

    def is_about(self, line: Line) -> bool:
        return self.shares(line) >= (2 if self.is_short else 3)


def for_prompt(
    grant: Grant, text: str, *, project: Project | None, session_id: str, now: datetime, given: Given
) -> list[Line]:
    text = text.strip()[:PROMPT_LENGTH]
    least = ANSWERS_A_QUESTION if may_ask_from_memory(text) else CLEARLY_RELEVANT
    query = Query(grant, text, project, now, session_id, least=least, for_hook=True)
    replies = Event.objects.filter(session__uid=session_id, role=Event.Role.ASSISTANT)
    prompt = Prompt(
        query, telling_terms(text), sets_the_task=not (is_slash_command(text) or replies.exists())
    )
    if asks_about_work(text):
        found = wanted(work_done(query))
    else:
        found = given.new_among(wanted(_bearing_on(prompt))) if says_enough(text) else []
    standing = _instructions(prompt, given)
    lines = {line.key: line for line in with_disputes(grant, [*found, *standing])}
    return fitting(list(lines.values())[:MOST_LINES], BUDGET)


def _instructions(prompt: Prompt, given: Given) -> list[Line]:
    """Those that came after the briefing, and those that it had no room for and the prompt touches on."""
    if given.briefed_at is None:
        return []
    query = prompt.query
    own = Session.objects.filter(uid=query.session_id).values_list("pk", flat=True).first()
    touched = []
    for known in instructions(query.grant, query.project):
        if known.session_id == own or given.holds(line := known.line(query.now)):
            continue
        is_new = known.created_at > given.briefed_at and known.occurred_at > query.now - LATELY
        one_term_will_do = prompt.sets_the_task or (line.times > 1 and prompt.is_short)
        is_touched = prompt.shares(line) > 0 if one_term_will_do else prompt.is_about(line)
        if is_touched or is_new:
            touched.append(line)
    touched.sort(key=lambda line: (prompt.shares(line), line.date), reverse=True)
    return wanted(touched)


def _bearing_on(prompt: Prompt) -> list[Line]:
    query = prompt.query
    known = [line for line in (*facts(query), *lessons(query)) if _is_called_for(prompt, line)]
    found = sorted([*known, *_from_conversations(prompt)], key=lambda line: -line.worth)
    return [line for line in found if line.worth >= NEAR_THE_BEST * found[0].worth]


def _is_called_for(prompt: Prompt, line: Line) -> bool:
    """An answer may be in other words, or in another language."""
    is_an_answer = may_ask_from_memory(prompt.query.text) and line.worth >= SURELY_AN_ANSWER
    return prompt.sets_the_task or is_an_answer or prompt.is_about(line)


def _from_conversations(prompt: Prompt) -> list[Line]:
    query, count = prompt.query, len(prompt.terms)
    most_of_them = min(CLOSE_SHARE * count, CLOSE_TERMS)

    def holding(needed: float, lines: Iterable[Line]) -> Iterator[Line]:
        return (line for line in lines if prompt.shares(line) >= needed)

    if is_slash_command(query.text):
        return []
    if asks_about_past(query.text):
        return list(holding(0 if prompt.sets_the_task else max(most_of_them, 1), exchanges(query)))
    if prompt.sets_the_task and may_ask_from_memory(query.text) and not is_routine(query.text):
        return list(islice(holding(most_of_them, _endings(query)), 1))
    if count >= FEWEST_TERMS:
        return list(islice(holding(min(count, CLOSE_TERMS), _endings(query)), 1))
    return []


def _endings(query: Query) -> Iterator[Line]:
    """How the conversations that match the prompt ended."""
    for message, confidence in messages_like(replace(query, least=ANSWERS_A_QUESTION)):
        ending = ending_at(query.grant, message.session, message.occurred_at, query.text)
        if ending is None or len(ending.messages) == 1 or message.session.is_scripted:
            continue
        if line := ending_line(ending, ENDING_BYTES, confidence):
            yield line
