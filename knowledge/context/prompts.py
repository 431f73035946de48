"""What a prompt is given, which is usually nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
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
ANSWERS_A_QUESTION = 0.35
NEAR_THE_BEST = 0.6
# What is quoted from another conversation must hold all of a prompt's terms, or for a question this share of
# them. Of a long prompt, this many are enough. An order with less than the fewest tells no task from another.
CLOSE_SHARE, CLOSE_TERMS, FEWEST_TERMS = 0.6, 5, 4
ENDING_BYTES = 800
# An instruction that was said this shortly before a briefing may have been learned only after it.
JUST_BEFORE = timedelta(hours=1)


def for_prompt(
    grant: Grant, prompt: str, *, project: Project | None, session_id: str, now: datetime, given: Given
) -> list[Line]:
    text = prompt.strip()[:PROMPT_LENGTH]
    least = ANSWERS_A_QUESTION if may_ask_from_memory(text) else CLEARLY_RELEVANT
    query = Query(grant, text, project, now, session_id, least=least, for_hook=True)
    standing = given.new_among(_instructions(query, given))
    if asks_about_work(text):
        found = work_done(query)
    else:
        found = given.new_among(wanted(_bearing_on(query))) if says_enough(text) else []
    lines = {line.key: line for line in with_disputes(grant, [*found, *standing])}
    return fitting(list(lines.values())[:MOST_LINES], BUDGET)


def _instructions(query: Query, given: Given) -> list[Line]:
    """Those that came after the briefing, and those that it had no room for and the prompt touches on."""
    if given.briefed_at is None:
        return []
    terms = telling_terms(query.text)
    own = Session.objects.filter(uid=query.session_id).values_list("pk", flat=True).first()
    touched = []
    for known in instructions(query.grant, query.project):
        shared = len(terms & telling_terms(known.content))
        is_new = known.created_at > given.briefed_at and known.occurred_at > given.briefed_at - JUST_BEFORE
        if known.session_id != own and (shared or is_new):
            touched.append((shared, known.line(query.now)))
    touched.sort(key=lambda pair: (pair[0], pair[1].date), reverse=True)
    return wanted(line for _shared, line in touched)


def _bearing_on(query: Query) -> list[Line]:
    found = [*facts(query), *lessons(query), *_from_conversations(query)]
    found.sort(key=lambda line: -line.worth)
    return [line for line in found if line.worth >= NEAR_THE_BEST * found[0].worth]


def _from_conversations(query: Query) -> list[Line]:
    """Old talk is judged by the words that would be shown, since a long message matches anything.

    Once a conversation is under way, a terse prompt is most likely about that conversation itself.
    """
    if is_slash_command(query.text):
        return []
    terms = telling_terms(query.text)
    is_opening = not Event.objects.filter(session__uid=query.session_id, role=Event.Role.ASSISTANT).exists()
    most_of_them = min(CLOSE_SHARE * len(terms), CLOSE_TERMS)

    def holding(needed: float, lines: Iterable[Line]) -> Iterator[Line]:
        return (line for line in lines if len(terms & telling_terms(line.text)) >= needed)

    if asks_about_past(query.text):
        return list(holding(0 if is_opening else max(most_of_them, 1), exchanges(query)))
    if is_opening and may_ask_from_memory(query.text) and not is_routine(query.text):
        return list(islice(holding(most_of_them, _endings(query)), 1))
    if len(terms) >= FEWEST_TERMS:
        return list(islice(holding(min(len(terms), CLOSE_TERMS), _endings(query)), 1))
    return []


def _endings(query: Query) -> Iterator[Line]:
    """How the conversations that match the prompt ended."""
    for message, confidence in messages_like(replace(query, least=ANSWERS_A_QUESTION)):
        ending = ending_at(query.grant, message.session, message.occurred_at, query.text)
        if ending is None or len(ending.messages) == 1 or message.session.is_scripted:
            continue
        if line := ending_line(ending, ENDING_BYTES, confidence):
            yield line
