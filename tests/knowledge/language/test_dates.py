from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from knowledge.language.dates import find_date, find_periods
from knowledge.language.meaning import Claim
from knowledge.language.reader import analyse

TUESDAY = date(2024, 3, 12)


@pytest.mark.parametrize(
    ("text", "start", "precision"),
    [
        ("I flew to Rome last week", "2024-03-04", "week"),
        ("I swam yesterday", "2024-03-11", "day"),
        ("The exam is the day after tomorrow", "2024-03-14", "day"),
        ("I moved three months ago", "2023-12-01", "month"),
        ("We met a couple of years ago", "2022-01-01", "year"),
        ("I will fly in two weeks", "2024-03-25", "week"),
        ("I saw Ana last Friday", "2024-03-08", "day"),
        ("The demo is next Tuesday", "2024-03-19", "day"),
        ("I called Ana on Monday", "2024-03-11", "day"),
        ("The demo is on Monday", "2024-03-18", "day"),
        ("We hiked last weekend", "2024-03-09", "day"),
        ("I got married last June", "2023-06-01", "month"),
        ("I resigned on December 5", "2023-12-05", "day"),
        ("The launch is due on 5 January", "2025-01-05", "day"),
        ("The lease ends 2026-08-31", "2026-08-31", "day"),
        ("I graduated in 2011", "2011-01-01", "year"),
        ("我昨天去了医院", "2024-03-11", "day"),
        ("我上个月搬家了", "2024-02-01", "month"),
        ("下周五开会", "2024-03-22", "day"),
        ("我三年前毕业了", "2021-01-01", "year"),
        ("去年五月我结婚了", "2023-05-01", "month"),
        ("论文六月一日交", "2024-06-01", "day"),
    ],
)
def test_a_date_is_resolved_against_the_day_it_was_said(text, start, precision):
    dated = find_date(text, TUESDAY)
    assert (dated.start.isoformat(), dated.precision) == (start, precision)


@pytest.mark.parametrize(
    "text",
    [
        "I like tea",
        "I may go to the gym",
        "I swim every Monday",
        "I swim on Mondays",
        "I finished the course in two weeks",
        "The last week of a sprint is busy",
        "The party is on February 30",
        "The API listens on port 2024",
        "我今年三十岁",
        "我每周三游泳",
    ],
)
def test_no_date(text):
    assert find_date(text, TUESDAY) is None


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("My birthday is 29 February", "02-29"),
        ("Ana's birthday is tomorrow", "03-13"),
        ("我的生日是八月八日", "08-08"),
    ],
)
def test_a_birthday_recurs(text, day):
    assert find_date(text, TUESDAY).recurs_on == day


@pytest.mark.parametrize(
    ("text", "unfinished"),
    [
        ("I need to renew my passport", True),
        ("The interview is on Friday", True),
        ("我打算学日语", True),
        ("I renewed my passport yesterday", False),
        ("I like tea", False),
    ],
)
def test_open_threads(text, unfinished):
    assert bool(analyse(Claim("id", text, datetime(2024, 3, 12))).thread) is unfinished


TOKYO = ZoneInfo("Asia/Tokyo")
SATURDAY = datetime(2026, 12, 26, 7, 30, tzinfo=TOKYO)  # still Friday in UTC


@pytest.mark.parametrize(
    ("words", "start", "days"),
    [
        ("last Tuesday", "2026-12-22", 1),
        ("tuesday", "2026-12-22", 1),
        ("周二", "2026-12-22", 1),
        ("上週二", "2026-12-15", 1),
        ("December 22", "2026-12-22", 1),
        ("december 30", "2025-12-30", 1),
        ("4 days ago", "2026-12-22", 1),
        ("12月22日", "2026-12-22", 1),
        ("tomorrow", "2026-12-27", 1),
        ("next week", "2026-12-28", 7),
        ("two weeks ago", "2026-12-07", 7),
        ("上上周", "2026-12-07", 7),
        ("大前天", "2026-12-23", 1),
        ("last weekend", "2026-12-19", 2),
        ("past 3 days", "2026-12-23", 4),
        ("最近三天", "2026-12-23", 4),
        ("1st of Sept. 2021", "2021-09-01", 1),
        ("2023-05-07", "2023-05-07", 1),
        ("December 1,2023", "2023-12-01", 1),
        ("2023-05", "2023-05-01", 31),
        ("February 2024", "2024-02-01", 29),
        ("last june", "2026-06-01", 30),
        ("去年十一月", "2025-11-01", 30),
        ("2022", "2022-01-01", 365),
    ],
)
def test_a_question_names_whole_days_in_the_person_s_zone(words, start, days):
    question = f"What about {words}?"
    period = find_periods(question, SATURDAY)[0]
    assert period.start == datetime.fromisoformat(start).replace(tzinfo=TOKYO)
    assert ((period.end - period.start).days, question[slice(*period.span)]) == (days, words)


def test_two_dates_share_the_year_that_one_states():
    periods = find_periods("between August 11 and August 15 2023", SATURDAY)
    assert [str(period.start.date()) for period in periods] == ["2023-08-11", "2023-08-15"]


def test_a_question_s_tense_chooses_among_readings():
    def days(question):
        return [period.start.day for period in find_periods(question, SATURDAY)]

    assert days("What did I eat on Tuesday?") == [22]
    assert days("What will I eat on Tuesday?") == [29]
    assert days("What is on Tuesday?") == [22, 29]


@pytest.mark.parametrize(
    "text",
    [
        "May I march?",
        "June said so",
        "one of April's books",
        "port 20234",
        "三个月",
        "每周三",
        "999999999年前",
    ],
)
def test_a_question_without_a_period(text):
    assert find_periods(text, SATURDAY) == []
