"""What a prompt is given, which is usually nothing."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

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
    may_ask_from_memory,
    telling_terms,
)
from knowledge.models import Session
from knowledge.search.services import CLEARLY_RELEVANT, PROMPT_LENGTH, says_enough

BUDGET, MOST_LINES = 1200, 6  # bytes and lines
# A question asks for what is known, so it takes less to be worth answering than an order does.
ANSWERS_A_QUESTION = 0.35
NEAR_THE_BEST = 0.6
# To be worth telling unasked, another conversation must hold this many of a prompt's terms, and this share.
CLOSE_TERMS, CLOSE_SHARE = 3, 0.6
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
    found = [*facts(query), *lessons(query)]
    if asks_about_past(query.text):
        found += exchanges(query)
    elif not is_routine(query.text):
        found += _settled(query)
    found.sort(key=lambda line: -line.worth)
    return [line for line in found if line.worth >= NEAR_THE_BEST * found[0].worth]


def _settled(query: Query) -> Iterator[Line]:
    """How the one conversation that closely matches the prompt ended."""
    terms = telling_terms(query.text)
    needed = 1 if may_ask_from_memory(query.text) else CLOSE_TERMS
    for message, confidence in messages_like(replace(query, least=ANSWERS_A_QUESTION)):
        ending = ending_at(query.grant, message.session, message.occurred_at, query.text)
        if ending is None or message.session.is_scripted:
            continue
        shared = terms & telling_terms(f"{message.content} {ending.text}")
        is_close = len(shared) >= max(needed, CLOSE_SHARE * len(terms))
        if is_close and len(ending.messages) > 1 and (line := ending_line(ending, ENDING_BYTES, confidence)):
            yield line
            return
