"""Reading a question: its terms, and the periods of time that it names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from knowledge.language.dates import MONTH, to_month
from knowledge.search.terms import fold, query_terms

MAX_PERIODS = 12
YEARS_BACK = 5  # a date without a year means that date in any of these

_MONTH = rf"(?P<month>{MONTH})\b\.?"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?<![0-9])(?P<year>(?:19|20)[0-9]{2})(?![0-9])"
_CHINESE_NUMBERS = "一 二 三 四 五 六 七 八 九 十 十一 十二".split()  # noqa: SIM905
_CHINESE_YEARS = {"今年": 0, "去年": 1, "前年": 2}
# Most exact first: each takes its text away from those after it.
_CALENDAR = tuple(
    map(
        re.compile,
        (
            rf"{_YEAR}[-/](?P<month>[0-9]{{1,2}})(?:[-/](?P<day>[0-9]{{1,2}}))?(?![0-9])",
            rf"(?:{_YEAR} ?年 ?|(?P<ago>[今去前]年))?"
            r"(?<![0-9])(?P<month>[0-9]{1,2}|十[一二]?|[一二三四五六七八九])"
            r" ?月份?(?: ?(?P<day>[0-9]{1,2}) ?[日号])?",
            rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
            rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?",
            rf"\b{_MONTH},? (?:of )?{_YEAR}",
            # Alone, "may" and "march" are verbs and "June" is a name.
            rf"\b(?:in|during|of|last|this|since|early|late|mid)[ -]{_MONTH}(?!')",
            rf"{_YEAR}年?",
        ),
    )
)
# Each phrase with its unit, and how many of them back it lies.
_RELATIVE = (
    (r"\bday before yesterday\b|前天", "day", 2),
    (r"\byesterday\b|\blast night\b|昨[天晚]", "day", 1),
    (r"\btoday\b|\bthis morning\b|今天", "day", 0),
    (r"\blast week(?:end)?\b|上个?(?:周|星期)", "week", 1),
    (r"\bthis week\b|[本这]个?(?:周|星期)", "week", 0),
    (r"\blast month\b|上个?月", "month", 1),
    (r"\bthis month\b|[本这]个?月", "month", 0),
    (r"前年", "year", 2),
    (r"\blast year\b|去年", "year", 1),
    (r"\bthis year\b|今年", "year", 0),
)
_AGO = re.compile(r"\b([0-9]{1,2}) (day|week|month|year)s? ago\b")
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
class Period:
    start: datetime
    end: datetime


def split_periods(text: str, now: datetime) -> tuple[list[Period], str]:
    """The periods, and the rest of the text."""
    text = fold(text)
    periods: list[Period] = []
    for pattern in _CALENDAR:
        for match in pattern.finditer(text):
            periods.extend(_calendar_periods(match.groupdict(), now))
        text = pattern.sub(" ", text)
    for phrase, unit, back in _RELATIVE:
        text, found = re.subn(phrase, " ", text)
        if found:
            periods.append(_period_before(now, unit, back))
    periods.extend(_period_before(now, unit, int(back)) for back, unit in _AGO.findall(text))
    return periods[:MAX_PERIODS], _AGO.sub(" ", text)


def asks_when(text: str) -> bool:
    return bool(_ASKS_WHEN.search(fold(text)))


def tells_when(text: str) -> bool:
    return bool(_TELLS_WHEN.search(text.lower()))


def _calendar_periods(parts: dict[str, str | None], now: datetime) -> Iterator[Period]:
    month, day = _month_number(parts.get("month")), int(parts.get("day") or 0)
    if year := parts.get("year"):
        years = [int(year)]
    elif ago := parts.get("ago"):
        years = [now.year - _CHINESE_YEARS[ago]]
    else:
        years = [now.year - back for back in range(YEARS_BACK + 1)]
    for number in years:
        try:
            yield _period(number, month, day)
        except ValueError:  # no such date, at least in that year
            continue


def _month_number(name: str | None) -> int:
    if name in _CHINESE_NUMBERS:
        return _CHINESE_NUMBERS.index(name) + 1
    return to_month(name) if name and name.isalpha() else int(name or 0)


def _period(year: int, month: int = 0, day: int = 0) -> Period:
    start = datetime(year, month or 1, day or 1, tzinfo=UTC)
    if day:
        return Period(start, start + timedelta(days=1))
    return Period(start, (start + timedelta(days=31 if month else 366)).replace(day=1))


def _period_before(now: datetime, unit: str, back: int) -> Period:
    # Clamped, so that an `as_of` at either end of the calendar cannot overflow it.
    today = datetime(min(max(now.year, 200), 9000), now.month, 1, tzinfo=UTC) + timedelta(days=now.day - 1)
    if unit == "year":
        return _period(today.year - back)
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        return _period(year, month + 1)
    length = timedelta(days=7 if unit == "week" else 1)
    start = today - timedelta(days=today.weekday() if unit == "week" else 0) - back * length
    return Period(start, start + length)


MAX_TERMS = 64
# The places before and after a record that count as its neighbours.
REACH = (-2, -1, 1, 2)


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[str]
    periods: list[Period]
    date_terms: set[str]  # those of `terms` that only name the periods
    asks_when: bool
    now: datetime
    domain: str = ""


def read_question(text: str, now: datetime, domain: str = "") -> Question:
    terms = query_terms(text)[:MAX_TERMS]
    periods, rest = split_periods(text, now)
    date_terms = set(terms).difference(query_terms(rest)) if periods else set()
    return Question(text, terms, periods, date_terms, asks_when(text), now, domain)


class Record(NamedTuple):
    """A fact or an event. Neighbours share a `thread` and have consecutive `position`s."""

    id: int
    opening: str
    length: int
    said_at: datetime
    thread: int | None
    position: int
    # The time that it is about, and the last time that it was said.
    dated: datetime
    repeated_at: datetime
    importance: float = 0.0
    domain: str = ""
    speaker: str = ""
