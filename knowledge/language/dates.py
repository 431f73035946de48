"""Dates in English and Chinese: `find_date` gives a fact's, and `find_periods` those of a question."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from knowledge.language.rules.vocabulary import PAST_FORMS

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
WEEKDAY = f"(?:{'|'.join(WEEKDAYS)})"
CHINESE_WEEKDAY = "(?:周|星期|礼拜)[一二三四五六日天]"
CHINESE_NUMBER = r"(?:\d{1,9}|[零〇一二两三四五六七八九十百千万]{1,12})"
SMALL_NUMBERS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
SMALL_NUMBER = f"(?:{'|'.join(SMALL_NUMBERS)})"

_DIGITS = dict(zip("零一二三四五六七八九〇两", [*range(10), 0, 2], strict=True))
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_ORDINAL = r"(?:st|nd|rd|th)?"
_N = CHINESE_NUMBER

Day = tuple[int | None, int, int | None]


def to_number(text: str) -> int:
    """Digits, a small English number, or Chinese numerals, in which 四千五 is 4500."""
    if text.isdecimal():
        return int(text)
    if text.lower() in SMALL_NUMBERS:
        return SMALL_NUMBERS.index(text.lower())
    if not _POWERS.keys() & set(text):
        return int("".join(str(_DIGITS[letter]) for letter in text))
    total, digit, unit = 0, 0, 10
    for letter in text:
        if letter in _DIGITS:
            digit = _DIGITS[letter]
            unit = unit if digit else 10
        else:
            unit = _POWERS[letter]
            total = (total + digit or 1) * unit if letter == "万" else total + (digit or 1) * unit
            digit = 0
    return total + digit * unit // 10


def to_month(name: str) -> int:
    return MONTHS.index(name[:3].casefold()) + 1


def to_weekday(name: str) -> int:
    """Monday is 0."""
    return (
        WEEKDAYS.index(name.lower().removesuffix("s"))
        if name.isascii()
        else min("一二三四五六日天".index(name[-1]), 6)
    )


def _year(text: str | None) -> int | None:
    return to_number(text) if text else None


_DATES: dict[str, Callable[[re.Match[str]], Day]] = {
    r"\b(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)": lambda m: (int(m[1]), int(m[2]), int(m[3])),
    rf"\b({MONTH})\.? (?:the )?(\d\d?){_ORDINAL}\b(?!:)(?:(?:, ?| )(\d{{4}})\b)?": lambda m: (
        _year(m[3]),
        to_month(m[1]),
        int(m[2]),
    ),
    rf"\b(\d\d?){_ORDINAL} (?:of )?({MONTH})\b(?:\.?(?:, ?| )(\d{{4}})\b)?": lambda m: (
        _year(m[3]),
        to_month(m[2]),
        int(m[1]),
    ),
    rf"\b({MONTH}),? (?:of )?(\d{{4}})\b": lambda m: (int(m[2]), to_month(m[1]), None),
    # Alone, "may" and "march" are verbs and "June" is a name.
    r"(?:(?<=\bin )|(?<=\b(?:since|until|early) )|(?<=\bduring )|(?<=\blate )|(?<=\bmid[ -])"
    rf"|(?<=\b(?:to|by|of) )(?=(?-i:[A-Z])))({MONTH})\b(?!\.?,? (?:of |the )?\d|')": lambda m: (
        None,
        to_month(m[1]),
        None,
    ),
    rf"(?:(\d{{4}}|[零〇一二三四五六七八九]{{4}}) ?年 ?)?({_N}) ?月份?(?: ?({_N}) ?[日号])?": lambda m: (
        _year(m[1]),
        to_number(m[2]),
        _year(m[3]),
    ),
}
# ASCII, so that a word boundary falls between a Chinese character and a digit.
DATES = {re.compile(pattern, re.IGNORECASE | re.ASCII): read for pattern, read in _DATES.items()}


class Dated(NamedTuple):
    start: date | None
    precision: str = ""  # the length of the period that `start` begins
    recurs_on: str = ""  # MM-DD
    relative: bool = False  # it would be another date, said on another day
    length: int = 1  # how many such periods: a weekend is two days


class Period(NamedTuple):
    start: datetime
    end: datetime  # the first moment after it
    span: tuple[int, int]  # the words of the question that name it


_FLAGS = re.IGNORECASE | re.ASCII
_YEARLY = re.compile(r"birthday|anniversary|\bborn\b|every year|生日|纪念日|出生|每年", _FLAGS)
_PAST = re.compile(rf"\b(?:\w{{2,}}[^e\W]ed|{'|'.join(PAST_FORMS)}|since)\b|了|过(?!敏)", _FLAGS)
_FUTURE = re.compile(
    r"\b(?:will|going to|plan\w*|due|scheduled|booked|until|upcoming"
    r"|(?:moved|postponed|pushed|rescheduled) to)\b|'ll|将|要|打算|计划|[期迟改]到",
    _FLAGS,
)
_SIMPLIFIED = str.maketrans("週禮後個這號兩幾過將", "周礼后个这号两几过将")
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_STEPS = {
    "last": -1,
    "this past": -1,
    "this": 0,
    "next": 1,
    "this coming": 1,
    "上上": -2,
    "上": -1,
    "这": 0,
    "本": 0,
    "下": 1,
    "下下": 2,
    "前": -2,
    "去": -1,
    "今": 0,
    "明": 1,
    "后": 2,
}
_DAYS = {
    "day before yesterday": -2,
    "day after tomorrow": 2,
    "yesterday": -1,
    "last night": -1,
    "today": 0,
    "tonight": 0,
    "this morning": 0,
    "this afternoon": 0,
    "this evening": 0,
    "tomorrow": 1,
    "大前天": -3,
    "前天": -2,
    "昨天": -1,
    "昨晚": -1,
    "今天": 0,
    "今晚": 0,
    "今早": 0,
    "明天": 1,
    "明晚": 1,
    "明早": 1,
    "大后天": 3,
    "后天": 2,
}
_VAGUE = {"a": 1, "an": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3, "several": 3, "几": 3}
_COUNT = rf"(a couple of|a couple|a few|few|several|an?|\d{{1,3}}|{SMALL_NUMBER})"
_STEP = "(last|this past|this coming|this|next)"
_CHINESE_STEP = "(?<![早晚马线楼以一])(上上|下下|[上下这本])个?"


def _shift(said: date, unit: str, steps: int) -> Dated:
    unit = _UNITS.get(unit, unit.lower())
    if unit == "day":
        return Dated(said + timedelta(days=steps), unit)
    if unit == "week":
        return Dated(said + timedelta(days=7 * steps - said.weekday()), unit)
    if unit == "weekend":
        return Dated(said + timedelta(days=7 * steps + 5 - said.weekday()), "day", length=2)
    if unit == "month":
        year, month = divmod(said.year * 12 + said.month - 1 + steps, 12)
        return Dated(date(year, month + 1, 1), unit)
    return Dated(date(said.year + steps, 1, 1), unit)


def _weekday(said: date, name: str, direction: int, *, or_today: bool = False) -> Dated:
    ahead = (to_weekday(name) - said.weekday()) % 7
    days = 0 if or_today and not ahead else (ahead - 7 if direction < 0 else ahead or 7)
    return Dated(said + timedelta(days=days), "day")


def _named_month(said: date, step: int, month: int) -> Dated:
    year = said.year - (step < 0 and month >= said.month) + (step > 0 and month <= said.month)
    return Dated(date(year, month, 1), "month")


def _count(text: str) -> int:
    return _VAGUE.get(text.lower()) or to_number(text)


Resolver = Callable[[re.Match[str], date, int], Dated]
_RELATIVE: dict[str, Resolver] = {
    "|".join(rf"\b{day}\b" if day.isascii() else day for day in _DAYS): lambda m, said, _: _shift(
        said, "day", _DAYS[m[0].lower()]
    ),
    rf"\b{_COUNT} (day|week|month|year)s? ago\b": lambda m, said, _: _shift(said, m[2], -_count(m[1])),
    rf"\bin {_COUNT} (day|week|month|year)s?\b": lambda m, said, tense: (
        _shift(said, m[2], _count(m[1])) if tense > 0 else Dated(None)
    ),
    rf"(?<!the )\b{_STEP} (weekend|week|month|year)\b": lambda m, said, _: _shift(
        said, m[2], _STEPS[m[1].lower()]
    ),
    rf"(?<!the )\b{_STEP} ({WEEKDAY})\b": lambda m, said, tense: _weekday(
        said, m[2], _STEPS[m[1].lower()] or tense, or_today=m[1].lower() == "this"
    ),
    rf"(?<!the )\b{_STEP} (?!(?-i:may)\b)({MONTH})\b": lambda m, said, _: _named_month(
        said, _STEPS[m[1].lower()], to_month(m[2])
    ),
    rf"(几|{CHINESE_NUMBER}) ?个?(天|周|星期|月|年)[以之]?([前后])": lambda m, said, _: _shift(
        said, m[2], _count(m[1]) * (1 if m[3] == "后" else -1)
    ),
    rf"{_CHINESE_STEP}({CHINESE_WEEKDAY})": lambda m, said, _: Dated(
        said + timedelta(days=7 * _STEPS[m[1]] + to_weekday(m[2]) - said.weekday()), "day"
    ),
    rf"{_CHINESE_STEP}(周末|周|星期|礼拜|月)": lambda m, said, _: _shift(
        said, "weekend" if m[2] == "周末" else m[2], _STEPS[m[1]]
    ),
    r"([前去今明后])年(?! ?[\d一二三四五六七八九十]{1,3} ?岁)": lambda m, said, _: _shift(
        said, "year", _STEPS[m[1]]
    ),
}
RELATIVE = {re.compile(pattern, _FLAGS): resolve for pattern, resolve in _RELATIVE.items()}
_BARE_WEEKDAY = re.compile(rf"\b(?:on|by|until|to|is|for) ({WEEKDAY})\b|({CHINESE_WEEKDAY})", _FLAGS)
_HABIT = re.compile(r"\b(?:every|each|weekly|usually|always)\b|每", _FLAGS)
_YEAR = re.compile(r"\b(?:in|since|from|of|by) ((?:19|20)\d\d)\b(?![-/.]\d)|\b((?:19|20)\d\d) ?年", _FLAGS)


def find_date(text: str, said: date) -> Dated | None:
    text = text[:1000].translate(_SIMPLIFIED)
    tense = _tense(text) or 1
    try:
        return _calendar_date(text, said, tense) or _relative_date(text, said, tense)
    except (ValueError, OverflowError):  # 30 February, or a thousand centuries ago
        return None


def _tense(text: str) -> int:
    """1 for the future, -1 for the past, and 0 where the text does not say."""
    return 1 if _FUTURE.search(text) else -1 if _PAST.search(text) else 0


def _calendar_date(text: str, said: date, tense: int) -> Dated | None:
    for pattern, read in DATES.items():
        if match := pattern.search(text):
            year, month, day = read(match)
            recurs_on = f"{date(2000, month, day):%m-%d}" if day and _YEARLY.search(text) else ""
            if year is None and _YEARLY.search(text):
                return Dated(None, recurs_on=recurs_on)
            if year is None:
                year = _unstated_year(text, said, (month, day or said.day), tense)
            return (
                Dated(date(year, month, day or 1), "day" if day else "month", recurs_on)
                if 1000 <= year <= 9000
                else None
            )
    return None


def _unstated_year(text: str, said: date, day: tuple[int, int], tense: int) -> int:
    other = _relative_date(text, said, tense)
    if other and other.start and other.precision == "year":
        return other.start.year
    if tense < 0:
        return said.year - (day > (said.month, said.day))
    return said.year + (day < (said.month, said.day))


def _relative_date(text: str, said: date, tense: int) -> Dated | None:
    found = [(match, resolve) for pattern, resolve in RELATIVE.items() if (match := pattern.search(text))]
    if found:
        match, resolve = min(found, key=lambda pair: (pair[0].start(), -pair[0].end()))
        dated = resolve(match, said, tense)
        if dated.start and dated.precision == "day" and _YEARLY.search(text) and "party" not in text:
            dated = dated._replace(recurs_on=f"{dated.start:%m-%d}")
        return dated._replace(relative=True) if dated.start and dated.start.year >= 1000 else None
    if match := _YEAR.search(text):
        return Dated(date(int(match[1] or match[2]), 1, 1), "year")
    if not _HABIT.search(text) and (match := _BARE_WEEKDAY.search(text)):
        return _weekday(said, match[1] or match[2], tense, or_today=True)
    return None


MOST_PERIODS = 12
YEARS_BACK = 5  # in a question, a date without a year may mean any of these
_RECENT = re.compile(
    rf"\b(?:last|past) {_COUNT} (day|week|month|year)s\b|(?:最近|过去的?|这) ?(几|{_N}) ?个?(天|周|星期|月)",
    _FLAGS,
)
_YEAR_AND_MONTH = re.compile(rf"([前去今明后])年的? ?({_N}) ?月份?(?: ?({_N}) ?[日号])?", _FLAGS)
_ANY_WEEKDAY = re.compile(rf"(?<!every )(?<!each )\b{WEEKDAY}\b|(?<!每){CHINESE_WEEKDAY}", _FLAGS)
_ANY_YEAR = re.compile(r"\b((?:19|20)\d\d)(?:[-/](\d\d?))?\b(?: ?年)?", _FLAGS)


def find_periods(text: str, now: datetime) -> list[Period]:
    """Whole days in the zone of `now`. Words with several readings give each, the likeliest first."""
    periods = []
    for span, dated in _mentions(text.translate(_SIMPLIFIED), now.date()):
        with suppress(ValueError, OverflowError):
            if (
                dated.start
                and 1000 <= dated.start.year <= 9000
                and (end := _shift(dated.start, dated.precision, dated.length).start)
            ):
                start_at, end_at = (datetime.combine(day, time(), now.tzinfo) for day in (dated.start, end))
                periods.append(Period(start_at, end_at, span))
    return periods[:MOST_PERIODS]


def _mentions(text: str, today: date) -> Iterator[tuple[tuple[int, int], Dated]]:
    """The most exact patterns come first, and each takes its words away from those after it."""
    tense = _tense(text)
    tenses = [tense] if tense else [-1, 1]

    def take(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        nonlocal text
        matches = list(pattern.finditer(text))[:MOST_PERIODS]
        text = pattern.sub(lambda match: "\0" * len(match[0]), text)
        return matches

    for match in take(_YEAR_AND_MONTH):
        year = today.year + _STEPS[match[1]]
        for dated in _in_years([year], to_number(match[2]), _year(match[3])):
            yield match.span(), dated
    days = [(match.span(), read(match)) for pattern, read in DATES.items() for match in take(pattern)]
    stated = list(dict.fromkeys(year for _, (year, _, _) in days if year))  # "from 11 May to 15 May 2023"
    for span, (own, month, day) in days:
        years = [own] if own else stated or _likely_years(today, (month, day or 1), tense)
        yield from ((span, dated) for dated in _in_years(years, month, day))
    for match in take(_RECENT):
        with suppress(ValueError, OverflowError):
            count = _count(match[1] or match[3])
            yield match.span(), _shift(today, match[2] or match[4], -count)._replace(length=count + 1)
    for pattern, resolve in RELATIVE.items():
        for match in take(pattern):
            with suppress(ValueError, OverflowError):
                readings = dict.fromkeys(resolve(match, today, one) for one in tenses)
                yield from ((match.span(), dated) for dated in readings)
    for match in take(_ANY_WEEKDAY):
        with suppress(OverflowError):
            readings = dict.fromkeys(_weekday(today, match[0], one, or_today=True) for one in tenses)
            yield from ((match.span(), dated) for dated in readings)
    for match in take(_ANY_YEAR):
        if match[2]:
            yield from ((match.span(), dated) for dated in _in_years([int(match[1])], int(match[2]), None))
        else:
            yield match.span(), Dated(date(int(match[1]), 1, 1), "year")


def _likely_years(today: date, day: tuple[int, int], tense: int) -> list[int]:
    latest = today.year - (day > (today.month, today.day))
    earlier = range(latest - 1, latest - YEARS_BACK - 1, -1)
    return {1: [latest + 1, latest], 0: [latest, latest + 1, *earlier], -1: [latest, *earlier]}[tense]


def _in_years(years: list[int], month: int, day: int | None) -> Iterator[Dated]:
    for year in years:
        with suppress(ValueError, OverflowError):  # no such date, at least in that year
            yield Dated(date(year, month, day or 1), "day" if day else "month")
