"""Reading a question: its terms, the periods of time that it names, and whom it is about. Free of Django."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from knowledge.language.dates import Period, find_periods
from knowledge.language.terms import count_words, query_terms

MAX_TERMS = 256
ONE_QUESTION = 100  # characters

_ASKER = re.compile(r"\b(?:do|did|am|was|have|had) i\b|我(?:现在|目前)?[住在是有对]", re.IGNORECASE)
_THEIRS = re.compile(r"\b(?:my|our|who|whom)\b|我的|谁", re.IGNORECASE)
_ASKS_WHEN = re.compile(
    r"^when\b|\bwhen (?:did|was|is|will|does|do)\b|\bhow long\b"
    r"|\b(?:what|which) (?:year|month|day|date|time)\b"
    r"|什么时候|什么时间|哪一?[年天]|几[月号点]|多久"
)
_TELLS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|next|this|past) (?:night|week|weekend|month|year|spring|summer|autumn|fall|winter)"
    r"|(?:days|weeks|months|years)"
    r"|(?:19|20)[0-9]{2}|january|february|april|june|july|august|september"
    r"|october|november|december)\b"
    r"|[0-9〇一二三四五六七八九十][年月号点]"
    r"|[昨今明去前][天年]|[上下]个?[周月]|周[一二三四五六日末]"
)


@dataclass(frozen=True)
class Question:
    text: str
    topic: str  # the text less the words that name its periods, if any others are left
    terms: list[str]
    periods: list[Period]
    date_terms: set[str]  # those of `terms` that only name the periods
    asks_when: bool
    is_about_asker: bool  # "Where do I live?", and not "Where does my sister live?"
    now: datetime
    domain: str = ""


def read_question(text: str, now: datetime, *, domain: str = "", languages: Iterable[str] = ()) -> Question:
    """Days begin and end in the zone of `now`. `languages` are the store's."""
    rest = plain = unicodedata.normalize("NFKC", text)
    periods = find_periods(plain, now)
    spans = sorted({period.span for period in periods}, reverse=True)
    for start, end in spans:
        rest = f"{rest[:start]} {rest[end:]}"
    topic = rest if periods and count_words(rest) else text
    dates = [term for start, end in reversed(spans) for term in query_terms(plain[start:end])]
    others = query_terms(rest, languages, at_least_one=not dates)
    terms = list(dict.fromkeys(others + dates))[:MAX_TERMS]
    asks_when = bool(_ASKS_WHEN.search(plain.lower()))
    about_asker = len(text) <= ONE_QUESTION and bool(_ASKER.search(plain)) and not _THEIRS.search(plain)
    date_terms = set(dates).difference(others)
    return Question(text, topic, terms, periods, date_terms, asks_when, about_asker, now, domain)


def tells_when(text: str) -> bool:
    return bool(_TELLS_WHEN.search(text.lower()))
